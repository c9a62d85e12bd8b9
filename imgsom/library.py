"""The public object: a method for each command, which hands the work to the part that does it."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack, overload

from imgsom import mapping
from imgsom.color import RGB
from imgsom.duplicates.deciding import decisions
from imgsom.duplicates.records import CopyGroup, Decision, MovePlan, MoveReport, parse_also
from imgsom.errors import UsageError
from imgsom.identity import resolved
from imgsom.names import colors, teaching
from imgsom.names.folders import name_by_folders
from imgsom.queries import listing, matches, overview, questions, selection, vectors
from imgsom.queries.selection import Filters, FiltersInFolder
from imgsom.queries.similar import Likeness, similar
from imgsom.records import (
    Answer,
    Cell,
    Changes,
    Features,
    FolderNames,
    ForgetReport,
    IndexReport,
    Info,
    Label,
    Match,
    Neuron,
    Palette,
    Progress,
    Question,
    SidecarReport,
    Training,
    Vectors,
    quiet,
)
from imgsom.render.gallery import Gallery, Similar
from imgsom.store import files, journal, labels, pictures
from imgsom.store.database import Store

if TYPE_CHECKING:
    from imgsom.images.decode import Source
    from imgsom.palettes.quantize import PaperSettings

AnyPath = str | os.PathLike[str]


# The imports inside methods keep Pillow, numba and faiss out of the queries that do not need them.
class Library:
    """An index of pictures in one SQLite file, with a method for each command.

    The file is opened on first use; only `index` and `whatis` of a color create it. Methods raise
    `ImgsomError` for what a user can mend, and may be called from several threads.

    Queries take the filters `within`, `label`, `neuron`, `after`, `before`, `name` and `camera`.
    """

    def __init__(self, path: AnyPath | None = None) -> None:
        """`path` defaults to `$IMGSOM_DB`, or else imgsom.db in the current folder."""
        self.path = resolved(path or os.environ.get("IMGSOM_DB") or "imgsom.db")
        self._store = Store(self.path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    # Keeping up

    def index(
        self,
        *folders: AnyPath,
        exclude: Sequence[str] = (),
        workers: int | None = None,
        model: AnyPath | None = None,
        model_size: int | None = None,
        model_mean: Sequence[float] | None = None,
        model_std: Sequence[float] | None = None,
        exact: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
        ask_for_model: Callable[[int], str | None] | None = None,
    ) -> IndexReport:
        """Describe what is new or changed in `folders`, or without any in all known folders.

        `exclude` (glob patterns) and `model` ("siglip", "mobilenet", an ONNX file or "none") are
        remembered. `exact` is the most pictures that SigLIP sees in this run; the rest are
        estimated. `scheduler` is the address of a Dask cluster to do the decoding. For a new
        library with no `model`, `ask_for_model` gets the number of pictures and may name one.
        """
        from imgsom.indexing import run
        from imgsom.indexing.cluster import cluster_workers
        from imgsom.indexing.workers import local_workers

        _check_count("The number of workers", workers)
        _check_count("The number of exact pictures", exact, least=0)
        if not model and (model_size or model_mean or model_std):
            raise UsageError("A model's size, mean and std go with --model.")
        choice = run.ModelChoice(str(model), model_size, model_mean, model_std) if model else None
        request = run.Request(
            [resolved(folder) for folder in folders], _listed(exclude), choice, exact, ask_for_model
        )
        executor = cluster_workers(scheduler) if scheduler else local_workers(workers)
        return run.index(self._store, request, executor, progress or quiet)

    def train(
        self,
        size: tuple[int, int] | None = None,
        features: str | None = None,
        rule: str | None = None,
        seed: int | None = None,
        *,
        progress: Progress | None = None,
    ) -> Training:
        """Train the map again, and carry the names over. Options not given stay as they were."""
        from imgsom.indexing import upkeep

        options = mapping.Options(size, features, rule, seed)
        return upkeep.train(self._store, options, progress or quiet)

    def forget(
        self, *paths: AnyPath, missing: bool = False, progress: Progress | None = None
    ) -> ForgetReport:
        """Drop files or folders from the index; with `missing`, only those that are gone."""
        from imgsom.indexing import upkeep

        return upkeep.forget(self._store, self._spelled(paths), missing, progress or quiet)

    def info(self) -> Info:
        return overview.info(self._store)

    def changes(self) -> Changes:
        """While this stays equal, so do all answers. It is cheap, and needs no index."""
        return self._store.changes()

    def reads_words(self) -> bool:
        """Whether `search` takes words now. Unlike `info`, this counts nothing."""
        return overview.reads_words(self._store)

    def cameras(self) -> list[str]:
        return pictures.cameras(self._store)

    # Finding

    def similar(
        self,
        image: "Source | Sequence[Source]",
        k: int = 10,
        *,
        by: str | None = None,
        same_neuron: bool = False,
        unlike: "Source | Sequence[Source]" = (),
        text: str | None = None,
        color: str | Sequence[str] = (),
        flaw: str | Sequence[str] = (),
        **filters: Unpack[Filters],
    ) -> Similar:
        """The `k` nearest pictures to a path, a file's bytes, a PIL image or an array.

        A list of those asks for pictures like all of them together. `by` is look, layout, color,
        subject, blend or generation5; the default is blend with a model and look without.
        `text` steers toward what some words say. `color` and `flaw` leave only those that have it.
        """
        _check_count("k", k)
        wanted = Likeness(
            _listed(image), _listed(unlike), by, same_neuron, text, _listed(color), _listed(flaw)
        )
        return similar(self._store, wanted, selection.parse(self._store, filters), k)

    def search(
        self,
        text: str | None = None,
        *,
        not_text: str | Sequence[str] = (),
        color: str | Sequence[str] = (),
        not_color: str | Sequence[str] = (),
        outliers: bool = False,
        flaw: str | Sequence[str] = (),
        diverse: bool = False,
        suspect: bool = False,
        k: int | None = None,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> Gallery:
        """The pictures that pass every filter.

        Words, colors (such as "teal:60%") and `outliers` rank them, and `k` is then 20 by default.
        A label or a neuron lists the most typical first. `zoom` is as in `map`.
        `flaw` (blurred, dark, bright or blank) lists the pictures that have it, the worst first.
        `suspect` lists the named pictures that look like another name, the worst first.
        `diverse` picks `k` that cover the rest, with no copies and none flawed.
        """
        _check_count("k", k)
        _check_count("The offset", offset, least=0)
        ranking = listing.Ranking(
            _listed(color),
            _listed(not_color),
            outliers,
            text,
            _listed(not_text),
            _listed(flaw),
            suspect,
        )
        choose = listing.diverse if diverse else listing.search
        return choose(self._store, ranking, selection.parse(self._store, filters), k, offset)

    def picture(self, id: int) -> Match:
        """The indexed file that has this `Match.id`."""
        return matches.with_id(self._store, id)

    def pictures(self, ids: Iterable[int]) -> list[Match]:
        """Those of these ids that are still in the index, in no set order."""
        return matches.with_ids(self._store, ids)

    def identical(self, image: AnyPath | bytes) -> list[Match]:
        """The indexed files with these very bytes, or with those that a path was indexed with."""
        return matches.identical(self._store, image)

    def locate(self, ids: Sequence[int], depth: int = 1) -> list[Neuron]:
        """The neuron that has most of these `Match.id`s, then that of each inner map."""
        return overview.locate(self._store, ids, depth)

    def map(self, *, typical: int = 4, zoom: Sequence[tuple[int, int]] = ()) -> list[Cell]:
        """Every neuron, row by row, with its most typical pictures.

        `zoom=[(2, 5)]` gives a 7×7 map of neuron 2,5 alone, and further neurons go deeper.
        """
        _check_count("The number of typical pictures", typical, least=0)
        return overview.cells(self._store, typical, zoom)

    # Describing

    def palette(
        self,
        image: "Source | None" = None,
        *,
        size: int | tuple[int, int] | None = None,
        rule: str = "mfd",
        seed: int = 0,
        paper: "PaperSettings | None" = None,
        **filters: Unpack[Filters],
    ) -> Palette:
        """A picture's colors (4×4 by default, and with no index), or the collection's (25×25).

        `size` is a number of colors, or the rows and columns of their map.
        With `paper`, the plain rule runs at those settings, and nothing refines its result.
        """
        from imgsom.queries import describing

        return describing.palette(self._store, image, filters, size, rule, seed, paper)

    def features(self, image: "Source") -> Features:
        """A picture's 296 Generation5 numbers. This needs no index."""
        from imgsom.queries import describing

        return describing.generation5(image)

    def vectors(self, by: str | None = None, **filters: Unpack[Filters]) -> Vectors:
        """The `paths`, `vectors` and `labels` of the indexed pictures. `by` is as in `similar`."""
        return vectors.vectors(self._store, by, selection.parse(self._store, filters))

    # Naming

    @overload
    def whatis(self, thing: "Source | RGB", teach: str | None = None) -> Answer: ...
    @overload
    def whatis(self, thing: "list[Source]", teach: str | None = None) -> list[Answer]: ...
    def whatis(
        self, thing: "Source | RGB | list[Source]", teach: str | None = None
    ) -> Answer | list[Answer]:
        """Name a picture, each of a list, or a color given as (r, g, b) or as text.

        `teach` gives that name first, as `label_picture` does.
        """
        if rgb := colors.as_color(thing):
            return teaching.whatis_color(self._store, rgb, teach)
        answers = teaching.whatis(self._store, _listed(thing), teach)
        return answers if isinstance(thing, list | tuple) else answers[0]

    def label(self, neuron: tuple[int, int], name: str | None, seen: Iterable[int] = ()) -> None:
        """Name the pictures that are on a neuron now, or with None take that name away.

        `seen` is the ids of pictures that were shown for it. If training has moved them since,
        nothing is named.
        """
        teaching.name_neuron(self._store, neuron, name, seen)
        teaching.mention_model(self._store)

    def label_picture(self, image: "Source | Sequence[Source]", name: str) -> None:
        """Add a name to a picture or to several. This also confirms a guess."""
        teaching.name_pictures(self._store, _listed(image), name)
        teaching.mention_model(self._store)

    def unlabel(self, image: "Source | Sequence[Source]", name: str | None = None) -> None:
        """Take a name off for good, be it a fact or a guess; without one, all that were given."""
        teaching.unlabel(self._store, _listed(image), name)

    def withdraw_label(self, image: "Source | Sequence[Source]", name: str) -> None:
        """Forget that a name was given or taken off, so that it is a matter of guessing again."""
        teaching.withdraw(self._store, _listed(image), name)

    def label_from_folders(self, folder: AnyPath) -> FolderNames:
        """Name each indexed picture in `folder` by the subfolder that it lies in."""
        report = name_by_folders(self._store, files.spelling(self._store, folder))
        teaching.mention_model(self._store)
        return report

    def write_xmp(
        self, guesses: bool = False, *, dry_run: bool = False, progress: Progress | None = None
    ) -> SidecarReport:
        """Add facts, and with `guesses` sure guesses, to the pictures' sidecars as keywords."""
        from imgsom.names.keywords import write_sidecars

        return write_sidecars(self._store, guesses, dry_run, progress or quiet)

    def labels(self) -> list[Label]:
        """Every name, once for each neuron, picture and color that has it."""
        from imgsom.names.exchange import list_labels

        return list_labels(self._store)

    def names(self) -> list[str]:
        return sorted(labels.names(self._store).values(), key=str.casefold)

    def import_labels(self, sheet: AnyPath, *, progress: Progress | None = None) -> int:
        """Check a CSV file whole, then apply it, and return how many rows were applied."""
        from imgsom.names.exchange import import_sheet

        return import_sheet(self._store, sheet, progress or quiet)

    def rename_label(self, old: str, new: str) -> None:
        teaching.rename(self._store, old, new)

    def remove_label(self, name: str) -> None:
        """Take a name off every neuron, picture and color."""
        teaching.remove(self._store, name)

    def questions(self) -> list[Neuron]:
        """The neurons that have pictures, the most useful to name first."""
        order = questions.asking_order(self._store)
        teaching.mention_model(self._store)
        return order

    def question(self, neuron: tuple[int, int]) -> Question:
        """What to show someone who is to name a neuron."""
        return questions.question(self._store, neuron)

    def color_map(self) -> list[tuple[RGB, str | None]]:
        """The nodes of the one-dimensional color map, in order, with their names."""
        return [(node.rgb, node.name) for node in colors.nodes(self._store)]

    # Copies

    def duplicates(
        self,
        within: AnyPath | None = None,
        against: AnyPath | None = None,
        series: bool = False,
        progress: Progress | None = None,
        also: str | Sequence[str] = (),
        among: Iterable[int] | None = None,
        **filters: Unpack[FiltersInFolder],
    ) -> list[CopyGroup]:
        """Groups of copies, each with its keeper. With `against`, the keepers are all in there.

        `among` looks only at the files with these ids and their identical twins, which is quick.
        """
        from imgsom.duplicates.find import find_copies

        chosen = selection.parse(self._store, {**filters, "within": within})
        chosen = chosen if among is None else replace(chosen, among=frozenset(among))
        archive = None if against is None else files.spelling(self._store, against)
        return find_copies(self._store, chosen, archive, series, progress, parse_also(also))

    def not_copies(self, first: AnyPath, second: AnyPath) -> None:
        """Never report these two pictures as copies again."""
        decisions.mark_not_copies(self._store, *self._spelled([first, second]))

    def keep(self, file: AnyPath) -> None:
        """From now on, make this file the keeper of its group, and never move it."""
        decisions.keep(self._store, *self._spelled([file]))

    def prefer(self, folder: AnyPath) -> None:
        """From now on, choose the keeper in this folder where a group has a file there."""
        decisions.prefer(self._store, *self._spelled([folder]))

    def decisions(self) -> list[Decision]:
        """All that `keep`, `prefer` and `not_copies` have remembered."""
        return decisions.list_decisions(self._store)

    def take_back(self, which: Decision | AnyPath) -> list[Decision]:
        """Drop one decision, or all that name a file or folder, and return them."""
        named = which if isinstance(which, Decision) else files.spelling(self._store, which)
        return decisions.take_back(self._store, named)

    def plan_move(
        self,
        groups: Iterable[CopyGroup],
        folder: AnyPath,
        also: str | Sequence[str] = (),
        include: Iterable[AnyPath] = (),
        exclude: Iterable[AnyPath] = (),
    ) -> MovePlan:
        """Where each spare copy would go in `folder`, and which stay. This moves nothing.

        `also` adds "edits" or "series". `include` and `exclude` add and leave out single copies.
        """
        from imgsom.duplicates.moving import plan_move

        chosen = set(self._spelled(include)), set(self._spelled(exclude))
        return plan_move(self._store, groups, resolved(folder), parse_also(also), *chosen)

    def move_copies(self, plan: MovePlan, progress: Progress | None = None) -> MoveReport:
        from imgsom.duplicates.moving import move_copies

        return move_copies(self._store, plan, progress)

    def set_aside(self) -> list[tuple[Path, Path]]:
        """From where to where each file was moved that has not been put back, newest first."""
        return [row[:2] for row in journal.read(self._store, journal.MOVED)]

    def undo_move(
        self, progress: Progress | None = None, only: MoveReport | None = None
    ) -> MoveReport:
        """Put back all that was set aside, or `only` what one `move_copies` reported."""
        from imgsom.duplicates.moving import undo_move

        return undo_move(self._store, progress, only)

    def _spelled(self, paths: Iterable[AnyPath]) -> list[Path]:
        return [files.spelling(self._store, path) for path in paths]


def _listed(given: object) -> list:
    return list(given) if isinstance(given, list | tuple) else [given]


def _check_count(name: str, value: int | None, least: int = 1) -> None:
    if value is not None and not least <= value < 2**31:
        raise UsageError(f"{name} is a whole number from {least} up, not {value}.")
