"""Keeping the search index in step with the descriptions: fitting spaces, and packing arrays.

A new fit is packed beside the one in use, a block to a transaction, and takes its place at once.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from imgsom.descriptors import GENERATION5, Descriptor, Recipe
from imgsom.features.blocks import unit
from imgsom.records import Progress
from imgsom.search.estimates import Estimator
from imgsom.search.index import SearchIndex
from imgsom.search.spaces import (
    FittedSpace,
    Generation5Space,
    discriminant_subspace,
    exact_array,
    field_array,
    principal_subspace,
)
from imgsom.store import contents, files, maps, packed
from imgsom.store.database import Store
from imgsom.store.maps import Fit
from imgsom.store.packed import BLOCK_ROWS, Packed
from imgsom.system import batches

SAMPLE = 3072  # a larger one changes little
STAND_IN_SAMPLE = 512
MUCH_CHANGE = 0.5  # pictures added and gone since fitting, as a share of those there then
QUICK_DIMENSIONS = 128  # of a forerunner, for estimating from it


class Packer(NamedTuple):
    """Makes rows of some arrays out of descriptors' records. A later source overrules."""

    arrays: Sequence[Packed]
    sources: dict[Descriptor, Callable[[np.ndarray], Sequence[np.ndarray]]]


def sample(ids: np.ndarray, count: int = SAMPLE) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(ids)[:count])


def renewed(store: Store, progress: Progress, stand_in: bool = False) -> SearchIndex:
    """The index with each missing or outgrown space fitted and packed.

    Queries use the new ones only after `maps.activate_fits`.
    """
    with store.reading():
        index = SearchIndex(store)
        recipes = index.scheme.recipes
        used = {recipe.descriptor for recipe in recipes.values()}
        usable = {descriptor: _live_and_described(store, descriptor) for descriptor in used}
    outgrown = {n for n, space in index.fitted.items() if _is_outgrown(space, usable)}
    if any(not recipes[name].descriptor.deferred for name in outgrown):
        outgrown = set(recipes)  # the library itself has changed
    for name, recipe in recipes.items():
        ids = usable[recipe.descriptor]
        if len(ids) and name not in {*index.fitted.keys() - outgrown, *_staged(store)}:
            matrix, estimator = _fit(
                store, recipe, sample(ids, STAND_IN_SAMPLE if stand_in else SAMPLE)
            )
            with store.writing():
                id = contents.descriptor_id(store, recipe.descriptor)
                if id and name not in _staged(store):
                    pictures = 0 if stand_in else len(ids)
                    fit = Fit(name, id, matrix, pictures, int(ids[-1]), estimator=estimator)
                    maps.add_fit(store, fit)
    fill_gaps(store, progress)
    with store.reading():
        newest = SearchIndex(store).fitted | _staged(store)
        return SearchIndex(store, [space.fit for space in newest.values()])


def extend_to_all(store: Store) -> None:
    """The spaces were fitted to a fair sample of what is here, which so does not outgrow them."""
    with store.writing():
        live = np.flatnonzero(files.live(store))
        for fit in maps.fits(store):
            if fit.pictures > SAMPLE / 2 and len(live):  # else most of the sample were copies
                maps.set_coverage(store, fit.id, len(live), int(live[-1]))


def pack(store: Store, ids: np.ndarray, changed: Collection[Descriptor] | None = None) -> bool:
    """Bring these contents' rows up to date, in the arrays that the `changed` descriptors feed.

    Says whether there was any such array.
    """
    with store.writing():
        touched = set(np.unique(ids // BLOCK_ROWS).tolist())
        packers, new = [], set()
        for packer in _packers(store):
            # A block is never written in part, so that one which exists is known to be whole.
            absent = {n for a in packer.arrays for n in touched - packed.checksums(store, a).keys()}
            if absent or changed is None or packer.sources.keys() & changed:
                packers.append(packer)
                new |= absent
        every = np.union1d(ids, packed.ids_of(np.array([*new], int)))
        for some in batches(every, BLOCK_ROWS) if packers else ():
            for array, rows in _rows(store, packers, some):
                packed.write(store, array, some, rows)
        return bool(packers)


def fill_gaps(store: Store, progress: Progress) -> None:
    """Write the blocks that are missing: those of a new space, or after an upgrade or a repair."""
    jobs: dict[int, list[Packer]] = defaultdict(list)
    with store.reading():
        for packer in _packers(store):
            for number in {n for a in packer.arrays for n in packed.gaps(store, a).tolist()}:
                jobs[number].append(packer)
    for done, (number, packers) in enumerate(sorted(jobs.items()), 1):
        ids = packed.ids_of(np.array([number]))
        made = list(_rows(store, packers, ids))
        with store.writing():
            for array, rows in made:
                if not packed.has_block(store, array, number):  # else a writer has been quicker
                    packed.write(store, array, ids, rows)
        progress("Building the search index", done, len(jobs))


def drop_stale_arrays(store: Store) -> None:
    with store.reading():
        wanted = {array.kind for packer in _packers(store) for array in packer.arrays}
        stale = [k for k in packed.kinds(store) - wanted if k.startswith(("space ", "field "))]
    for kind in stale:
        packed.drop(store, kind)


def _fit(
    store: Store, recipe: Recipe, ids: np.ndarray
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    ids, records = contents.read(store, recipe.descriptor, ids)
    numbers = recipe.numbers(records)
    subspace_of = discriminant_subspace if recipe.discriminant else principal_subspace
    matrix = subspace_of(numbers, recipe.dimensions, recipe.whitening)
    if (forerunner := recipe.descriptor.forerunner) is None:
        return matrix, ()
    both, quick = contents.read(store, forerunner, ids)
    if not len(both):
        return matrix, ()
    everyone = _live_and_described(store, forerunner)
    records = contents.read(store, forerunner, sample(everyone))[1]
    subspace = discriminant_subspace(unit(records), QUICK_DIMENSIONS)
    slow = (numbers[ids.searchsorted(both)] - matrix[:, 0]) @ matrix[:, 1:]
    return matrix, Estimator.fit(subspace, unit(quick), slow, len(everyone))


def _packers(store: Store) -> list[Packer]:
    raw = Generation5Space()
    packers = [Packer(raw.arrays, {raw.descriptor: lambda r: [raw.rounded(r[GENERATION5])]})]
    for descriptor in contents.scheme(store).descriptors:
        if fields := descriptor.scanned:
            arrays = [field_array(descriptor, field) for field in fields]
            packers.append(Packer(arrays, {descriptor: partial(_fields, fields)}))
        if descriptor.deferred:
            packers.append(Packer([exact_array(descriptor)], {descriptor: lambda _: [np.ones(1)]}))
    for space in (*SearchIndex(store).fitted.values(), *_staged(store).values()):
        forerunner = space.descriptor.forerunner
        estimated = {forerunner: space.estimate} if forerunner and space.estimator else {}
        packers.append(Packer(space.arrays, {**estimated, space.descriptor: space.project}))
    return packers


def _fields(names: Sequence[str], records: np.ndarray) -> list[np.ndarray]:
    return [records[name] for name in names]


def _rows(
    store: Store, packers: list[Packer], ids: np.ndarray
) -> Iterator[tuple[Packed, np.ndarray]]:
    """Each array's rows for ascending `ids`: zeros where there is no description."""
    read = cache(partial(contents.read, store, ids=ids))
    for packer in packers:
        made = [np.zeros(len(ids), array.dtype) for array in packer.arrays]
        is_open = np.ones(len(ids), bool)
        for descriptor, convert in reversed(packer.sources.items()):
            found, records = read(descriptor)
            places = ids.searchsorted(found)
            if (wanted := is_open[places]).any():
                values = convert(records if wanted.all() else records[wanted])
                for rows, part in zip(made, values, strict=True):
                    rows[places[wanted]] = part
                is_open[places] = False
        yield from zip(packer.arrays, made, strict=True)


def _staged(store: Store) -> dict[str, FittedSpace]:
    """The fits that are being packed. Any run may finish what a stopped one began."""
    with store.reading():
        return SearchIndex(store, (fit for fit in maps.fits(store) if not fit.active)).fitted


def _live_and_described(store: Store, descriptor: Descriptor) -> np.ndarray:
    with store.reading():
        live = files.live(store)
        if contents.are_all_described(store):
            return np.flatnonzero(live)
        described = contents.described_by(store, descriptor)
        return described[live[described]]


def _is_outgrown(space: FittedSpace, usable: dict[Descriptor, np.ndarray]) -> bool:
    """Whether so much has changed that a familiar space and map are worth less than good ones."""
    fit, ids = space.fit, usable[space.descriptor]
    if space.descriptor.deferred:  # more of the same library helps only up to a full sample
        return fit.pictures < SAMPLE and len(ids) > (1 + MUCH_CHANGE) * fit.pictures
    kept = int(ids.searchsorted(fit.last_content_id, "right"))
    changed = len(ids) - kept + abs(fit.pictures - kept)
    return bool(len(ids)) and changed > MUCH_CHANGE * fit.pictures
