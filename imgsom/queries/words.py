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

# Further candidates that are scored exactly: for words alone, beside colors, and beside examples.
SPARE, SPARE_WITH_COLORS, SPARE_WITH_EXAMPLES = 60, 2000, 400
# Below this cosine, most pictures do not show what the words say. Some do, so none is dropped.
WEAK = 0.09
STEERING_TOLERANCE = 0.05  # a cosine lower by this much leaves about a third of the likeness
# Beside words, a picture with a third of the wished-for colors counts as this much less fitting.
COLOR_WEIGHT = 0.02

_LEAST_LIKENESS = 0.03

log = logging.getLogger(__name__)


class Meaning(NamedTuple):
    """Words as vectors among the pictures'."""

    wanted: np.ndarray
    """Zeros, if there are only unwanted words."""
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
    wanted = embed_texts(model, [] if text is None else [text]).sum(axis=0)
    unwanted = embed_texts(model, not_text).sum(axis=0)
    return Meaning(wanted, wanted - AVERSION * unwanted)


def nearest(
    store: Store, words: Meaning, k: int, allowed: np.ndarray, colors: np.ndarray | None = None
) -> Found:
    """The `k` contents that the words fit best. `colors` are scores in 0..1 that count too."""
    index = mapping.current(store)[0]
    space = index.fitted[WORDS]
    query = Query({WORDS: 1}, {WORDS: words.target @ space.fit.matrix[:, 1:]})
    count = k + (SPARE if colors is None else SPARE_WITH_COLORS)
    if is_estimating := count_estimated(store):
        count += estimates.MOST_REVISED  # they may all fall, and pages must still agree
    ranked = index.search(query, count, allowed & _has_vector(index))[0]
    ids = np.sort(ranked)
    scores, fits = _cosines(index, ids, np.stack([words.target, words.wanted]))
    if is_estimating:
        change = _revision(index, ids, scores, np.sort(ranked[: estimates.MOST_REVISED]))
        scores, fits = scores + change, fits + change
    if colors is not None:
        scores += COLOR_WEIGHT * np.log(colors[ids])
    order = best(scores, k)
    return Found(ids[order], scores[order], (fits[order] < WEAK) & words.wanted.any())


def steered(
    index: SearchIndex, query: Query, words: Meaning, k: int, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `index.search`, but a picture must fit the words as well as the examples."""
    if SEMANTIC not in query.shares:
        raise UsageError("Words steer only by subject or blend. Leave out --by.")
    pull = unit(words.target @ index.fitted[SEMANTIC].fit.matrix[:, 1:])
    targets = query.targets | {SEMANTIC: unit(query.targets[SEMANTIC] + pull)}
    ids, likeness = index.search(Query(query.shares, targets), k + SPARE_WITH_EXAMPLES, allowed)
    ids, likeness = np.sort(ids), likeness[np.argsort(ids)]
    fit = _cosines(index, ids, words.target)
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


def _cosines(index: SearchIndex, ids: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """For ascending ids: by the model's whole vectors, or by estimates where it has given none."""
    space = index.fitted[WORDS]
    seen, records = contents.read(index.store, space.descriptor, ids)
    cosines = np.empty((*texts.shape[:-1], len(ids)), np.float32)
    cosines[..., ids.searchsorted(seen)] = texts @ unit(records).T
    if len(estimated := np.setdiff1d(ids, seen, assume_unique=True)):
        if index.exact()[estimated].any():
            raise contents.damaged(index.store, space.descriptor)
        short, along = index.vectors({WORDS: 1}, estimated), texts @ space.fit.matrix
        cosines[..., ids.searchsorted(estimated)] = along[..., :1] + along[..., 1:] @ short.T
    return cosines


def _revision(
    index: SearchIndex, ids: np.ndarray, scores: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """What to add to the scores of `ids`, once the `first` of them are compared with each other."""
    change = np.zeros_like(scores)
    if quick := index.fitted[WORDS].descriptor.forerunner:
        first, records = contents.read(index.store, quick, first)
        at = ids.searchsorted(first)
        change[at] = estimates.revised(scores[at], records, index.exact()[first]) - scores[at]
    return change


def _has_vector(index: SearchIndex) -> np.ndarray | bool:
    """Without a quick model, nothing is known of a picture until the slow one has seen it."""
    return index.fitted[WORDS].estimator is not None or index.exact()
