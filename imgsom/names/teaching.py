"""Asking for a name, giving one, and taking it back. Each change is one transaction."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from imgsom import mapping
from imgsom.color import RGB
from imgsom.errors import LabelError, MapChangedError
from imgsom.identity import has_stamp
from imgsom.names import colors, meanings, neurons, spelling, training
from imgsom.names.recognizing import evidence, recognize
from imgsom.records import Answer
from imgsom.search import fitting
from imgsom.search.examples import Example, as_file, look_up
from imgsom.search.index import SearchIndex
from imgsom.store import contents, files, labels, packed, pictures, statements
from imgsom.store.database import Store
from imgsom.store.opening import is_writable
from imgsom.store.statements import FACTS, NAMELESS, Kind
from imgsom.system import batches

if TYPE_CHECKING:
    from imgsom.images.decode import Source

FACTS_AT_ONCE = 50_000  # about a second's writing
_FOUND_AT_ONCE = 5000
_MEANT_AT_ONCE = 8  # those who bring more names learn their meanings before the transaction

log = logging.getLogger(__name__)


@contextmanager
def changing(store: Store) -> Iterator[set[int]]:
    """A transaction that changes the labels which are added to the set.

    The predictor and the map then follow, and a name that nothing has any more is gone.
    """
    with store.writing():
        changed: set[int] = set()
        yield changed
        index = SearchIndex(store)
        if mapping.usable(index):
            names = labels.names(store)
            meanings.learn(store, [names[id] for id in changed if id in names][:_MEANT_AT_ONCE])
            training.learn(index, changed)
            neurons.tally(store, changed)
        else:
            training.forget(index)
        on_empty_neurons = set(labels.of_neurons(store).tolist())
        labels.remove(store, labels.unused(store, changed - on_empty_neurons))


def example(store: Store, source: "Source") -> Example:
    index, trained = mapping.current(store)
    return look_up(index, source, {*trained.shares, *training.shares_of(index)})


def whatis(store: Store, sources: Sequence["Source"], teach: str | None) -> list[Answer]:
    name = None if teach is None else spelling.clean(teach)
    asked = [example(store, source) for source in sources]
    if name is not None:
        asked = _name_pictures(store, asked, name)
    answers = []
    for one in asked:
        with store.reading():
            answers.append(recognize(store, one))
    return answers


def whatis_color(store: Store, rgb: RGB, teach: str | None) -> Answer:
    name = None if teach is None else spelling.clean(teach)
    colors.ensure_map(store)
    if name is not None:
        with store.writing():
            before = labels.of_colors(store).get(rgb)
            colors.teach(store, rgb, name)
            if before and spelling.key(before) == spelling.key(name):
                spelling.respell(store, spelling.known_id(store, name), name)
            elif before:
                labels.remove(store, labels.unused(store, [spelling.known_id(store, before)]))
    with store.reading():
        return colors.recognize(store, rgb)


def name_pictures(store: Store, sources: Sequence["Source"], name: str) -> None:
    name = spelling.clean(name)
    _name_pictures(store, list(_examples(store, sources)), name)


def name_neuron(
    store: Store, neuron: tuple[int, int], name: str | None, seen: Iterable[int]
) -> None:
    with store.writing():
        at = mapping.current(store)[1].index(neuron)
        if any(picture.neuron != at for picture in pictures.with_ids(store, seen)):
            raise MapChangedError("The map was trained again, so nothing was named. Start over.")
        with changing(store) as changed:
            label = None if name is None else spelling.label_id(store, name)
            if name and label == labels.of_neurons(store)[at]:
                spelling.respell(store, spelling.known_id(store, name), name)
            changed |= neurons.teach(store, at, label)
        if name is None and labels.of_neurons(store)[at]:  # it has spread from other neurons
            with changing(store) as changed:
                changed |= neurons.teach(store, at, NAMELESS)


def unlabel(store: Store, sources: Sequence["Source"], name: str | None) -> None:
    """Without a name, those that were given. A name that is named is not guessed again either."""
    asked = list(_examples(store, sources))
    with changing(store) as changed:
        if name is not None:
            label = spelling.known_id(store, name)
            statements.drop(store, state(store, asked, label, Kind.REJECTED), Kind.LESSON, label)
            changed.add(label)
            return
        said = statements.about(store, np.array([one.content_id or 0 for one in asked], int))
        given = said.take(said.kinds == Kind.GIVEN)
        if asked and not len(given.labels):
            raise LabelError(
                f"{asked[0].path or 'That picture'} has no name of its own. "
                "To take off a guess or a keyword, give its name."
            )
        for label in set(given.labels.tolist()):
            changed |= statements.drop(store, given.pictures[given.labels == label], FACTS, label)


def withdraw(store: Store, sources: Sequence["Source"], name: str) -> None:
    ids = np.array([one.content_id or 0 for one in _examples(store, sources)], int)
    with changing(store) as changed:
        label = spelling.known_id(store, name)
        changed |= statements.drop(store, ids, Kind.GIVEN | Kind.REJECTED, label)


def rename(store: Store, old: str, new: str) -> None:
    """Renaming to a name that exists joins the two."""
    with changing(store) as changed:
        id, taken = spelling.known_id(store, old), spelling.find(store, new)
        if taken and taken != id:
            labels.merge(store, id, taken)
            changed.add(taken)
        else:
            spelling.respell(store, id, new)
        if not labels.unused(store, [id]):  # else it is one that has only lost its empty neuron
            changed.add(id)


def remove(store: Store, name: str) -> None:
    with changing(store) as changed:
        changed.add(id := spelling.known_id(store, name))
        colors.unteach(store, id)
        labels.remove(store, [id])


def mention_model(store: Store) -> None:
    """Once for an index that has none."""
    if contents.model(store) or store.setting("mentioned model") or not is_writable(store.path):
        return
    store.set_setting("mentioned model", True)
    log.info(
        "This index has no model, so guessed names will follow color more than subject. "
        "To add one: imgsom index --model siglip"
    )


def state(store: Store, asked: Sequence[Example], label: int, kind: Kind) -> np.ndarray:
    """Say one thing of some pictures, as part of `changing`. It returns their content ids."""
    ids = np.array([_keep(store, one) for one in asked], int)
    statements.add(store, ids, label, kind)
    for one, id, count in zip(
        asked, ids.tolist(), packed.rows(store, files.COUNTS, ids), strict=True
    ):
        if one.path and not count:
            statements.note_path(store, id, one.path)
    return ids


def _examples(store: Store, sources: Sequence["Source"]) -> Iterator[Example]:
    """To be named, a file that is as it was indexed needs only its row, so many come at once."""
    for some in batches(sources, _FOUND_AT_ONCE):
        paths = [as_file(source) for source in some]
        rows = files.at(store, (os.fsencode(path) for path in paths if path))
        for source, path in zip(some, paths, strict=True):
            row = path and rows.get(os.fsencode(path))
            if (
                row
                and row.content_id
                and (has_stamp(row.path, row.stamp) or not os.path.exists(row.path))
            ):
                yield Example(path, row.content_id)
            else:
                yield example(store, source)


def _keep(store: Store, asked: Example) -> int:
    """Store a picture's content, so that it can have a label though it has no indexed file."""
    if asked.content is None:
        return asked.content_id or 0
    from imgsom.names import keywords  # a query about an indexed picture has no use for XML

    id = contents.add(store, [asked.content])[asked.content.hash]
    contents.describe(store, {id: asked.described})
    files.recount(store, [id])
    fitting.pack(store, np.array([id]))
    mapping.place(*mapping.current(store), np.array([id]))
    keywords.apply(store, np.array([id]))
    return id


def _name_pictures(store: Store, asked: Sequence[Example], name: str) -> list[Example]:
    """It returns them as they are stored now. A name that all have already gets this spelling."""
    if not asked:
        return []
    with changing(store) as changed:
        changed.add(label := spelling.label_id(store, name))
        if labels.names(store)[label] != name:
            known = np.unique([one.content_id or 0 for one in asked])
            if np.count_nonzero(evidence(store, known).given().labels == label) == len(known):
                spelling.respell(store, label, name)
        ids = state(store, asked, label, Kind.GIVEN)
    return [replace(one, content_id=id) for one, id in zip(asked, ids.tolist(), strict=True)]
