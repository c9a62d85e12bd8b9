"""All labels as a list, and a list applied as labels: each undoes the other."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from imgsom import mapping
from imgsom.color import RGB, parse_color, to_hex
from imgsom.errors import ImgsomError, LabelError
from imgsom.identity import absolute, as_path
from imgsom.labels import colors, names, neurons, teaching
from imgsom.labels.corrections import label_pictures
from imgsom.labels.recognizing import neuron_names
from imgsom.labels.sheet import SheetRow, read_sheet
from imgsom.records import Label, Neuron
from imgsom.store import contents, files, labels, maps, roots
from imgsom.store.database import Store
from imgsom.text import NO_NEURON

MOST_NAMED_ERRORS = 5
NO_FILE = Path("(no file)")  # for a picture that was taught as an image or an array


def import_sheet(store: Store, sheet: str | os.PathLike[str]) -> int:
    rows = read_sheet(absolute(sheet))
    with teaching.labeling(store):
        return Import(store, absolute(sheet)).run(rows)


def list_labels(store: Store) -> list[Label]:
    with store.reading():
        return _labels(store)


def _labels(store: Store) -> list[Label]:
    name_of, trained = labels.names(store), maps.read(store)
    on_neurons = [
        (name, trained.neuron(index), maps.members(store, index).ids[:1].sum())
        for index, name in enumerate(neuron_names(store))
        if name and trained
    ]
    lost = [(name_of[id], None, content) for id, content in neurons.without_neuron(store).items()]
    hashes = contents.hashes_by_id(store, [int(content) for *_, content in (*on_neurons, *lost)])
    return [
        *(Label(name, neuron, hash=hashes.get(id)) for name, neuron, id in (*on_neurons, *lost)),
        *(
            Label(name_of[id], path=as_path(path) if path else NO_FILE, hash=hash)
            for id, hash, path in labels.list_pictures(store)
        ),
        *(Label(name, color=to_hex(rgb)) for rgb, name in labels.of_colors(store).items()),
    ]


@dataclass
class Import:
    """A sheet's rows, all checked before any is applied."""

    store: Store
    sheet: Path
    on_neurons: dict[int, str] = field(default_factory=dict)
    on_pictures: dict[int, str] = field(default_factory=dict)
    on_colors: dict[RGB, str] = field(default_factory=dict)
    homeless: list[tuple[int | None, str]] = field(default_factory=list)
    paths: dict[int, Path] = field(default_factory=dict)

    def run(self, rows: Sequence[SheetRow]) -> int:
        by_hash = contents.ids_by_hash(self.store, {row.hash for row in rows})
        known = (as_path(root.path) for root in roots.read(self.store))
        bases = list(dict.fromkeys([self.sheet.parent, Path.cwd(), *known]))
        problems = []
        for row in rows:
            try:
                self._check(row, by_hash.get(row.hash), bases)
            except ImgsomError as error:
                problems.append(f"line {row.line}: {str(error).rstrip('.')}")
        if problems:
            more = len(problems) - MOST_NAMED_ERRORS
            listed = "; ".join(problems[:MOST_NAMED_ERRORS] + [f"and {more} more"] * (more > 0))
            raise LabelError(f"{self.sheet}, {listed}. Nothing was changed. Mend the sheet.")
        self._apply()
        return len(rows)

    def _check(self, row: SheetRow, content: int | None, bases: list[Path]) -> None:
        name = names.clean(row.label)
        if row.path:
            if row.hash and not content and os.path.isfile(row.path):  # taught from outside
                content = teaching.keep(self.store, teaching.example(self.store, Path(row.path)))
            content, path = (content, Path(row.path)) if content else self._find(row.path, bases)
            _claim(self.on_pictures, content, name, row.path)
            self.paths[content] = path
        elif row.color:
            _claim(self.on_colors, parse_color(row.color), name, row.color)
        elif row.neuron == NO_NEURON:
            self.homeless.append((content, name))
        elif content:
            self._follow(content, name)
        elif row.neuron and not row.hash:
            _claim(
                self.on_neurons,
                mapping.current(self.store)[1].index(Neuron.parse(row.neuron)),
                name,
                row.neuron,
            )
        elif row.hash:
            raise LabelError(f"the picture that {name!r} was given for is not in this index")
        else:
            raise LabelError(f"{name!r} has no path, neuron or color")

    def _follow(self, content: int, name: str) -> None:
        """The map may have been trained since the list was made: its pictures say where to go."""
        neuron = int(maps.placements_of(self.store, np.array([content]))["neuron"][0])
        if self.on_neurons.setdefault(neuron, name) != name:
            self.homeless.append((content, name))

    def _find(self, cell: str, bases: list[Path]) -> tuple[int, Path]:
        """A relative path may start from the sheet, the current folder or an indexed one."""
        forms = (unicodedata.normalize(form, cell.replace("\\", "/")) for form in ("NFC", "NFD"))
        for spelling in dict.fromkeys([cell, *forms]) if "\0" not in cell else ():
            candidates = dict.fromkeys(base / os.path.expanduser(spelling) for base in bases)
            found = {
                file.content_id: path
                for path in candidates
                if (file := files.find(self.store, path)) and file.content_id
            }
            if len(found) > 1:
                raise LabelError(f"{cell} fits several pictures, so give its full path")
            if found:
                return found.popitem()
        raise LabelError(f"{cell} is not in the index")

    def _apply(self) -> None:
        store = self.store
        spelled = [*self.on_neurons.values(), *self.on_pictures.values()]
        ids = {name: names.label_id(store, name) for name in dict.fromkeys(spelled)}
        for neuron, name in self.on_neurons.items():
            neurons.name_neuron(store, neuron, ids[name])
        for content, name in self.homeless:
            label = names.label_id(store, name)
            if content and label not in labels.in_use(store):
                labels.add_examples(store, label, np.array([content]), 0)
        if self.on_pictures:
            given = [(id, ids[name], self.paths[id]) for id, name in self.on_pictures.items()]
            label_pictures(store, given, name_free=not self.on_neurons)
        for rgb, name in self.on_colors.items():
            colors.teach(store, rgb, name)


def _claim(given: dict, target: object, name: str, shown: str) -> None:
    if names.key(given.setdefault(target, name)) != names.key(name):
        raise LabelError(f"{shown} is {name!r} here, but it or a copy is {given[target]!r} above")
