"""Setting copies aside in a folder, and putting them back. Nothing is deleted or overwritten."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

from imgsom.duplicates import journal
from imgsom.duplicates.records import CopyGroup, Move, MovePlan, MoveReport, PictureFile
from imgsom.duplicates.relocate import relocate, unfinished
from imgsom.errors import ImgsomError, PictureError
from imgsom.identity import as_path, hash_file, outermost
from imgsom.records import Progress, Skipped
from imgsom.store import copies, files
from imgsom.store import roots as stored_roots
from imgsom.store.copies import Journaled
from imgsom.store.database import Store

IGNORE_MARKER = ".imgsomignore"
BATCH = 200  # files between two updates of the index


def plan_move(store: Store, groups: Iterable[CopyGroup], folder: Path) -> MovePlan:
    """Give each verified copy a free place in `folder`, under its path in its indexed folder."""
    _check_target(store, folder)
    groups, roots = list(groups), _roots(store)
    keepers = {group.keep.path for group in groups if group.spare}
    moves: dict[Path, Move] = {}
    taken: set[str] = set()
    with journal.taking_turn(store):
        for group in groups:
            for copy in group.spare:
                if copy.path not in keepers and copy.path not in moves:
                    target = _free_name(folder / _relative(copy.path, roots), taken)
                    moves[copy.path] = Move(copy, target, group.keep)
    return MovePlan(folder, tuple(moves.values()))


def move_copies(store: Store, plan: MovePlan, progress: Progress | None = None) -> MoveReport:
    """Carry out a plan. A copy stays if it or its keeper is no longer what was indexed."""
    report = MoveReport([], [])
    keeper_problem = lru_cache(maxsize=1)(_problem)
    with journal.taking_turn(store):
        if plan.moves:
            _prepare(store, plan.folder)
        for start in range(0, len(plan.moves), BATCH):
            batch = [move for move in plan.moves[start : start + BATCH] if _is_free(move, report)]
            planned = [(m.copy.path, m.target, m.copy.hash, journal.PLANNED) for m in batch]
            rows = copies.begin_moves(store, planned)
            try:
                for move in batch:
                    if problem := keeper_problem(move.keeper):
                        report.skipped.append(Skipped(move.copy.path, f"its keeper {problem}"))
                    else:
                        _set_aside(move, report)
                    if progress:
                        progress("Moving", len(report.moved) + len(report.skipped), len(plan.moves))
            finally:
                journal.settle(store, rows)
    return report


def undo_move(store: Store, progress: Progress | None = None) -> MoveReport:
    """Put back every file that was set aside. One whose place is taken waits for the next undo."""
    report = MoveReport([], [])
    with journal.taking_turn(store):
        rows = copies.read_moves(store, journal.MOVED)
        offline = {root for root in _roots(store) if not root.is_dir()}
        for start in range(0, len(rows), BATCH):
            if progress:
                progress("Putting back", start, len(rows))
            done = [row for row in rows[start : start + BATCH] if _put_back(row, offline, report)]
            journal.record_return(store, done)
        _remove_markers(store)
    return report


def _check_target(store: Store, folder: Path) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise ImgsomError(f"{folder} is not a folder. Choose another for the copies.")
    if files.has_any(store, folder):
        raise ImgsomError(f"{folder} holds indexed pictures. Choose a new folder for the copies.")


def _roots(store: Store) -> set[Path]:
    """The outermost indexed folders."""
    return outermost(as_path(root.path) for root in stored_roots.read(store) if root.given)


def _relative(path: Path, roots: set[Path]) -> Path:
    """The path inside its indexed folder, after that folder's name if there are several."""
    root = next((root for root in roots if root in path.parents), Path(path.anchor))
    return path.relative_to(root.parent if len(roots) > 1 else root)


def _free_name(wanted: Path, taken: set[str]) -> Path:
    target, numbers = wanted, count(2)
    while os.path.lexists(target) or str(target).casefold() in taken:
        target = wanted.with_stem(f"{wanted.stem} ({next(numbers)})")
    taken.add(str(target).casefold())  # the other disk may ignore case
    return target


def _prepare(store: Store, folder: Path) -> None:
    marker = folder / IGNORE_MARKER
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not marker.exists() and any(root in folder.parents for root in _roots(store)):
            copies.begin_moves(store, [(marker, marker, "", journal.MARKER)])
            marker.touch()
    except OSError as error:
        raise ImgsomError(f"Cannot write to {folder}: {_reason(error)}. Choose another.") from error


def _is_free(move: Move, report: MoveReport) -> bool:
    """Checked before the journal names the target, since the journal may tidy it away."""
    if is_taken := os.path.lexists(move.target):
        report.skipped.append(Skipped(move.copy.path, f"{move.target} is in the way"))
    return not is_taken


def _set_aside(move: Move, report: MoveReport) -> None:
    source = move.copy.path
    try:
        if problem := _problem(move.copy):
            report.skipped.append(Skipped(source, f"it {problem}"))
        elif source.is_symlink() or source.samefile(move.keeper.path):
            report.skipped.append(Skipped(source, "it is a link, or its keeper is a link to it"))
        else:
            relocate(source, move.target)
            report.moved.append((source, move.target))
    except (OSError, PictureError) as error:
        report.skipped.append(Skipped(source, _reason(error)))


def _problem(file: PictureFile) -> str | None:
    try:
        return None if hash_file(file.path) == file.hash else "has changed since it was indexed"
    except PictureError as error:
        return f"cannot be read: {error.reason}"


def _put_back(row: Journaled, offline: set[Path], report: MoveReport) -> bool:
    """Whether the journal is done with this row."""
    home, aside = as_path(row.source), as_path(row.target)
    if not offline.isdisjoint(home.parents):
        report.skipped.append(Skipped(aside, f"the folder of {home} is offline"))
        return False
    if not os.path.lexists(aside):
        if not os.path.lexists(home):
            report.skipped.append(Skipped(home, f"{aside} is gone"))
        return os.path.lexists(home) or aside.parent.exists()  # else its disk may be offline
    try:
        unfinished(home).unlink(missing_ok=True)
        if not journal.drop_twin(home, aside, row.hash):
            relocate(aside, home)
    except (OSError, PictureError) as error:
        report.skipped.append(Skipped(aside, _reason(error)))
        return False
    report.moved.append((aside, home))
    return True


def _remove_markers(store: Store) -> None:
    """Let `index` see the target folders again once they hold nothing else."""
    for row in copies.read_moves(store, journal.MARKER):
        marker = as_path(row.target)
        if all(path == marker or path.is_dir() for path in marker.parent.rglob("*")):
            with suppress(OSError):
                marker.unlink()
                copies.drop_moves(store, [row.id])


def _reason(error: OSError | PictureError) -> str:
    if isinstance(error, PictureError):
        return error.reason
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]
