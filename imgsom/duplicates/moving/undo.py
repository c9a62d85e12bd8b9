"""Putting back what was set aside. A file that cannot return now waits for the next undo."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from imgsom.duplicates.moving.relocate import (
    drop_twin,
    explain,
    folder_inode,
    make_folder,
    relocate,
    unfinished,
)
from imgsom.duplicates.moving.setting_aside import BATCH, taking_turn
from imgsom.duplicates.records import MoveReport
from imgsom.errors import PictureError
from imgsom.identity import as_path, hash_file, inode_of, is_online, stamp_of
from imgsom.owners import unlist_as_set_aside
from imgsom.records import Progress, Skipped
from imgsom.store import contents, files, journal, roots
from imgsom.store.database import Store
from imgsom.store.journal import Journaled
from imgsom.system import batches


def undo_move(
    store: Store, progress: Progress | None = None, only: MoveReport | None = None
) -> MoveReport:
    with taking_turn(store):
        rows = journal.read(store, journal.MOVED)
        if only is not None:
            targets = {target for _, target in only.moved}
            rows = [row for row in rows if row.target in targets]
        together = defaultdict(list)  # a picture and its companions
        for row in rows:
            name = row.source.name.lstrip("._").partition(".")[0]
            together[row.batch, row.source.parent, name].append(row)
        undo, units = _Undo(store, rows), list(together.values())
        for number, batch in enumerate(batches(units, BATCH)):
            if progress:
                progress("Putting back", number * BATCH, len(units))
            _record(store, [row for unit in batch for row in undo.put_back(unit)])
        _remove_old_markers(store)
    return undo.report


class _Undo:
    def __init__(self, store: Store, rows: Sequence[Journaled]) -> None:
        self.report = MoveReport([], [])
        self._store, self._roots = store, roots.by_prefix(store)
        self._offline = cache(self._offline_folder)
        # Looked at before any file leaves, since an empty folder may be a mount point.
        self._in_use = set(filter(is_online, {row.target.parent for row in rows}))

    def put_back(self, unit: list[Journaled]) -> list[Journaled]:
        """Return the rows that the journal is done with."""
        aside = [row for row in unit if os.path.lexists(row.target)]
        done = [row for row in unit if row not in aside and self._is_settled(row)]
        if obstacle := next(filter(None, map(self._obstacle, aside)), None):
            self.report.skipped.extend(Skipped(row.target, obstacle) for row in aside)
            return done
        for row in aside:
            try:
                make_folder(row.source.parent, like=row.target.parent)
                unfinished(row.source).unlink(missing_ok=True)
                if not drop_twin(row.source, row.target, row.hash):
                    relocate(row.target, row.source)
            except (OSError, PictureError) as error:
                self.report.skipped.append(Skipped(row.target, explain(error)))
            else:
                self.report.moved.append((row.target, row.source))
                done.append(row)
        return done

    def _is_settled(self, row: Journaled) -> bool:
        """For a file that is not where it was put: whether it is home, or certainly deleted."""
        if _has_hash(row.source, row.hash):
            return True
        is_deleted = row.target.parent in self._in_use and (
            row.target_folder in (None, folder_inode(row.target))
        )
        why = "is gone" if is_deleted else "is offline or gone; the next --undo looks again"
        offline = None if is_deleted else self._offline(row.source.parent, row.source_folder)
        self.report.skipped.append(Skipped(row.source, offline or f"{row.target} {why}"))
        return is_deleted

    def _obstacle(self, row: Journaled) -> str | None:
        if offline := self._offline(row.source.parent, row.source_folder):
            return offline
        if os.path.lexists(row.source) and not _has_hash(row.source, row.hash):
            return f"{row.source} is in the way"
        return None

    def _offline_folder(self, home: Path, inode: int | None) -> str | None:
        """An unplugged drive leaves its folder missing or empty. But so may the move itself."""
        around = [as_path(root.path) for root in roots.enclosing(self._roots, bytes(home / "_"))]
        if missing := next((root for root in around if not os.path.isdir(root)), None):
            return f"{missing} is offline. If it has moved, index it in its new place first"
        folder = next(one for one in (home, *home.parents) if os.path.isdir(one))
        if is_online(folder):
            return None
        is_same = folder == home and inode == folder_inode(home / "_")
        may_be_mount_point = (folder in around or not around) and not os.path.ismount(folder)
        if files.has_any(self._store, folder) or (may_be_mount_point and not is_same):
            return f"{folder} is empty, as if offline. If it is not, put any file in it first"
        return None


def _has_hash(path: Path, hash: str) -> bool:
    with suppress(PictureError):
        return hash_file(path) == hash
    return False


def _record(store: Store, rows: Sequence[Journaled]) -> None:
    """Take files out of the journal, and those that are home into the index if it knows them."""
    unlist_as_set_aside(row.target for row in rows)
    home = []
    for row in rows:
        with suppress(OSError):
            status = os.stat(row.source)
            if _has_hash(row.source, row.hash):
                home.append((row, status))
    with store.writing():
        ids = contents.ids_by_hash(store, [row.hash for row in rows])
        known = [
            files.File(bytes(row.source), stamp_of(status), inode_of(status), ids[row.hash])
            for row, status in home
            if row.hash in ids
        ]
        files.record(store, known)
        journal.drop(store, rows)


def _remove_old_markers(store: Store) -> None:
    """Let `index` see a target of version 0.1 again, once all that was put there has left."""
    waiting = [row.target for row in journal.read(store, journal.MOVED)]
    for row in journal.read(store, journal.MARKER):
        if not any(path.is_relative_to(row.target.parent) for path in waiting):
            with suppress(OSError):
                row.target.unlink()
                journal.drop(store, [row])
