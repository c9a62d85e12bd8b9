"""Carrying out a plan. Each move is journaled before it is made, so a kill loses track of none."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from imgsom.duplicates.deciding.decisions import Wishes
from imgsom.duplicates.deciding.surroundings import Surroundings
from imgsom.duplicates.moving.relocate import (
    drop_twin,
    explain,
    folder_inode,
    make_folder,
    relocate,
    unfinished,
)
from imgsom.duplicates.records import Move, MovePlan, MoveReport, PictureFile
from imgsom.errors import DatabaseError, ImgsomError, PictureError
from imgsom.identity import hash_file
from imgsom.owners import list_as_set_aside
from imgsom.records import Progress, Skipped
from imgsom.store import files, journal, roots
from imgsom.store.database import Store
from imgsom.store.journal import Journaled
from imgsom.system import batches

BATCH = 200  # pictures between two updates of the index


class _Stays(Exception):
    """Why a copy is not moved after all."""


def move_copies(store: Store, plan: MovePlan, progress: Progress | None = None) -> MoveReport:
    """A copy stays if it, its keeper or its surroundings are no longer as they were planned."""
    report = MoveReport([], [])
    with taking_turn(store):
        if plan.moves:
            _check_writable(plan.folder)
        mover = _Mover(store, plan.folder)
        for number, batch in enumerate(batches(plan.moves, BATCH)):
            ready = []
            for done, move in enumerate(batch, number * BATCH):
                if progress:
                    progress("Moving", done, len(plan.moves))
                with _skipping(move, report):
                    ready.append((move, mover.prepare(move)))
            rows = journal.begin(store, [row for _, planned in ready for row in planned])
            try:
                for move, planned in ready:
                    with _skipping(move, report):
                        mover.carry_out(move, planned)
                        report.moved.extend(row[:2] for row in planned)
            finally:
                settle(store, rows)
    return report


@contextmanager
def taking_turn(store: Store) -> Iterator[None]:
    """Be the only program to move this index's files, and first tidy up after a killed one."""
    journal.read(store, journal.PLANNED)  # a missing index is reported before a lock is made for it
    lock = FileLock(f"{store.path}.move-lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise DatabaseError(
            f"Another program is moving the files of {store.path}. Try again when it has finished."
        ) from None
    except OSError as error:
        raise DatabaseError(
            f"Cannot write beside {store.path}, so moves cannot be recorded. Check permissions."
        ) from error
    try:
        settle(store, journal.read(store, journal.PLANNED))
        yield
    finally:
        lock.release()


def settle(store: Store, planned: Sequence[Journaled]) -> None:
    """Bring the journal and the index in line with where these planned moves left their files."""
    moved, unmoved = [], []
    for row in planned:
        with suppress(OSError):
            unfinished(row.target).unlink(missing_ok=True)
        if os.path.lexists(row.source):
            drop_twin(row.source, row.target, row.hash)
            unmoved.append(row)
        elif os.path.lexists(row.target):
            moved.append(row)
    indexed = roots.by_prefix(store)
    list_as_set_aside(r.target for r in moved if any(roots.enclosing(indexed, bytes(r.target))))
    with store.writing():
        journal.drop(store, unmoved)
        journal.mark_moved(store, moved)
        gone = files.at(store, (bytes(row.source) for row in moved))
        files.remove(store, [file.id for file in gone.values()])


class _Mover:
    def __init__(self, store: Store, folder: Path) -> None:
        self._wishes, self._surroundings = Wishes(store), Surroundings(store)
        self._folder = folder
        self._check_keeper = lru_cache(maxsize=1)(lambda file: _check_unchanged(file, "its keeper"))

    def prepare(self, move: Move) -> list[Journaled]:
        """Targets are checked before the journal names them, since it may tidy them away."""
        copy, ties = move.copy, self._surroundings.ties(move.copy.path)
        if self._wishes.keeps(copy) or self._wishes.sets_apart(copy):
            raise _Stays("you have since decided to keep it")
        newcomers = (f"the companion {p.name}" for p in ties.dependents if p not in copy.companions)
        uses = (tie for tie in ties.loose if tie not in copy.holds)
        if tie := next(iter([*ties.firm, *newcomers, *uses]), None):
            raise _Stays(f"it now has {tie}")
        rows = []
        for source, target in ((copy.path, move.target), *move.companions):
            if os.path.lexists(target):
                raise _Stays(f"{target} is in the way")
            if source.is_symlink():
                raise _Stays(f"its companion {source.name} is a link")
            hash = copy.hash if source == copy.path else hash_file(source)
            make_folder(target.parent, like=source.parent, below=self._folder.parent)
            rows.append(Journaled(source, target, hash, folder_inode(source), folder_inode(target)))
        return rows

    def carry_out(self, move: Move, planned: list[Journaled]) -> None:
        """A picture and its companions all go, or all stay."""
        self._check_keeper(move.keeper)
        _check_unchanged(move.copy, "it")
        if move.copy.path.samefile(move.keeper.path):
            raise _Stays("it and its keeper are one file")
        done: list[Journaled] = []
        try:
            for row in planned:
                relocate(row.source, row.target)
                done.append(row)
        except BaseException:
            for row in done:
                relocate(row.target, row.source)
            raise


def _check_writable(folder: Path) -> None:
    there = next(one for one in (folder, *folder.parents) if os.path.lexists(one))
    if not (os.path.isdir(there) and os.access(there, os.W_OK | os.X_OK)):
        raise ImgsomError(f"Cannot write to {folder}. Choose another folder.")


def _check_unchanged(file: PictureFile, name: str) -> None:
    try:
        if hash_file(file.path) != file.hash:
            raise _Stays(f"{name} has changed since it was indexed")
    except PictureError as error:
        raise _Stays(f"{name} cannot be read: {error.reason}") from error


@contextmanager
def _skipping(move: Move, report: MoveReport) -> Iterator[None]:
    try:
        yield
    except _Stays as why:
        report.skipped.append(Skipped(move.copy.path, str(why)))
    except (OSError, PictureError) as error:
        report.skipped.append(Skipped(move.copy.path, explain(error)))
