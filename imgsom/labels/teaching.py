"""Asking for a name, giving one, and taking it back. Each change is one transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from imgsom import mapping
from imgsom.color import RGB
from imgsom.errors import LabelError, MapChangedError
from imgsom.labels import colors, corrections, names, neurons
from imgsom.labels.recognizing import recognize
from imgsom.records import Answer
from imgsom.search import fitting
from imgsom.search.examples import Example, look_up
from imgsom.search.index import SearchIndex
from imgsom.store import contents, files, labels, pictures
from imgsom.store.database import Store

if TYPE_CHECKING:
    from imgsom.images.decode import Source


def example(store: Store, source: "Source") -> Example:
    index, trained = mapping.current(store)
    return look_up(index, source, trained.shares)


def whatis(store: Store, source: "Source", teach: str | None) -> Answer:
    name = None if teach is None else names.clean(teach)
    asked = example(store, source)
    if name is None:
        with store.reading():
            return recognize(store, asked)
    with labeling(store):
        id = keep(store, asked)
        given = [(id, names.label_id(store, name), asked.path)]
        corrections.label_pictures(store, given, name_free=True)
        return recognize(store, replace(asked, content_id=id))


def whatis_color(store: Store, rgb: RGB, teach: str | None) -> Answer:
    name = None if teach is None else names.clean(teach)
    colors.ensure_map(store)
    if name is not None:
        with _changing_names(store):
            colors.teach(store, rgb, name)
    with store.reading():
        return colors.recognize(store, rgb)


def name_neuron(
    store: Store, neuron: tuple[int, int], name: str | None, seen: Iterable[int]
) -> None:
    with labeling(store):
        index = mapping.current(store)[1].index(neuron)
        if any(picture.neuron != index for picture in pictures.with_ids(store, seen)):
            raise MapChangedError("The map was trained again, so nothing was named. Start over.")
        neurons.name_neuron(store, index, 0 if name is None else names.label_id(store, name))


def unlabel(store: Store, source: "Source") -> None:
    asked = look_up(mapping.current(store)[0], source, ())
    with labeling(store):
        if not labels.drop_picture(store, asked.content_id or 0):
            raise LabelError(f"{asked.path or 'That picture'} has no name of its own.")


def rename(store: Store, old: str, new: str) -> None:
    with labeling(store):
        names.rename(store, old, new)


def remove(store: Store, name: str) -> None:
    with labeling(store):
        id = names.known_id(store, name)
        colors.unteach(store, id)
        labels.remove(store, id)


def keep(store: Store, asked: Example) -> int:
    """Store a picture's content, so that it can have a label though it has no indexed file."""
    if asked.content is None:
        return asked.content_id or 0
    id = contents.add(store, [asked.content])[asked.content.hash]
    contents.describe(store, {id: asked.described})
    files.recount(store, [id])
    fitting.pack(store, np.array([id]))
    mapping.place(*mapping.current(store), np.array([id]))
    return id


@contextmanager
def labeling(store: Store) -> Iterator[None]:
    """A change of pictures' names, whose borders must then agree with them again."""
    with _changing_names(store):
        yield
        if mapping.usable(SearchIndex(store)):
            corrections.learn_borders(store)


@contextmanager
def _changing_names(store: Store) -> Iterator[None]:
    """One transaction, after which a name that was replaced everywhere is gone."""
    with store.writing():
        used = labels.in_use(store)
        yield
        for replaced in used - labels.in_use(store):
            labels.remove(store, replaced)
