"""Compiling a `Selection`: from the filters that a user gives to the contents that pass them."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import TypedDict

import numpy as np

from imgsom import mapping
from imgsom.descriptors import FACTS
from imgsom.errors import FolderError
from imgsom.names import recognizing, spelling
from imgsom.records import Neuron, Selection, first_day
from imgsom.search.index import Query
from imgsom.store import contents, files, packed, pictures
from imgsom.store.database import Store
from imgsom.text import plural

FIRST_TRY = 8  # times as many pictures as are wanted

log = logging.getLogger(__name__)


class FiltersInFolder(TypedDict, total=False):
    label: str | None
    neuron: tuple[int, int] | None
    zoom: Sequence[tuple[int, int]]
    after: str | int | date | None
    before: str | int | date | None
    name: str | None
    camera: str | None


class Filters(FiltersInFolder, total=False):
    """The keywords by which every query narrows the pictures. `Selection` explains them."""

    within: str | os.PathLike[str] | None


def parse(store: Store, filters: Filters) -> Selection:
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise TypeError(f"There is no keyword {unknown.pop()!r}")
    within, neuron = filters.get("within"), filters.get("neuron")
    after, before = filters.get("after"), filters.get("before")
    return Selection(
        within=None if within is None else files.spelling(store, within),
        label=filters.get("label"),
        neuron=None if neuron is None else Neuron(*neuron),
        zoom=tuple(Neuron(*step) for step in filters.get("zoom", ())),
        after=None if after is None else first_day(after),
        before=None if before is None else first_day(before),
        name=filters.get("name"),
        camera=filters.get("camera"),
    )


def allowed(store: Store, selection: Selection) -> np.ndarray:
    """Which content ids have a file that passes. It is shared, so do not change it."""
    with store.reading():
        explain(store, selection)
        return _compiled(store, selection)


def likely(store: Store, selection: Selection, screened: bool = True) -> np.ndarray:
    """As `allowed`, but with a label some that lack it pass too, and unless `screened` all do."""
    explain(store, selection)
    mask = _compiled(store, replace(selection, label=None))
    if selection.label is None or not screened:
        return mask
    label = spelling.known_id(store, selection.label)
    return mask & np.isfinite(recognizing.candidates(store, label))


def nearest(
    store: Store, query: Query, k: int, selection: Selection, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `k` best of the `likely` contents that do pass.

    Guessing the names of a million pictures takes long, so it is first done for the best alone.
    """
    index = mapping.current(store)[0]
    if selection.label is not None:
        ids, scores = index.search(query, FIRST_TRY * k, mask)
        named = recognizing.having(store, spelling.known_id(store, selection.label), ids)
        if named.sum() >= k or len(ids) < FIRST_TRY * k:
            return ids[named][:k], scores[named][:k]
        mask = mask & _compiled(store, selection)
    return index.search(query, k, mask)


def explain(store: Store, selection: Selection) -> None:
    """Refuse a folder that is not indexed, and say how many pictures a filter cannot judge."""
    for notice in store.cached(("notices", selection), lambda: _notices(store, selection)):
        log.info(notice)


def _compiled(store: Store, selection: Selection) -> np.ndarray:
    def compile() -> np.ndarray:
        mask = files.live(store)
        if (passing := pictures.passing(store, selection)) is not None:
            mask = mask & passing
        if selection.neuron is not None:
            members = mapping.view(store, selection.zoom).members(selection.neuron)
            mask = mask & packed.as_mask(store, members.ids)
        if selection.among is not None:
            ids = [picture.content_id for picture in pictures.with_ids(store, selection.among)]
            mask = mask & packed.as_mask(store, np.array(ids, int))
        if selection.label is not None:
            label = spelling.known_id(store, selection.label)
            mask = mask & np.isfinite(recognizing.typicality(store, label))
        return mask

    return store.cached(selection, compile)


def _notices(store: Store, selection: Selection) -> list[str]:
    folder, notices = selection.within, []
    if folder and not files.has_any(store, folder):
        raise FolderError(f"No indexed picture is in {folder}. To see the folders: imgsom info")
    if selection.after or selection.before:
        rest = _compiled(store, replace(selection, after=None, before=None))
        if count := files.counts(store)[rest & pictures.undated(store)].sum():
            notices.append(f"Left out for having no date: {plural(int(count), 'picture')}.")
    if selection.camera and not contents.are_all_described(store):
        unread = files.live(store) & ~packed.as_mask(store, contents.described_by(store, FACTS))
        if count := files.counts(store)[unread].sum():
            what = f"The camera of {plural(int(count), 'picture')} has not been read yet"
            notices.append(f"{what}. To read it: imgsom index")
    return notices
