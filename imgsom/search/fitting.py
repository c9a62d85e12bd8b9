"""Keeping the search index in step with the descriptions: fitting spaces, and packing arrays.

A new fit is packed beside the one in use, a block to a transaction, and takes its place at once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from imgsom.descriptors import Descriptor
from imgsom.records import Progress
from imgsom.search.index import SearchIndex
from imgsom.search.spaces import CosineSpace, field_array, principal_subspace
from imgsom.store import contents, files, maps, packed
from imgsom.store.database import Store, batches
from imgsom.store.maps import Fit
from imgsom.store.packed import BLOCK_ROWS, Packed

SAMPLE = 3072  # a larger one changes little
MUCH_CHANGE = 0.5  # pictures added and gone since fitting, as a share of those there then


class Packer(NamedTuple):
    """Makes the rows of some arrays out of a descriptor's records."""

    arrays: Sequence[Packed]
    rows: Callable[[np.ndarray], Sequence[np.ndarray]]


def sample(ids: np.ndarray, count: int = SAMPLE) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(ids)[:count])


def renewed(store: Store, progress: Progress, stand_in: bool = False) -> SearchIndex:
    """The index with each missing space fitted and packed, or all if the library has changed a lot.

    Queries use the new ones only after `maps.activate_fits`.
    """
    with store.reading():
        index = SearchIndex(store)
        recipes = index.scheme.recipes
        usable = {
            d: _live_and_described(store, d) for d in {r.descriptor for r in recipes.values()}
        }
    spaces = index.fitted
    if any(_is_outgrown(space.fit, usable[space.descriptor]) for space in spaces.values()):
        spaces = {}
    samples: dict[Descriptor, np.ndarray] = {}
    for name, recipe in recipes.items():
        descriptor, ids = recipe.descriptor, usable[recipe.descriptor]
        if name in spaces or name in _staged(store) or not len(ids):
            continue
        if descriptor not in samples:
            samples[descriptor] = contents.read(store, descriptor, sample(ids))[1]
        numbers = recipe.numbers(samples[descriptor])
        matrix = principal_subspace(numbers, recipe.dimensions, recipe.whitening)
        with store.writing():
            if (id := contents.descriptor_id(store, descriptor)) and name not in _staged(store):
                maps.add_fit(store, Fit(name, id, matrix, len(ids) * (not stand_in), int(ids[-1])))
    fill_gaps(store, progress)
    with store.reading():
        newest = SearchIndex(store).fitted | _staged(store)
        return SearchIndex(store, [space.fit for space in newest.values()])


def pack(store: Store, ids: np.ndarray) -> None:
    """Bring the rows of these contents up to date in every array, as part of a transaction."""
    with store.writing():
        for descriptor, packers in _packers(store).items():
            arrays = [array for packer in packers for array in packer.arrays]
            # A block is never written in part, so that one which exists is known to be whole.
            touched = set(np.unique(ids // BLOCK_ROWS).tolist())
            new = {n for array in arrays for n in touched - packed.checksums(store, array).keys()}
            for some in batches(np.union1d(ids, packed.ids_of(np.array([*new], int))), BLOCK_ROWS):
                for array, rows in _rows(store, descriptor, packers, some):
                    packed.write(store, array, some, rows)


def fill_gaps(store: Store, progress: Progress) -> None:
    """Write the blocks that are missing: those of a new space, or after an upgrade or a repair."""
    jobs: dict[tuple[Descriptor, int], list[Packer]] = defaultdict(list)
    with store.reading():
        for descriptor, packers in _packers(store).items():
            for packer in packers:
                for number in {n for a in packer.arrays for n in packed.gaps(store, a).tolist()}:
                    jobs[descriptor, number].append(packer)
    for done, ((descriptor, number), packers) in enumerate(jobs.items(), 1):
        ids = packed.ids_of(np.array([number]))
        made = list(_rows(store, descriptor, packers, ids))
        with store.writing():
            for array, rows in made:
                if not packed.has_block(store, array, number):  # else a writer has been quicker
                    packed.write(store, array, ids, rows)
        progress("Building the search index", done, len(jobs))


def drop_stale_arrays(store: Store) -> None:
    with store.reading():
        wanted = {a.kind for ps in _packers(store).values() for p in ps for a in p.arrays}
        stale = [k for k in packed.kinds(store) - wanted if k.startswith(("space ", "field "))]
    for kind in stale:
        packed.drop(store, kind)


def _packers(store: Store) -> dict[Descriptor, list[Packer]]:
    packers = defaultdict(list)
    for descriptor in contents.scheme(store).descriptors:
        if fields := descriptor.scanned:
            arrays = [field_array(descriptor, field) for field in fields]
            packers[descriptor].append(Packer(arrays, partial(_fields, fields)))
    for space in (*SearchIndex(store).fitted.values(), *_staged(store).values()):
        packers[space.descriptor].append(Packer(space.arrays, space.project))
    return packers


def _fields(names: Sequence[str], records: np.ndarray) -> list[np.ndarray]:
    return [records[name] for name in names]


def _rows(
    store: Store, descriptor: Descriptor, packers: list[Packer], ids: np.ndarray
) -> Iterator[tuple[Packed, np.ndarray]]:
    """Each array's rows for ascending `ids`: zeros where there is no description."""
    found, records = contents.read(store, descriptor, ids)
    for packer in packers:
        made = packer.rows(records) if len(found) else [0] * len(packer.arrays)
        for array, values in zip(packer.arrays, made, strict=True):
            rows = np.zeros(len(ids), array.dtype)
            rows[ids.searchsorted(found)] = values
            yield array, rows


def _staged(store: Store) -> dict[str, CosineSpace]:
    """The fits that are being packed. Any run may finish what a stopped one began."""
    with store.reading():
        return SearchIndex(store, (fit for fit in maps.fits(store) if not fit.active)).fitted


def _live_and_described(store: Store, descriptor: Descriptor) -> np.ndarray:
    live = files.live(store)
    if contents.are_all_described(store):
        return np.flatnonzero(live)
    described = contents.described_by(store, descriptor)
    return described[live[described]]


def _is_outgrown(fit: Fit, ids: np.ndarray) -> bool:
    """Whether so much has changed that a familiar space and map are worth less than good ones."""
    kept = int(ids.searchsorted(fit.last_content_id, "right"))
    changed = len(ids) - kept + abs(fit.pictures - kept)
    return bool(len(ids)) and changed > MUCH_CHANGE * fit.pictures
