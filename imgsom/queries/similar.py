"""`similar`: the nearest pictures to one or several examples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from imgsom import mapping
from imgsom.descriptors import SEMANTIC
from imgsom.errors import UsageError
from imgsom.names.recognizing import neuron_of, recognize
from imgsom.queries import choosing, words
from imgsom.queries.matches import labelled, one_file_each, with_estimates_marked
from imgsom.queries.selection import allowed, likely, nearest
from imgsom.records import Selection
from imgsom.render.gallery import Similar
from imgsom.search.examples import as_query, look_up
from imgsom.store import maps
from imgsom.store.database import Store

if TYPE_CHECKING:
    from imgsom.images.decode import Source


class Likeness(NamedTuple):
    """What the results are to be like."""

    like: Sequence["Source"]
    unlike: Sequence["Source"] = ()
    by: str | None = None
    same_neuron: bool = False
    text: str | None = None
    """Words to steer by."""
    color: Sequence[str] = ()
    flaw: Sequence[str] = ()


def similar(store: Store, wanted: Likeness, selection: Selection, k: int) -> Similar:
    """Identical files make one match, and the examples' own files none."""
    if not wanted.like:
        raise UsageError("Give at least one picture to look for.")
    index, trained = mapping.current(store)
    meaning = None if wanted.text is None else words.meaning(store, wanted.text)
    needed = {*index.measure(wanted.by)[1], *(trained.shares if wanted.same_neuron else ())}
    like, unlike = ([look_up(index, one, needed) for one in given] for given in wanted[:2])
    with store.reading():
        index, trained = mapping.current(store)  # decoding may have taken a while
        first, mask = like[0], (allowed if meaning else likely)(store, selection)
        outside = None if first.content_id else recognize(store, first)
        neuron = outside.neuron if outside else neuron_of(store, first)
        if wanted.same_neuron:
            mask = mask & (maps.placements(store)["neuron"] == trained.index(neuron))
        if wanted.flaw:
            mask = choosing.flaw_scores(store, wanted.flaw, mask) > 0
        if wanted.color:
            mask = choosing.color_scores(store, wanted.color, (), mask, None) > 0
        query = as_query(index, index.measure(wanted.by)[1], like, unlike)
        own = {example.file_id for example in (*like, *unlike)}
        if meaning:
            ids, scores = words.steered(index, query, meaning, k + len(own), mask)
        else:
            ids, scores = nearest(store, query, k + len(own), selection, mask)
        hits = one_file_each(store, ids, scores, selection, without=own)[:k]
        if SEMANTIC in query.shares:
            hits = with_estimates_marked(store, hits)
        found = labelled(store, hits, first.content_id or 0)  # a guess costs the same for one more
    names = outside.labels if outside else found.names[-1]
    return Similar(found.matches(), first.path, neuron, names[0].name if names else None)
