"""Moving one file so that nothing is overwritten, and a kill at any moment leaves it whole."""

import errno
import os
import shutil
from pathlib import Path

from imgsom.identity import hash_bytes, hash_file


def relocate(source: Path, target: Path) -> None:
    """Raises `OSError` or `PictureError`, and then leaves the source where it was."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        _rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _copy(source, target)
        _unlink_or_take_back(source, target)


def unfinished(target: Path) -> Path:
    """Where a copy to another disk grows until it is complete."""
    return target.with_name(f".imgsom-{hash_bytes(os.fsencode(target.name))}.part")


def _rename(source: Path, target: Path) -> None:
    # A plain rename replaces its target. A hard link refuses to.
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno == errno.EXDEV:
            raise
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, f"{target} is in the way") from error
        source.rename(target)  # memory cards and some network drives have no hard links
    else:
        _unlink_or_take_back(source, target)


def _copy(source: Path, target: Path) -> None:
    part = unfinished(target)
    try:
        shutil.copyfile(source, part)
        with part.open("r+b") as file:
            os.fsync(file.fileno())
        if hash_file(part) != hash_file(source):
            raise OSError(errno.EIO, "the copy came out different")
        shutil.copystat(source, part)
        _rename(part, target)
    finally:
        part.unlink(missing_ok=True)
    if os.name == "posix":  # the new name must reach the disk before the old one goes
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _unlink_or_take_back(source: Path, target: Path) -> None:
    try:
        source.unlink()
    except OSError:
        if source.exists():
            target.unlink()
        raise
