"""Moving one file: nothing is overwritten, it stays private, and a kill leaves it whole."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from imgsom.errors import PictureError
from imgsom.identity import hash_bytes, hash_file, inode_of

OWNER, GROUP, EVERYONE = range(3)


def relocate(source: Path, target: Path) -> None:
    """Raises `OSError` or `PictureError`, and then leaves the source where it was."""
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


def drop_twin(source: Path, target: Path, hash: str) -> bool:
    """Undo a move that was cut off while its file had both names. Say whether that was so."""
    with suppress(OSError, PictureError):
        is_apart = os.path.realpath(source) != os.path.realpath(target)
        if is_apart and hash_file(target) == hash == hash_file(source):
            target.unlink()
            return True
    return False


def make_folder(folder: Path, like: Path, below: Path | None = None) -> None:
    """Make the missing folders, each with the owner and the privacy of its counterpart in `like`.

    Those from `below` upward have no counterparts. This is a loop, since `mkdir` would recurse.
    """
    missing: list[tuple[Path, Path | None]] = []
    model: Path | None = like
    while not os.path.isdir(folder) and folder != folder.parent:
        model = None if folder == below else model
        missing.append((folder, model))
        folder, model = folder.parent, model and model.parent
    is_first = True  # the folders inside it are as private as it is
    for folder, model in reversed(missing):
        if model is None:
            folder.mkdir()
            continue
        widest, is_first = audience(model, by_itself=not is_first), False
        folder.mkdir((0o700, 0o770, 0o777)[widest])
        if not _give(folder, model.stat()) and widest == GROUP:
            with suppress(OSError):
                folder.chmod(0o700)  # it is another group's


def audience(folder: Path, by_itself: bool = False) -> int:
    """Who can get at the files in a folder: its `OWNER`, its `GROUP` too, or `EVERYONE`."""
    status, path = os.stat(folder), os.fspath(folder)
    mode = status.st_mode
    widest = EVERYONE if mode & 0o005 == 0o005 else GROUP if mode & 0o050 == 0o050 else OWNER
    while widest > OWNER and not by_itself and path != (path := os.path.dirname(path)):
        above = os.stat(path)
        if not above.st_mode & 0o001:
            is_shared = above.st_mode & 0o010 and above.st_gid == status.st_gid
            widest = min(widest, GROUP if is_shared else OWNER)
    return widest


def folder_inode(file: Path) -> int | None:
    with suppress(OSError):
        return inode_of(file.parent.stat())
    return None


def explain(error: OSError | PictureError) -> str:
    if isinstance(error, PictureError):
        return error.reason
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]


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
        part.touch(0o600)
        shutil.copyfile(source, part)
        _flush(part, os.O_RDWR)
        if hash_file(part) != hash_file(source):
            raise OSError(errno.EIO, "the copy came out different")
        status = source.stat()
        if not _give(part, status) and status.st_uid != os.geteuid():
            raise OSError(errno.EPERM, "it would lose its owner on the other disk")
        with suppress(OSError):  # many network shares keep no permissions
            shutil.copystat(source, part)
        _rename(part, target)
    finally:
        part.unlink(missing_ok=True)
    # The new name must reach the disk before the old one goes. Not every system can promise it.
    with suppress(OSError):
        _flush(target.parent, os.O_RDONLY)


def _give(path: Path, like: os.stat_result) -> bool:
    """Give a new file or folder another's owner and group, if this user may."""
    status = path.stat()
    try:
        if (status.st_uid, status.st_gid) != (like.st_uid, like.st_gid):
            os.chown(path, like.st_uid, like.st_gid)
    except OSError:
        return False
    return True


def _flush(path: Path, access: int) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where fsync leaves the data in the drive's cache
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def _unlink_or_take_back(source: Path, target: Path) -> None:
    try:
        source.unlink()
    except OSError:
        if source.exists():
            target.unlink()
        raise
