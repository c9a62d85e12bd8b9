"""`search`: the chosen pictures by path, or ranked by words, colors, typicality or a poor fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from imgsom import mapping
from imgsom.descriptors import APPEARANCE
from imgsom.errors import UsageError
from imgsom.labels import colors, recognizing
from imgsom.palettes.wishes import color_scorer, parse_wishes
from imgsom.queries import words
from imgsom.queries.matches import Hit, labelled, rounded, with_estimates_marked
from imgsom.queries.selection import allowed, explain
from imgsom.records import Selection
from imgsom.render.gallery import Gallery
from imgsom.search.index import best
from imgsom.search.spaces import field_array
from imgsom.store import files, maps, packed, pictures
from imgsom.store.database import Store, batches

PALETTES = field_array(APPEARANCE, "palette")
RANKED_RESULTS = 20

_PALETTES_AT_ONCE = 8192  # so that the scorer's temporary arrays stay in the processor's cache


class Ranking(NamedTuple):
    """What to put first. With nothing, a label or a neuron lists the most typical first."""

    color: Sequence[str] = ()
    not_color: Sequence[str] = ()
    outliers: bool = False
    text: str | None = None
    not_text: Sequence[str] = ()


def search(
    store: Store, ranking: Ranking, selection: Selection, k: int | None, offset: int
) -> Gallery:
    """Up to `k` files after the first `offset`."""
    by_words = ranking.text is not None or bool(ranking.not_text)
    if ranking.outliers and (ranking.color or ranking.not_color or by_words):
        raise UsageError("Rank as outliers, or by words and colors, not both.")
    meaning = words.meaning(store, ranking.text, ranking.not_text) if by_words else None
    k = k or (RANKED_RESULTS if any(ranking) else None)
    with store.reading():
        mapping.current(store)
        if meaning:
            hits = _by_words(store, meaning, ranking, selection, k or 0, offset)
        elif any(ranking) or selection.label is not None or selection.neuron is not None:
            mask = allowed(store, selection)
            scores = np.where(mask, _scores(store, ranking, selection, mask), -np.inf)
            ids = best(scores, None if k is None else offset + k)
            hits = _page(store, ids, scores[ids], selection, offset)[:k]
        else:
            explain(store, selection)
            hits = list(map(Hit, pictures.by_path(store, selection, k, offset)))
        found = labelled(store, hits)
    return Gallery(found.matches())


def _by_words(
    store: Store,
    meaning: words.Meaning,
    ranking: Ranking,
    selection: Selection,
    k: int,
    offset: int,
) -> list[Hit]:
    mask, fits = allowed(store, selection), None
    if ranking.color or ranking.not_color:
        fits = _color_scores(store, ranking)
        mask = mask & (fits > 0)
    found = words.nearest(store, meaning, offset + k, mask, fits)
    weak = set(found.ids[found.weak].tolist())
    hits = _page(store, found.ids, found.scores, selection, offset)[:k]
    return with_estimates_marked(
        store, [h._replace(weak=h.picture.content_id in weak) for h in hits]
    )


def _scores(store: Store, ranking: Ranking, selection: Selection, mask: np.ndarray) -> np.ndarray:
    if ranking.color or ranking.not_color:
        return _color_scores(store, ranking)
    if ranking.outliers and selection.label is not None:
        return recognizing.unlikeness(store, mask)
    if ranking.outliers:  # from 1 up, `whatis` calls a picture unknown
        fence = mapping.current(store)[1].outlier_misfit
        return maps.placements(store)["misfit"] / np.float32(max(fence, 1e-6))
    if selection.neuron is None:
        return 1 / (1 + maps.placements(store)["distance"])
    members = mapping.view(store, selection.zoom).members(selection.neuron)
    scores = np.zeros(len(mask), np.float32)
    scores[members.ids] = 1 / (1 + members.distances)
    return scores


def _color_scores(store: Store, ranking: Ranking) -> np.ndarray:
    taught = colors.taught_names(store)
    scorer = color_scorer(*(parse_wishes(texts, taught) for texts in ranking[:2]))
    palettes = packed.read(store, PALETTES)
    scores = np.concatenate(list(map(scorer, batches(palettes, _PALETTES_AT_ONCE))))
    return np.where(scores > 0, scores, -np.inf)


def _page(
    store: Store, ids: np.ndarray, scores: np.ndarray, selection: Selection, skip: int
) -> list[Hit]:
    """Every file of these contents, in their order, after the first `skip` files."""
    if skip and not (selection.within or selection.name):  # the counts tell which contents to skip
        ends = np.cumsum(files.counts(store)[ids], dtype=np.int64)
        first = int(ends.searchsorted(skip, "right"))
        skip -= int(ends[first - 1]) if first else 0
        ids, scores = ids[first:], scores[first:]
    groups = zip(pictures.of_contents(store, ids, selection), rounded(scores), strict=True)
    return [Hit(picture, score) for group, score in groups for picture in group][skip:]
