"""Dropping files and folders from the index. Their labels stay, for the day that they return."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from imgsom.errors import FolderError, UsageError
from imgsom.identity import outermost
from imgsom.records import ForgetReport
from imgsom.store import contents, files, folders, placements, vectors
from imgsom.store.database import Store


def forget(store: Store, paths: Sequence[Path], only_missing: bool) -> ForgetReport:
    if not paths and not only_missing:
        raise UsageError("Name the files or folders to forget, or use --missing.")
    with store.writing():
        if only_missing:
            places: Sequence[Path | None] = paths or (None,)
            reports = [_forget_missing(store, at) for at in places]
        else:
            reports = [_forget_path(store, path) for path in outermost(paths)]
        purged = contents.purge(store, np.flatnonzero(~placements.live(store)))
        placements.erase(store, purged)
        vectors.erase(store, purged)
    return ForgetReport(sum(r.files for r in reports), sum(r.folders for r in reports))


def _forget_path(store: Store, path: Path) -> ForgetReport:
    report = ForgetReport(files.remove_at(store, path), folders.remove_at(store, path))
    if not report.files and not report.folders:
        raise FolderError(f"{path} is not in the index. To see what is: imgsom info")
    return report


def _forget_missing(store: Store, at: Path | None) -> ForgetReport:
    gone = files.remove(store, [id for id, path in files.paths(store, at) if _is_gone(path)])
    known = [files.as_path(folder.path) for folder in folders.read(store)]
    lost = [path for path in known if (at is None or path.is_relative_to(at)) and _is_gone(path)]
    return ForgetReport(gone, sum(folders.remove_at(store, path) for path in lost))


def _is_gone(path: bytes | Path) -> bool:
    """A file that we are not allowed to see may well be there."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
