"""What pictures are called: their facts, and then the predictor's guesses.

Every answer about a picture's names comes from here, so all commands agree.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from imgsom import mapping
from imgsom.descriptors import Shares
from imgsom.features.blocks import lengths
from imgsom.names import training
from imgsom.names.predictor import Guesses, Predictor
from imgsom.records import Answer, Name, Neuron
from imgsom.search.examples import Example
from imgsom.search.index import Query, SearchIndex
from imgsom.search.spaces import encode
from imgsom.store import files, labels, maps, packed, statements
from imgsom.store.database import Store
from imgsom.store.statements import FACTS, Kind, Statements
from imgsom.system import batches, pipelined

GUESS = 0  # beside the kinds of facts
_GUESSED_AT_ONCE = 2048
_BLOCKS_AT_ONCE = 24
_ROUGHNESS = 1.2  # rounding and clipping make a code shorter than the others by far less


@dataclass(frozen=True)
class Evidence:
    """All that the index knows about some pictures' names. Guessing from it needs no database."""

    index: SearchIndex
    predictor: Predictor | None
    names: Mapping[int, str]
    codes: list[np.ndarray]
    """For each of the predictor's spaces."""
    norms: np.ndarray
    said: Statements
    """Its pictures are rows of the codes, in ascending order."""

    @property
    def count(self) -> int:
        return len(self.norms)

    def guesses(self) -> Guesses:
        guesses = Guesses(*(np.zeros(self.count, kind) for kind in (int, int, bool)))
        if self.predictor is None:
            return guesses
        for start in range(0, self.count, _GUESSED_AT_ONCE):
            rows = slice(start, start + _GUESSED_AT_ONCE)
            shares = training.shares_of(self.index)
            vectors = self.index.side_by_side(shares, (codes[rows] for codes in self.codes))
            said = self.said.take(np.arange(*self.said.pictures.searchsorted([start, rows.stop])))
            said = said._replace(pictures=said.pictures - start)
            found = self.predictor.guess(vectors, said, self.norms[rows])
            for column, values in zip(guesses, found, strict=True):
                column[rows] = values
        return guesses

    def given(self, guesses: Guesses | None = None) -> Statements:
        """Each row's names, once each and the leading one first. A guess is of the kind `GUESS`."""
        facts, rows = self.said.take(self.said.kinds & FACTS > 0), np.arange(self.count)
        parts = [facts, *((rows, ids, rows * GUESS) for ids in (guesses or self.guesses())[:2])]
        every = Statements(*map(np.concatenate, zip(*parts, strict=True)))
        every = every.take(every.labels > 0)
        firsts = np.sort(np.unique(every.pictures << 32 | every.labels, return_index=True)[1])
        return every.take(firsts[np.argsort(every.pictures[firsts], kind="stable")])

    def labels(self, guesses: Guesses | None = None) -> list[tuple[Name, ...]]:
        @cache
        def name(label: int, kind: int) -> Name:
            source = "guess" if kind == GUESS else Kind(kind).source
            return Name(self.names[label], source)  # type: ignore[arg-type]

        found: list[tuple[Name, ...]] = [()] * self.count
        for row, label, kind in zip(*map(np.ndarray.tolist, self.given(guesses)), strict=True):
            found[row] += (name(label, kind),)
        return found


def evidence(store: Store, ids: np.ndarray) -> Evidence:
    """For distinct content ids."""
    with store.reading():
        index, names = mapping.current(store)[0], labels.names(store)
        predictor = training.predictor(index) if names else None
        norms = training.norms_of(index, ids) if predictor else np.zeros((len(ids), 2))
        codes = index.codes(training.shares_of(index), ids) if predictor else []
        said = statements.about(store, ids if names else ids[:0])
    order = np.argsort(ids)
    said = said._replace(pictures=order[ids.searchsorted(said.pictures, sorter=order)])
    said = said.take(np.argsort(said.pictures, kind="stable"))
    return Evidence(index, predictor, names, codes, norms, said)


def neuron_of(store: Store, asked: Example) -> Neuron:
    index, trained = mapping.current(store)
    if asked.content_id and not asked.described:
        (placement,) = maps.placements_of(store, np.array([asked.content_id]))
    else:
        (placement,) = mapping.locate(index, trained, partial(asked.projected, index))[1]
    return trained.neurons[placement["neuron"]]


def recognize(store: Store, asked: Example) -> Answer:
    known = evidence(store, np.array([asked.content_id or 0]))
    index = known.index
    if asked.content_id is None:
        parts = [asked.projected(index, name) for name in training.shares_of(index)]
        codes, norms = [p.codes for p in parts], training.norms(index, (p.lengths for p in parts))
        known = _with_keywords(store, replace(known, codes=codes, norms=norms), asked)
    guesses = known.guesses()
    (names,), neuron = known.labels(guesses), neuron_of(store, asked)
    if not names:
        return Answer(None, "unknown", neuron, path=asked.path)
    is_sure = names[0].source != "guess" or guesses.sure[0]
    return Answer(
        names[0].name, "sure" if is_sure else "maybe", neuron, labels=names, path=asked.path
    )


def having(store: Store, label: int, ids: np.ndarray) -> np.ndarray:
    """Which of some distinct contents have this label."""
    given, found = evidence(store, ids).given(), np.zeros(len(ids), bool)
    found[given.pictures[given.labels == label]] = True
    return found


def typicality(store: Store, label: int) -> np.ndarray:
    """By content id, the cosine to the name's mean direction; −∞ for those that lack the name."""

    def find() -> np.ndarray:
        scores = candidates(store, label).copy()
        guessed = np.flatnonzero(np.isfinite(scores) & ~_with_fact(store, label))
        scores[guessed[~having(store, label, guessed)]] = -np.inf
        return scores

    return store.cached(("typicality", label), find)


def candidates(store: Store, label: int) -> np.ndarray:
    """As `typicality` and much quicker, but some that lack the name are left in."""

    def find() -> np.ndarray:
        index, facts = mapping.current(store)[0], _with_fact(store, label)
        predictor = training.predictor(index)
        scores = np.full(packed.length(store), -np.inf, np.float32)
        if predictor is None or label not in predictor.labels:
            return np.where(facts, np.float32(0), scores)
        taught = facts | packed.as_mask(store, statements.lessons(store, [label]).pictures)
        (anchors, reach), shares = predictor.anchors_of(label), training.shares_of(index)

        def score(ids: np.ndarray, parts: list[np.ndarray]) -> None:
            near = np.flatnonzero(taught[ids] | (_rough_cosines(shares, parts, anchors) >= reach))
            ids, vectors = ids[near], index.side_by_side(shares, (part[near] for part in parts))
            chosen = taught[ids]
            chosen[predictor.candidates(label, vectors)] = True
            scores[ids[chosen]] = vectors[chosen] @ anchors[0]

        pipelined(partial(score, *some) for some in scan(index, files.live(store)))
        return scores

    return store.cached(("candidates", label), find)


def as_query(index: SearchIndex, label: int) -> Query | None:
    """What ranks as `typicality` does, if the name has been learned."""
    predictor, shares = training.predictor(index), training.shares_of(index)
    if predictor is None or label not in predictor.labels:
        return None
    parts = index.apart(shares, predictor.anchors_of(label)[0][0])
    return Query(shares, {name: part / shares[name] ** 0.5 for name, part in parts.items()})


def scan(index: SearchIndex, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """The ids and codes of the blocks that hold a wanted content, some at a time."""
    arrays = [index.spaces[name].arrays[0] for name in training.shares_of(index)]
    numbers = np.flatnonzero(wanted.reshape(-1, packed.BLOCK_ROWS).any(axis=1))
    for some in batches(numbers, _BLOCKS_AT_ONCE):
        yield packed.ids_of(some), [packed.read_blocks(index.store, a, some) for a in arrays]


def _with_fact(store: Store, label: int) -> np.ndarray:
    return store.cached(
        ("facts", label),
        lambda: packed.as_mask(store, statements.facts_of(store, [label]).pictures),
    )


def _rough_cosines(shares: Shares, codes: list[np.ndarray], anchors: np.ndarray) -> np.ndarray:
    """To the nearest anchor, and rather too high. It takes all codes to have the same length."""
    widths = [part.shape[1] for part in codes]
    scales = [
        share**0.5 / lengths(encode(np.ones(width)).astype(np.float32))
        for share, width in zip(shares.values(), widths, strict=True)
    ]
    scaled = anchors.T * np.repeat(scales, widths)[:, None].astype(np.float32)
    joined = np.hstack(codes) if codes[1:] else codes[0]
    # In pieces, so that the floats stay in the processor's cache.
    cosines = [piece.astype(np.float32) @ scaled for piece in batches(joined, 512)]
    return np.concatenate(cosines).T.max(axis=0) * _ROUGHNESS


def _with_keywords(store: Store, known: Evidence, outside: Example) -> Evidence:
    """A picture's keywords are facts about it before it is indexed, too."""
    from imgsom.names import keywords  # a query about an indexed picture has no use for XML

    ids, names = [], dict(known.names)
    for word, id in keywords.of_outside_picture(store, outside).items():
        ids.append(id or max(names, default=0) + 1)
        names.setdefault(ids[-1], word)
    said = np.array([(0, id, Kind.KEYWORD) for id in ids], int).reshape(-1, 3)
    return replace(known, names=names, said=Statements(*said.T))
