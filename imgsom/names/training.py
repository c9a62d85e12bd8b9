"""The index's predictor: sampling examples for it, keeping it stored, and loading it.

It lies in the search index's default space, so the map has no part in it.
"""

import io
from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields

import numpy as np

from imgsom.descriptors import SEMANTIC, Shares
from imgsom.names import meanings
from imgsom.names.learning import AVERAGED, Background, Examples, fit, means_of, survey
from imgsom.names.predictor import Predictor
from imgsom.search.index import SearchIndex
from imgsom.store import files, labels, packed, statements
from imgsom.store.statements import Kind

MOST_EXAMPLES = 4096  # in all, so that learning takes the same short time in any library
FEWEST_A_NAME, MOST_A_NAME = 6, 1024
MOST_NAMES = 2000  # beyond that, the rarest keywords are facts alone, and never guessed
BACKGROUND_SAMPLE = 2048
FEW_EXAMPLES = 32  # beside more, a name's meaning counts for nothing

_FORMAT = 4  # raise it when a stored predictor would be fitted differently
_PREDICTOR, _EXAMPLES, _BACKGROUND = _PARTS = "predictor", "examples", "background"


def shares_of(index: SearchIndex) -> Shares:
    return index.measure(None)[1]


def norms(index: SearchIndex, parts: Iterable[np.ndarray]) -> np.ndarray:
    """Some pictures' lengths in each of the predictor's spaces, joined as their vectors are."""
    weighted = zip(shares_of(index).values(), parts, strict=True)
    return np.sqrt(sum(share * lengths**2 for share, lengths in weighted))


def norms_of(index: SearchIndex, ids: np.ndarray) -> np.ndarray:
    arrays = (index.spaces[name].arrays[1] for name in shares_of(index))
    return norms(index, (packed.rows(index.store, array, ids) for array in arrays))


def predictor(index: SearchIndex) -> Predictor | None:
    """None if nothing was taught. One that is not stored yet, as after an upgrade, is fitted."""

    def load() -> Predictor | None:
        if (stored := _read(index, _PREDICTOR)) is not None:
            return Predictor(*stored) if stored else None
        return _fitted(index, examples(index))

    return index.store.cached("predictor", load)


def is_stored(index: SearchIndex) -> bool:
    return _read(index, _BACKGROUND) is not None or _read(index, _PREDICTOR) == []


def learn(index: SearchIndex, changed: Collection[int] | None = None) -> bool:
    """Fit and store it, as part of a transaction, and tell whether it differs from the last.

    With `changed` labels, only those are read.
    """
    taught = examples(index, changed)
    fitted = _fitted(index, taught)
    parts: dict[str, Iterable[np.ndarray]] = {_PREDICTOR: ()}
    if fitted:
        parts = {
            _PREDICTOR: [getattr(fitted, field.name) for field in fields(fitted)],
            _EXAMPLES: taught,
            _BACKGROUND: _background(index),
        }
    labels.drop_learned(index.store, set(_PARTS) - parts.keys())
    return labels.write_learned(index.store, {key: _pack(index, p) for key, p in parts.items()})


def forget(index: SearchIndex) -> None:
    """For when a label goes at a time that is not the one for learning."""
    labels.drop_learned(index.store, [_PREDICTOR, _EXAMPLES])


def examples(index: SearchIndex, changed: Collection[int] | None = None) -> Examples:
    """A sample of all facts and lessons. With `changed`, other labels' are as they were stored."""
    stored = None if changed is None else _read(index, _EXAMPLES)
    fresh = _all_examples(index, changed if stored else None)
    kept = Examples(*stored) if stored else fresh.take(np.empty(0, int))
    kept = kept.take(~np.isin(kept.labels, list(changed or ())))
    name_count = int(np.count_nonzero(np.bincount(np.append(kept.labels, fresh.labels))))
    quota = int(np.clip(MOST_EXAMPLES // max(name_count, 1), FEWEST_A_NAME, MOST_A_NAME))
    fresh = _most_wanted(_trimmed(fresh, max(quota, AVERAGED)))
    vectors = index.vectors(shares_of(index), fresh.pictures)
    # A model may not have seen all of them yet.
    fresh = fresh._replace(vectors=vectors).take(np.flatnonzero(vectors.any(axis=1)))
    parts = [_trimmed(part, quota) for part in ([fresh, kept] if stored else [fresh])]
    joined = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    return _most_wanted(joined.take(np.argsort(joined.labels, kind="stable")))


def scattered(ids: np.ndarray) -> np.ndarray:
    """A fixed random rank for each id, so that a sample changes little when more are added."""
    return ids * 2654435761 % 2**32


def ranks(groups: np.ndarray) -> np.ndarray:
    """Each element's place among its equals, which must lie together."""
    places = np.arange(len(groups))
    return places - np.maximum.accumulate(places * (np.diff(groups, prepend=groups[:1]) != 0))


def _all_examples(index: SearchIndex, changed: Collection[int] | None) -> Examples:
    """Without vectors. A name's lessons and sources take turns, so that any first few are fair."""
    facts = statements.facts_of(index.store, changed)
    lessons = statements.lessons(index.store, changed)
    pictures, names = (np.concatenate(pair) for pair in zip(facts[:2], lessons[:2], strict=True))
    kinds = np.append(facts.kinds, np.full(len(lessons.numbers), Kind.LESSON))
    numbers = np.append(0 * facts.kinds, lessons.numbers)
    groups = (names << 32) + np.append(-facts.kinds, lessons.numbers)
    order = np.argsort(scattered(pictures))
    order = order[np.argsort(groups[order], kind="stable")]
    turns = ranks(groups[order])
    order = order[np.argsort((names[order] << 32) + turns, kind="stable")]
    counts, vectors = np.ones(len(order)), np.empty((len(order), 0), np.float32)
    return Examples(pictures, names, kinds, numbers, counts, vectors).take(order)


def _trimmed(rows: Examples, quota: int) -> Examples:
    """The first of each name. They then stand for the others of their lesson or source too.

    They are also moved to the mean of those, which a few alone would miss by too much.
    """
    if (kept := ranks(rows.labels) < quota).all():
        return rows
    keys = (rows.labels << 32) + (rows.lessons << 5) + rows.kinds
    groups = np.unique(keys, return_inverse=True)[1]
    left, places = np.unique(groups[kept], return_inverse=True)
    few = rows.take(kept)
    counts = np.bincount(groups, rows.counts)[left] / np.bincount(places)
    shifts = means_of(rows.vectors, groups)[left] - means_of(few.vectors, places)
    is_moved = few.kinds[:, None] != Kind.GIVEN  # a correction must stay where it is
    return few._replace(counts=counts[places], vectors=few.vectors + is_moved * shifts[places])


def _most_wanted(rows: Examples) -> Examples:
    names, places = np.unique(rows.labels, return_inverse=True)
    if len(names) <= MOST_NAMES:
        return rows
    is_typed = np.bincount(places, rows.kinds != Kind.KEYWORD) > 0
    order = np.lexsort((-np.bincount(places, rows.counts), ~is_typed))
    return rows.take(np.isin(rows.labels, names[order[:MOST_NAMES]]))


def _fitted(index: SearchIndex, taught: Examples) -> Predictor | None:
    if not len(taught.labels):
        return None
    names, (ids, places) = labels.names(index.store), np.unique(taught.labels, return_inverse=True)
    is_few = np.bincount(places, taught.counts) <= FEW_EXAMPLES
    few = {names[id]: id for id in ids[is_few].tolist() if id in names}
    hints = meanings.directions(index, shares_of(index), few)
    by_label = {few[name]: hint for name, hint in hints.items()}
    return fit(taught, _background(index), by_label, SEMANTIC in shares_of(index))


def _background(index: SearchIndex) -> Background:
    """It stays as it is for as long as the space does, so that new pictures rename nothing."""

    def load() -> Background:
        if stored := _read(index, _BACKGROUND):
            return Background(*stored)
        live = np.flatnonzero(files.live(index.store))
        sample = live[np.argsort(scattered(live))[:BACKGROUND_SAMPLE]]
        return survey(index.vectors(shares_of(index), sample), norms_of(index, sample))

    return index.store.cached("background", load)


def _version(index: SearchIndex) -> np.ndarray:
    spaces = ((index.fitted[name].fit.id, share) for name, share in shares_of(index).items())
    return np.array([_FORMAT, *(number for space in spaces for number in space)], float)


def _pack(index: SearchIndex, arrays: Iterable[np.ndarray]) -> bytes:
    stream = io.BytesIO()
    for array in (_version(index), *arrays):
        np.save(stream, array)
    return stream.getvalue()


def _read(index: SearchIndex, part: str) -> list[np.ndarray] | None:
    """None if it is not stored, or is for other spaces."""

    def unpack(data: bytes) -> Iterator[np.ndarray]:
        stream = io.BytesIO(data)
        while stream.tell() < len(data):
            yield np.load(stream)

    arrays = unpack(labels.read_learned(index.store, [part]).get(part, b""))
    return list(arrays) if np.array_equal(next(arrays, ()), _version(index)) else None
