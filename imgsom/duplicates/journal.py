"""The record of moves. Each is written down before it is made, so a kill loses track of none."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from imgsom.duplicates.relocate import unfinished
from imgsom.errors import DatabaseError, PictureError
from imgsom.identity import as_path, hash_file, inode_of, stamp_of
from imgsom.store import contents, copies, files
from imgsom.store.copies import Journaled
from imgsom.store.database import Store

PLANNED, MOVED = "planned", "moved"
MARKER = "marker"  # not a move: the file that keeps `index` out of the target folder


@contextmanager
def taking_turn(store: Store) -> Iterator[None]:
    """Be the only program to move this index's files, and first tidy up after a killed one."""
    copies.read_moves(store, PLANNED)  # a missing index is reported before a lock is made for it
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
        settle(store, copies.read_moves(store, PLANNED))
        yield
    finally:
        lock.release()


def settle(store: Store, planned: Sequence[Journaled]) -> None:
    """Bring the journal and the index in line with where these planned moves left their files."""
    moved, unmoved = [], []
    for row in planned:
        source, target = as_path(row.source), as_path(row.target)
        with suppress(OSError):
            unfinished(target).unlink(missing_ok=True)
        if os.path.lexists(source):
            drop_twin(source, target, row.hash)
            unmoved.append(row)
        elif os.path.lexists(target):
            moved.append(row)
    with store.writing():
        copies.drop_moves(store, [row.id for row in unmoved])
        copies.mark_moves(store, [row.id for row in moved], MOVED)
        files.remove(store, [f.id for f in files.at(store, (row.source for row in moved)).values()])


def drop_twin(source: Path, target: Path, hash: str) -> bool:
    """Undo a move that was cut off while its file had both names. Say whether that was so."""
    with suppress(OSError, PictureError):
        is_apart = os.path.realpath(source) != os.path.realpath(target)
        if is_apart and hash_file(target) == hash == hash_file(source):
            target.unlink()
            return True
    return False


def record_return(store: Store, rows: Sequence[Journaled]) -> None:
    """Take returned files out of the journal, and into the index if it still knows them."""
    with store.writing():
        ids = contents.ids_by_hash(store, [row.hash for row in rows])
        known = []
        for row in rows:
            with suppress(OSError, PictureError):
                status = os.stat(row.source)
                if row.hash in ids and hash_file(row.source) == row.hash:
                    stamp, inode = stamp_of(status), inode_of(status)
                    known.append(files.File(row.source, stamp, inode, ids[row.hash]))
        files.record(store, known)
        copies.drop_moves(store, [row.id for row in rows])
