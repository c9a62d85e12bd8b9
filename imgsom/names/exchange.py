"""All labels as a list, and a sheet applied as labels: each undoes the other."""

import logging
import os
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from imgsom import mapping
from imgsom.color import RGB, parse_color, to_hex
from imgsom.errors import ImgsomError, LabelError, PictureError
from imgsom.identity import absolute, as_path
from imgsom.names import colors, meanings, neurons, spelling, teaching
from imgsom.names.sheet import SheetRow, read_sheet
from imgsom.records import Label, Neuron, Progress
from imgsom.search.examples import Example
from imgsom.store import contents, files, labels, maps, roots, statements
from imgsom.store.database import Store
from imgsom.store.statements import NAMELESS, Kind
from imgsom.system import batches
from imgsom.text import NO_NEURON, plural

MOST_NAMED_ERRORS = 5
NO_FILE = Path("(no file)")  # for a picture that was taught as an image or an array
CLEARED = "cleared"  # the source of a row for pictures that are to have no neuron's name
_EXAMPLES_A_ROW = 512  # a spreadsheet's cell holds 32,767 characters
_ROWS_AT_ONCE = 10_000
_KINDS = {kind.source: kind for kind in Kind if kind != Kind.LESSON} | {"": Kind.GIVEN}

log = logging.getLogger(__name__)


def list_labels(store: Store) -> list[Label]:
    with store.reading():
        on_neurons, names, facts = (
            [*_on_neurons(store)],
            labels.names(store),
            statements.list_facts(store),
        )
        on_colors = [
            Label(name, color=to_hex(rgb)) for rgb, name in labels.of_colors(store).items()
        ]
    paths = defaultdict(list)
    for ids in batches(sorted({fact.picture for fact in facts}), teaching.FACTS_AT_ONCE):
        for file in files.of_contents(store, ids):
            paths[file.content_id].append(file.path)
    on_pictures: dict[tuple[int, int], Label] = {}
    for id, label, source, hash, last_path in facts:
        if (id, label) not in on_pictures and (id in paths or source != Kind.KEYWORD.source):
            now = last_path if last_path in paths.get(id, [last_path]) else min(paths[id])
            path = as_path(now) if now else NO_FILE
            on_pictures[id, label] = Label(names[label], path=path, hash=hash, source=source)
    return [*on_neurons, *sorted(on_pictures.values(), key=lambda row: str(row.path)), *on_colors]


def _on_neurons(store: Store) -> Iterator[Label]:
    """A row for each neuron that was named. A name's first takes its other examples too."""
    lessons, names, trained = statements.lessons(store), labels.names(store), maps.read(store)
    hashes = contents.hashes_by_id(store, lessons.pictures)
    ids = {name: id for id, name in names.items()}
    taught = neurons.taught(store) if trained else []
    rows: dict[tuple[int, int | None], list[str]]
    rows = {(ids[name], at): [] for at, name in enumerate(taught) if name}
    firsts: dict[int, int | None] = dict(reversed(rows))
    rows |= {(id, None): [] for id in sorted(neurons.without_neuron(store) - firsts.keys())}
    homes = maps.placements_of(store, lessons.pictures)["neuron"].tolist()
    for id, label, at in zip(
        lessons.pictures.tolist(), lessons.labels.tolist(), homes, strict=True
    ):
        row = (label, at) if (label, at) in rows else (label, firsts.get(label))
        rows.setdefault(row, []).append(hashes[id])
    for (label, home), examples in rows.items():
        neuron, typical = None, examples[:1]
        if trained and home is not None:
            neuron, first = trained.neurons[home], maps.members(store, home).ids[:1]
            typical = list(contents.hashes_by_id(store, first).values())
        for some in batches(sorted(examples), _EXAMPLES_A_ROW) if examples else [[]]:
            name, source = ("", CLEARED) if label == NAMELESS else (names[label], None)
            hash = next(iter(typical), None)
            yield Label(name, neuron, hash=hash, source=source, examples=tuple(some))


def import_sheet(store: Store, sheet: str | os.PathLike[str], progress: Progress) -> int:
    """Every row is checked before any is applied. It returns how many were."""
    work, rows = _Import(store, absolute(sheet)), read_sheet(absolute(sheet))
    while len(work.problems) <= MOST_NAMED_ERRORS and (some := list(islice(rows, _ROWS_AT_ONCE))):
        progress("Checking rows", some[0].line, None)
        work.check(some)
    if work.problems:
        more = ["and more"] if work.problems[MOST_NAMED_ERRORS:] else []
        listed = "; ".join(work.problems[:MOST_NAMED_ERRORS] + more)
        raise LabelError(f"{work.sheet}, {listed}. Nothing was changed. Mend the sheet.")
    meanings.learn(store, work.names(), progress)
    work.apply()
    for notice, count in work.notices.items():
        log.info(notice, plural(count, "row"), work.first_lines[notice])
    return work.applied


_EMPTY = "Skipped %s with no label, the first on line %d."
_GONE = "Skipped %s for pictures that are not in this index, the first on line %d."
_EDITED = "Went by the path in %s whose hash is another picture's, the first on line %d."


class _Import:
    def __init__(self, store: Store, sheet: Path) -> None:
        self.sheet, self.applied = sheet, 0
        self.problems: list[str] = []
        self.notices, self.first_lines = Counter[str](), dict[str, int]()
        self._store = store
        known = (as_path(root.path) for root in roots.read(store))
        self._bases = [*map(str, dict.fromkeys([sheet.parent, Path.cwd(), *known]))]
        self._clean, self._key = map(lru_cache(4096), (spelling.clean, spelling.key))
        self._names: dict[str, tuple[int, str]] = {}  # by key: a number, and the first spelling
        self._facts = array("q")  # a picture, a number in `_names` and a kind for each
        self._outside: list[tuple[Example, str, Kind]] = []
        self._on_neurons: dict[int, str] = {}
        self._lessons: list[tuple[list[int], str]] = []
        self._on_colors: dict[RGB, str] = {}

    def check(self, rows: Sequence[SheetRow]) -> None:
        filled = [row for row in rows if row.label or row.source == CLEARED]
        hashes = {hash for row in filled for hash in (row.hash, *row.examples.split())}
        by_hash = contents.ids_by_hash(self._store, hashes)
        places = {row.path: self._places(row.path) for row in filled if row.path}
        indexed = files.at(self._store, (path for paths in places.values() for path in paths))
        for row in rows:
            try:
                if row.source == CLEARED and row.examples and not row.label:
                    self._lessons.append((_known(row.examples.split(), by_hash), ""))
                    self.applied += 1
                elif not row.label:
                    self._note(_EMPTY, row)
                elif row.path:
                    found = {indexed[p].content_id for p in places[row.path] if p in indexed}
                    self._check_picture(row, found - {None}, by_hash.get(row.hash))
                else:
                    self._check_other(row, by_hash)
            except ImgsomError as error:
                self.problems.append(f"line {row.line}: {str(error).rstrip('.')}")
                if len(self.problems) > MOST_NAMED_ERRORS:
                    return

    def names(self) -> set[str]:
        on_pictures = (name for _, name in (*self._names.values(), *self._lessons) if name)
        return {*on_pictures, *self._on_neurons.values()}

    def apply(self) -> None:
        """In one transaction, but for the facts of a sheet that would hold the index too long."""
        store, facts = self._store, np.frombuffer(self._facts, np.int64).reshape(-1, 3)
        facts = facts[np.sort(np.unique(facts @ [2**30, 2**5, 1], return_index=True)[1])]
        facts = facts[np.argsort(facts[:, 0], kind="stable")]  # so that each turn writes few pages
        spelled, touched = [name for _, name in self._names.values()], set[int]()

        def add(some: np.ndarray) -> None:
            numbers, places = np.unique(some[:, 1], return_inverse=True)
            ids = spelling.label_ids(store, (spelled[number] for number in numbers))
            given = np.array(list(ids.values()), int)[places]
            for kind in np.unique(some[:, 2]).tolist():
                chosen = some[:, 2] == kind
                statements.add(store, some[chosen, 0], given[chosen], Kind(kind))
            touched.update(ids.values())

        # The name that is added last leads, so the sheet is written from its end.
        size = teaching.FACTS_AT_ONCE
        store.write_in_turns(lambda some: add(some[::-1]), facts[size:][::-1], size)
        with teaching.changing(store) as changed:
            add(facts[:size])
            for asked, name, kind in reversed(self._outside):
                changed.add(label := spelling.label_id(store, name))
                teaching.state(store, [asked], label, kind)
            for neuron, name in self._on_neurons.items():
                changed |= neurons.teach(store, neuron, spelling.label_id(store, name))
            taught = np.array([id for ids, _ in self._lessons for id in ids], int)
            changed |= touched | statements.drop(store, taught, Kind.LESSON)
            for ids, name in self._lessons:
                label = spelling.label_id(store, name) if name else NAMELESS
                statements.add_lesson(store, np.array(ids, int), label)
                changed.update([label] if ids else [])
            for rgb, name in self._on_colors.items():
                colors.teach(store, rgb, name)

    def _check_picture(self, row: SheetRow, found: set, hashed: int | None) -> None:
        """The path decides where it leads to an indexed picture, since that is what people edit."""
        name, kind = self._clean(row.label), _KINDS.get(row.source.lower())
        if kind is None:
            raise LabelError(f"the source is one of {', '.join(filter(None, _KINDS))}")
        found = found or self._search(row.path)
        if len(found) > 1 and hashed not in found:
            raise LabelError(f"{row.path} fits several pictures, so give its full path")
        if id := hashed if hashed in found or not found else found.pop():
            if hashed not in (id, None):
                self._note(_EDITED, row)
            number, _ = self._names.setdefault(self._key(name), (len(self._names), name))
            self._facts.extend((id, number, kind))
        elif not row.hash:
            raise LabelError(f"{row.path} is not in the index")
        elif outside := self._outside_picture(row):
            self._outside.append((outside, name, kind))
        else:
            return self._note(_GONE, row)
        self.applied += 1
        return None

    def _check_other(self, row: SheetRow, by_hash: dict[str, int]) -> None:
        """A list's lessons go by their pictures, since the map may be another by now."""
        name, hashes = self._clean(row.label), row.examples.split()
        if row.color:
            _claim(self._on_colors, parse_color(row.color), name, row.color)
        elif row.hash and by_hash.keys().isdisjoint([row.hash, *hashes]):
            return self._note(_GONE, row)
        elif row.neuron == NO_NEURON or (row.hash and hashes):
            self._lessons.append((_known(hashes or [row.hash], by_hash), name))
        elif row.hash:
            (neuron,) = maps.placements_of(self._store, np.array([by_hash[row.hash]]))["neuron"]
            if self._on_neurons.setdefault(int(neuron), name) != name:
                self._lessons.append(([by_hash[row.hash]], name))
        elif row.neuron:
            neuron = mapping.current(self._store)[1].index(Neuron.parse(row.neuron))
            _claim(self._on_neurons, neuron, name, row.neuron)
        else:
            raise LabelError(f"{name!r} has no path, neuron or color")
        self.applied += 1
        return None

    def _places(self, cell: str) -> list[bytes]:
        """A relative path may start from the sheet, the current folder or an indexed one."""
        spellings = [cell]
        if "\\" in cell or not cell.isascii():
            spellings += (unicodedata.normalize(f, cell.replace("\\", "/")) for f in ("NFC", "NFD"))
        return [
            os.fsencode(os.path.normpath(os.path.join(base, path)))
            for path in map(os.path.expanduser, dict.fromkeys(spellings))
            for base in ([""] if os.path.isabs(path) else self._bases)
        ]

    def _search(self, cell: str) -> set[int]:
        """The slow way, for a path that the index spells otherwise, as through a link."""
        there = (os.fsdecode(path) for path in self._places(cell) if os.path.lexists(path))
        found = (files.find(self._store, path) for path in there)
        return {file.content_id for file in found if file and file.content_id}

    def _outside_picture(self, row: SheetRow) -> Example | None:
        try:
            return teaching.example(self._store, row.path)
        except PictureError:
            return None

    def _note(self, notice: str, row: SheetRow) -> None:
        self.notices[notice] += 1
        self.first_lines.setdefault(notice, row.line)


def _known(hashes: list[str], by_hash: dict[str, int]) -> list[int]:
    return [by_hash[hash] for hash in hashes if hash in by_hash]


def _claim(given: dict, target: object, name: str, shown: str) -> None:
    if spelling.key(given.setdefault(target, name)) != spelling.key(name):
        raise LabelError(f"{shown} is {name!r} here, but {given[target]!r} above")
