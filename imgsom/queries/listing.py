"""`search`: the chosen pictures by path, or ranked by words, colors, flaws or their fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from imgsom import mapping
from imgsom.errors import UsageError
from imgsom.names import recognizing, spelling, suspects
from imgsom.queries import choosing, words
from imgsom.queries.matches import Hit, labelled, one_file_each, rounded, with_estimates_marked
from imgsom.queries.selection import allowed, explain, likely, nearest
from imgsom.queries.words import Found, Meaning
from imgsom.records import Selection
from imgsom.render.gallery import Gallery
from imgsom.search.index import best
from imgsom.store import files, maps, pictures
from imgsom.store.database import Store

RANKED_RESULTS = 20
BEST_A_PICK = 5  # a diverse pick from a ranking is made among this many times as many


class Ranking(NamedTuple):
    """What to put first. With nothing, a label or a neuron lists the most typical first."""

    color: Sequence[str] = ()
    not_color: Sequence[str] = ()
    outliers: bool = False
    text: str | None = None
    not_text: Sequence[str] = ()
    flaw: Sequence[str] = ()
    """Only pictures with one of these flaws; the worst first, unless something else ranks."""
    suspect: bool = False

    @property
    def has_order(self) -> bool:
        return any(self._replace(flaw=()))


def search(
    store: Store, ranking: Ranking, selection: Selection, k: int | None, offset: int
) -> Gallery:
    """Up to `k` files after the first `offset`."""
    if ranking.suspect and not any(ranking._replace(suspect=False)):
        return _suspects(store, selection, k, offset)
    meaning = _meaning(store, ranking)
    k = k or (RANKED_RESULTS if ranking.has_order else None)
    with store.reading():
        mapping.current(store)
        if any(ranking) or selection.label is not None or selection.neuron is not None:
            count = None if k is None else offset + k
            top = None if any(ranking) else _most_typical(store, selection, count)
            top = top or _top(store, ranking, meaning, selection, allowed(store, selection), count)
            hits = _page(store, top.ids, top.scores, selection, offset)[:k]
            hits = _marked(store, hits, top) if meaning else hits
        else:
            explain(store, selection)
            hits = list(map(Hit, pictures.by_path(store, selection, k, offset)))
        found = labelled(store, hits)
    return Gallery(found.matches())


def diverse(
    store: Store, ranking: Ranking, selection: Selection, k: int | None, offset: int
) -> Gallery:
    """Pictures that cover the selection, or the top of a ranking: no copies and none flawed."""
    if ranking.flaw:
        raise UsageError("--diverse leaves out flawed pictures, so it does not go with --flaw.")
    meaning, count, top = _meaning(store, ranking), offset + (k or RANKED_RESULTS), None
    with store.reading():
        mapping.current(store)
        mask = choosing.flawless(store, allowed(store, selection))
        if ranking.has_order:
            top = _top(store, ranking, meaning, selection, mask, BEST_A_PICK * count)
    ids = choosing.diverse(store, top.ids if top else np.flatnonzero(mask), count)[offset:]
    with store.reading():
        if top:
            picked = np.isin(top.ids, ids)
            hits = one_file_each(store, top.ids[picked], top.scores[picked], selection)
            hits = _marked(store, hits, top) if meaning else hits
        else:
            hits = one_file_each(store, ids, None, selection)
        return Gallery(labelled(store, hits).matches())


def _suspects(store: Store, selection: Selection, k: int | None, offset: int) -> Gallery:
    doubts, likelier = suspects.find(store)
    with store.reading():
        mask = allowed(store, selection)
        ids = best(np.where(mask[: len(doubts)], doubts, -np.inf), k and offset + k)
        hits = _page(store, ids, doubts[ids], selection, offset)[:k]
        found = labelled(store, [h._replace(likelier=likelier[h.picture.content_id]) for h in hits])
    return Gallery(found.matches())


def _meaning(store: Store, ranking: Ranking) -> Meaning | None:
    if ranking.suspect:
        raise UsageError("Suspects come worst first. Leave out the other way of ranking.")
    by_words = ranking.text is not None or bool(ranking.not_text)
    if ranking.outliers and (ranking.color or ranking.not_color or by_words):
        raise UsageError("Rank as outliers, or by words and colors, not both.")
    return words.meaning(store, ranking.text, ranking.not_text) if by_words else None


def _top(
    store: Store,
    ranking: Ranking,
    meaning: Meaning | None,
    selection: Selection,
    mask: np.ndarray,
    k: int | None,
) -> Found:
    """The `k` best contents. Flaws and colors rule some out, and the last that is given ranks."""
    scores = fits = None
    if ranking.flaw:
        scores = choosing.flaw_scores(store, ranking.flaw, mask)
        mask = scores > 0
    if ranking.color or ranking.not_color:
        count = None if meaning else k
        scores = fits = choosing.color_scores(store, ranking.color, ranking.not_color, mask, count)
    if meaning:
        return words.nearest(store, meaning, k or 0, mask if fits is None else fits > 0, fits)
    if scores is None or ranking.outliers:
        scores = np.where(mask, _scores(store, ranking, selection, mask), -np.inf)
    ids = best(scores, k)
    return Found(ids, scores[ids], np.zeros(len(ids), bool))


def _most_typical(store: Store, selection: Selection, k: int | None) -> Found | None:
    """A quick way to the first few of a name, where there is one."""
    if k is None or selection.label is None or selection.neuron is not None:
        return None
    label = spelling.known_id(store, selection.label)
    if not (query := recognizing.as_query(mapping.current(store)[0], label)):
        return None
    ids, scores = nearest(store, query, k, selection, likely(store, selection, screened=False))
    return Found(ids, scores, np.zeros(len(ids), bool))


def _marked(store: Store, hits: list[Hit], found: Found) -> list[Hit]:
    weak = set(found.ids[found.weak].tolist())
    return with_estimates_marked(
        store, [hit._replace(weak=hit.picture.content_id in weak) for hit in hits]
    )


def _scores(store: Store, ranking: Ranking, selection: Selection, mask: np.ndarray) -> np.ndarray:
    if selection.label is not None and (ranking.outliers or selection.neuron is None):
        cosines = recognizing.typicality(store, spelling.known_id(store, selection.label))
        return 1 - cosines if ranking.outliers else cosines
    if ranking.outliers:  # from 1 up, a picture is like nothing else in the library
        fence = mapping.current(store)[1].outlier_misfit
        return maps.placements(store)["misfit"] / np.float32(max(fence, 1e-6))
    assert selection.neuron is not None
    members = mapping.view(store, selection.zoom).members(selection.neuron)
    scores = np.zeros(len(mask), np.float32)
    scores[members.ids] = 1 / (1 + members.distances)
    return scores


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
