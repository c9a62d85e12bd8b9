"""`whatis` and `label`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from imgsom.color import RGB
from imgsom.errors import LabelError, MapChangedError
from imgsom.features.blocks import FEATURE_VERSION
from imgsom.indexing.lookup import absolute, indexed_content, look_up
from imgsom.labels import colors, corrections, names, neurons, questions, recognizing
from imgsom.library.base import AnyPath, Base
from imgsom.mapping.placing import place
from imgsom.mapping.training import required_map, usable_map
from imgsom.records import Answer, Label, Neuron, Query, Question
from imgsom.store import contents, files, labels, maps

if TYPE_CHECKING:
    from imgsom.images.decode import Source


class Naming(Base):
    def whatis(self, thing: "Source | RGB", teach: str | None = None) -> Answer:
        """Name a picture, or a color given as (r, g, b) or as text. `teach` gives it a name first.

        Teaching a picture on an unnamed neuron names that neuron. On a named one it is a
        correction, which holds for the picture and for those very like it.
        """
        name = None if teach is None else names.clean(teach)
        if rgb := colors.as_color(thing):
            return self._whatis_color(rgb, name)
        store = self._store
        query = look_up(store, thing)  # type: ignore[arg-type]
        if name is None:
            with self._reading() as trained:
                return recognizing.recognize(store, trained, query)
        with self._labeling():
            trained = required_map(store)
            id = self._keep(query)
            given = [(id, names.label_id(store, name), query.path)]
            corrections.label_pictures(store, trained, given, name_free=True)
            return recognizing.recognize(store, trained, replace(query, content_id=id))

    def label(self, neuron: tuple[int, int], name: str | None, seen: Iterable[int] = ()) -> None:
        """Name a neuron, or with None take its name away.

        `seen` is the ids of pictures that were shown for it. If training has moved them since,
        nothing is named.
        """
        with self._labeling():
            index = required_map(self._store).index(neuron)
            rows = [row for id in seen for row in files.pictures(self._store, files.with_id(id))]
            if any(row.neuron_id != index for row in rows):
                raise MapChangedError(
                    "The map was trained again, so nothing was named. Start over."
                )
            id = 0 if name is None else names.label_id(self._store, name)
            neurons.name_neuron(self._store, index, id)

    def labels(self) -> list[Label]:
        """Every name, once for each neuron, picture and color that has it."""
        from imgsom.labels.exchange import list_labels

        with self._store.reading():
            return list_labels(self._store, maps.read(self._store))

    def names(self) -> list[str]:
        return sorted(labels.names(self._store).values(), key=str.casefold)

    def import_labels(self, sheet: AnyPath) -> int:
        """Apply a CSV file whole or not at all, and return its number of rows."""
        from imgsom.labels.exchange import Import
        from imgsom.labels.sheet import read_sheet

        store, path = self._store, absolute(sheet)
        rows = read_sheet(path)
        with self._labeling():
            return Import(
                store,
                path,
                trained=partial(required_map, store),
                content_at=partial(indexed_content, store),
                take_in=lambda outside: self._keep(look_up(store, outside)),
            ).run(rows)

    def rename_label(self, old: str, new: str) -> None:
        with self._labeling():
            names.rename(self._store, old, new)

    def remove_label(self, name: str) -> None:
        """Take a name off every neuron, picture and color."""
        with self._labeling():
            id = names.known_id(self._store, name)
            colors.unteach(self._store, id)
            labels.remove(self._store, id)

    def unlabel(self, image: "Source") -> None:
        """Take back the name that was taught for one picture."""
        query = look_up(self._store, image)
        with self._labeling():
            if not labels.drop_picture(self._store, query.content_id or 0):
                raise LabelError(f"{query.path or 'That picture'} has no name of its own.")

    def questions(self) -> list[Neuron]:
        """The neurons that have pictures, the most useful to name first."""
        with self._reading() as trained:
            return questions.asking_order(self._store, trained)

    def question(self, neuron: tuple[int, int]) -> Question:
        """What to show someone who is to name a neuron."""
        with self._reading() as trained:
            as_matches = partial(self._matches, trained)
            return questions.question(self._store, trained, trained.index(neuron), as_matches)

    def color_map(self) -> list[tuple[RGB, str | None]]:
        """The nodes of the one-dimensional color map, in order, with their names."""
        return [(node.rgb, node.name) for node in colors.nodes(self._store)]

    def _keep(self, query: Query) -> int:
        """Store a picture's content, so that it can have a label though it has no indexed file."""
        id = contents.save(self._store, [query.content], FEATURE_VERSION)[query.content.hash]
        place(self._store, required_map(self._store), np.array([id]))
        return id

    def _whatis_color(self, rgb: RGB, name: str | None) -> Answer:
        colors.ensure_map(self._store)
        if name is not None:
            with self._changing_names():
                colors.teach(self._store, rgb, name)
        with self._store.reading():
            return colors.recognize(self._store, rgb)

    @contextmanager
    def _changing_names(self) -> Iterator[None]:
        """One transaction, after which a name that was replaced everywhere is gone."""
        with self._store.writing():
            used = labels.in_use(self._store)
            yield
            for replaced in used - labels.in_use(self._store):
                labels.remove(self._store, replaced)

    @contextmanager
    def _labeling(self) -> Iterator[None]:
        """The same for pictures' names, whose borders must then agree with them again."""
        with self._changing_names():
            yield
            if trained := usable_map(self._store):
                corrections.learn_borders(self._store, trained)
