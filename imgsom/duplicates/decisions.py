"""The user's word that two pictures are not copies. It follows their contents, for good."""

from pathlib import Path

from imgsom.errors import UsageError
from imgsom.identity import hash_file
from imgsom.store import contents, copies, files
from imgsom.store.database import Store


def mark_not_copies(store: Store, first: Path, second: Path) -> None:
    if first == second:
        raise UsageError(f"{first} was given twice. Name two different files.")
    copies.save_not_copies(store, _hash(store, first), _hash(store, second))


def _hash(store: Store, path: Path) -> str:
    """What the index knows, so that a file that is offline can be named too."""
    file = files.find(store, path)
    if file is None or file.content_id is None:
        return hash_file(path)
    return contents.hashes_by_id(store, [file.content_id])[file.content_id]
