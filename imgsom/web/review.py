"""The search for copies that the page reviews. It can take minutes, so it runs beside requests."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import NamedTuple

from imgsom.duplicates.records import CopyGroup, MovePlan, MoveReport, PictureFile
from imgsom.library import Library
from imgsom.records import Progress
from imgsom.web.indexer import STARTING, Stage
from imgsom.web.protocol import OutdatedError, PathText

_PATIENCE_SECONDS = 0.4


class Scope(NamedTuple):
    within: PathText | None = None
    series: bool = False


class Findings(NamedTuple):
    groups: list[CopyGroup] | None
    """The latest that there are for the scope."""
    stage: Stage | None
    """Of the search that will replace them, if the index has changed."""
    holds: bool
    """Whether they show every decision and move, so that a plan can be made of them."""


class _Search:
    """With a `base`, it only works over the groups of that on which a decision has changed."""

    def __init__(self, library: Library, scope: Scope, base: "_Search | None" = None) -> None:
        self.scope, self.stage, self.is_discarded = scope, STARTING, False
        # Our own changes are left out: the search itself stores its verdicts.
        self.changes: int = base.changes if base else library.changes().others
        self.decisions = set(library.decisions())
        self.places: dict[int, int] = base.places if base else {}  # by file, so no group jumps
        self.groups: Future[list[CopyGroup]] = Future()
        self._library = library
        threading.Thread(target=self._run, args=[base], daemon=True).start()

    def _run(self, base: "_Search | None") -> None:
        try:
            self.groups.set_result(self._regrouped(base) if base else self._all())
        except Exception as error:  # It is raised again in the request that asks for the groups.
            self.groups.set_exception(error)

    def _find(self, among: set[int] | None = None) -> list[CopyGroup]:
        within, series = self.scope
        return self._library.duplicates(within, None, series, self._advance, among=among)

    def _all(self) -> list[CopyGroup]:
        groups = self._find()
        self.places = {id: place for place, group in enumerate(groups) for id in _ids(group)}
        return groups

    def _regrouped(self, base: "_Search") -> list[CopyGroup]:
        rest = base.groups.result()
        paths = {path for decision in self.decisions ^ base.decisions for path in decision.paths}
        ids = {twin.id for path in paths for twin in self._library.identical(path)}
        listed = (file for group in rest for file in _files(group))
        ids |= {file.id for file in listed if not paths.isdisjoint(file.path.parents)}
        while touched := [group for group in rest if not ids.isdisjoint(_ids(group))]:
            rest = [group for group in rest if ids.isdisjoint(_ids(group))]
            ids.update(*map(_ids, touched))  # a keeper can be a shot in a series too
        groups = rest + self._find(ids)
        return sorted(groups, key=lambda group: self.places.get(group.keep.id, -1))

    def _advance(self, name: str, done: int, total: int | None) -> None:
        if self.is_discarded:
            raise CancelledError
        self.stage = name, done, total


class Review:
    """All clients share one search, which starts over whenever its groups may be out of date."""

    def __init__(self, library: Library) -> None:
        self.moving: Stage | None = None
        self.last_move: MoveReport | None = None
        self._library = library
        self._running: dict[Scope, _Search] = {}
        self._finished: dict[Scope, _Search] = {}
        self._plan: tuple[str, MovePlan, _Search] | None = None
        self._on_disk: object = None
        self._is_closed = False
        self._lock = threading.Lock()

    def findings(self, scope: Scope, on_disk: object) -> Findings:
        """`on_disk` is another whenever files have been moved, or a drive has come or gone."""
        if on_disk != self._on_disk:
            self._on_disk = on_disk
            self.discard()
        if search := self._search_for(scope):
            wait([search.groups], _PATIENCE_SECONDS)
        search, last = self._search_for(scope), self._finished.get(scope)
        groups, holds = (last.groups.result(), self._holds(last)) if last else (None, False)
        return Findings(groups, search.stage if search else None, holds)

    def discard(self) -> None:
        with self._lock:
            for search in (*self._running.values(), *self._finished.values()):
                search.is_discarded = True

    def close(self) -> None:
        """A move stops after the few files in hand. They are in the journal like any others."""
        self._is_closed = True
        self.discard()

    def plan(
        self, scope: Scope, make: Callable[[list[CopyGroup]], MovePlan]
    ) -> tuple[str, MovePlan]:
        """The plan, and the key by which that very plan is carried out."""
        last = self._finished.get(scope)
        if last is None or not self._holds(last):
            raise OutdatedError("The groups are being checked again. Try again when they are.")
        key, plan = secrets.token_hex(8), make(last.groups.result())
        self._plan = key, plan, last
        return key, plan

    def move(self, key: str) -> MoveReport:
        with self._lock:
            if not self._plan or self._plan[0] != key or not self._holds(self._plan[2]):
                raise OutdatedError("That plan is out of date, so nothing was moved. See it anew.")
            (_, plan, _), self._plan = self._plan, None
        self.last_move = self._moved(lambda progress: self._library.move_copies(plan, progress))
        return self.last_move

    def undo_move(self, only_last: bool) -> MoveReport:
        if only_last and self.last_move is None:
            raise OutdatedError("That move was undone already.")
        only, self.last_move = self.last_move if only_last else None, None
        return self._moved(lambda progress: self._library.undo_move(progress, only))

    def _moved(self, move: Callable[[Progress], MoveReport]) -> MoveReport:
        def advance(name: str, done: int, total: int | None) -> None:
            if self._is_closed:
                raise OutdatedError("imgsom was stopped. What it had moved can be put back.")
            self.moving = name, done, total

        try:
            return move(advance)
        finally:
            self.moving = None
            self.discard()

    def _holds(self, search: _Search) -> bool:
        """New pictures leave its groups true, but a new decision may not."""
        return not search.is_discarded and search.decisions == set(self._library.decisions())

    def _search_for(self, scope: Scope) -> _Search | None:
        """The one that is under way, or None if the last is up to date."""
        with self._lock:
            search, last = self._running.pop(scope, None), self._finished.get(scope)
            base = last if last and not last.is_discarded else None
            if search and not search.is_discarded:
                if search.groups.done():
                    search.groups.result()
                    base = self._finished[scope] = search
                elif base and not self._holds(search):
                    search.is_discarded = True  # a decision does not wait for a long search
                else:
                    return self._running.setdefault(scope, search)
            if base and self._holds(base):
                if base.changes == self._library.changes().others:
                    return None
                base = None
            return self._running.setdefault(scope, _Search(self._library, scope, base))


def _files(group: CopyGroup) -> tuple[PictureFile, ...]:
    return group.keep, *group.copies, *group.unchecked


def _ids(group: CopyGroup) -> list[int]:
    return [file.id for file in _files(group)]
