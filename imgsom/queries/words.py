"""Words as a query. Short codes give the candidates, and their whole vectors the scores."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from imgsom import mapping
from imgsom.descriptors import SEMANTIC, WORDS
from imgsom.errors import ModelError, UsageError
from imgsom.features.blocks import unit
from imgsom.models import SIGLIP, embed_texts
from imgsom.search import estimates
from imgsom.search.index import Query, SearchIndex, best
from imgsom.search.spaces import AVERSION
from imgsom.store import contents, files
from imgsom.store.database import Store
from imgsom.text import plural

SPARE_CANDIDATES = 200
# Below this cosine, most pictures do not show what the words say. Some do, so none is dropped.
WEAK = 0.1
STEERING_TOLERANCE = 0.05  # a cosine lower by this much leaves about a third of the likeness
# Beside words, a picture with a third of the wished-for colors counts as this much less fitting.
COLOR_WEIGHT = 0.02

_LEAST_LIKENESS = 0.03

log = logging.getLogger(__name__)


class Meaning(NamedTuple):
    """Words as vectors among the pictures'."""

    wanted: np.ndarray | None
    target: np.ndarray
    """With the unwanted words taken off."""


class Found(NamedTuple):
    ids: np.ndarray
    scores: np.ndarray
    weak: np.ndarray


def meaning(store: Store, text: str | None, not_text: Sequence[str] = ()) -> Meaning:
    """Call this outside a transaction, since it may have to load the model."""
    index, model = mapping.current(store)[0], contents.model(store)
    if model is None or not model.reads_text:
        raise ModelError(
            f"Words need a model that reads them. Add it with: imgsom index --model {SIGLIP.name}"
        )
    if WORDS not in index.fitted:
        raise ModelError("The model has not seen any picture yet. Go on with: imgsom index")
    wanted = None if text is None else embed_texts(model, [text])[0]
    unwanted = embed_texts(model, not_text).sum(axis=0)
    return Meaning(wanted, (0 if wanted is None else wanted) - AVERSION * unwanted)


def nearest(
    store: Store, words: Meaning, k: int, allowed: np.ndarray, colors: np.ndarray | None = None
) -> Found:
    """The `k` contents that the words fit best. `colors` are scores in 0..1 that count too."""
    index = mapping.current(store)[0]
    space = index.fitted[WORDS]
    query = Query({WORDS: 1}, {WORDS: words.target @ space.fit.matrix[:, 1:]})
    count = k + SPARE_CANDIDATES * (1 if colors is None else 10)
    is_estimating = space.estimator is not None and count_estimated(store)
    count = max(count, estimates.MOST_REVISED) if is_estimating else count
    ranked = index.search(query, count, allowed & _has_vector(index))[0]
    ids = np.sort(ranked)
    vectors = _vectors(index, ids)
    scores = vectors @ words.target
    if is_estimating:
        first = np.isin(ids, ranked[: estimates.MOST_REVISED])
        scores[first] = _revised(index, ids[first], scores[first])
    # What the unwanted words took off makes no match weak.
    weak = np.zeros(len(ids), bool)
    if words.wanted is not None:
        weak = scores + vectors @ (words.wanted - words.target) < WEAK
    if colors is not None:
        scores += COLOR_WEIGHT * np.log(colors[ids])
    order = best(scores, k)
    return Found(ids[order], scores[order], weak[order])


def steered(
    index: SearchIndex, query: Query, words: Meaning, k: int, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `index.search`, but a picture must fit the words as well as the examples."""
    if SEMANTIC not in query.shares:
        raise UsageError("Words steer only by subject or blend. Leave out --by.")
    pull = unit(words.target @ index.fitted[SEMANTIC].fit.matrix[:, 1:])
    targets = query.targets | {SEMANTIC: unit(query.targets[SEMANTIC] + pull)}
    ids, likeness = index.search(Query(query.shares, targets), k + 2 * SPARE_CANDIDATES, allowed)
    ids, likeness = np.sort(ids), likeness[np.argsort(ids)]
    fit = _vectors(index, ids) @ words.target
    positive = np.logaddexp(0, likeness / _LEAST_LIKENESS) * _LEAST_LIKENESS  # and still in order
    scores = positive * np.exp((fit - fit.max(initial=-1)) / STEERING_TOLERANCE)
    order = best(scores, k)
    return ids[order], scores[order]


def count_estimated(store: Store) -> int:
    """How many pictures the model that reads words has yet to see."""

    def count() -> int:
        if not any(descriptor.deferred for descriptor in contents.scheme(store).descriptors):
            return 0
        return int(files.counts(store) @ ~SearchIndex(store).exact())

    return store.cached("estimated", count)


def note_estimates(store: Store) -> None:
    if count := count_estimated(store):
        total = plural(int(files.counts(store).sum()), "picture")
        log.info(
            "For %s of %s this rests on estimates. To make it exact: imgsom index",
            f"{count:,}",
            total,
        )


def _vectors(index: SearchIndex, ids: np.ndarray) -> np.ndarray:
    """For ascending ids, the model's whole vectors, or the estimates where it has given none."""
    space = index.fitted[WORDS]
    seen, records = contents.read(index.store, space.descriptor, ids)
    vectors = np.empty((len(ids), len(space.fit.matrix)), np.float32)
    vectors[ids.searchsorted(seen)] = unit(records)
    if len(estimated := np.setdiff1d(ids, seen)):
        short = index.searched_vectors(WORDS, estimated)
        vectors[ids.searchsorted(estimated)] = space.unproject(short)
    return vectors


def _revised(index: SearchIndex, ids: np.ndarray, scores: np.ndarray) -> np.ndarray:
    space = index.fitted[WORDS]
    assert space.estimator is not None
    assert space.descriptor.forerunner is not None
    known, records = contents.read(index.store, space.descriptor.forerunner, ids)
    vectors = estimates.directions(space.estimator.subspace, unit(records))
    at, scores = ids.searchsorted(known), scores.copy()
    scores[at] = estimates.revised(scores[at], vectors, index.exact()[known])
    return scores


def _has_vector(index: SearchIndex) -> np.ndarray | bool:
    """Without a quick model, nothing is known of a picture until the slow one has seen it."""
    return index.fitted[WORDS].estimator is not None or index.exact()
