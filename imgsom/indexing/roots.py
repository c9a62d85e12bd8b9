"""Which folders a run covers, and which of them are offline."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from imgsom.errors import FolderError
from imgsom.indexing.scan import Scan, as_prefixes, is_inside
from imgsom.store.folders import KnownFolder

EMPTY = "it has no pictures now"


def given_roots(
    given: Sequence[Path], excludes: Sequence[str], known: Sequence[KnownFolder]
) -> dict[bytes, KnownFolder]:
    """The given folders, or else all known ones. New excludes replace the remembered ones."""
    by_path = {folder.path: folder for folder in known if folder.given}
    spellings = {path.lower(): path for path in by_path}
    chosen: dict[bytes, KnownFolder] = {}
    for path in map(os.fsencode, given) if given else list(by_path):
        path = _known_spelling(path, spellings.setdefault(path.lower(), path))
        if not os.path.isdir(path) and not any(_overlap(path, old.path) for old in known):
            problem = "is not a folder" if os.path.exists(path) else "does not exist"
            raise FolderError(f"{os.fsdecode(path)} {problem}. Give a folder of pictures.")
        remembered = by_path[path].excludes if path in by_path else []
        chosen[path] = KnownFolder(path, list(filter(None, excludes)) if excludes else remembered)
    if not chosen:
        raise FolderError("The index has no folders yet. Give one: imgsom index FOLDER")
    return chosen


def with_known(
    given: dict[bytes, KnownFolder], known: Sequence[KnownFolder], everything: bool
) -> list[KnownFolder]:
    """Add the known folders inside the given ones, or with `everything` all of them."""
    prefixes = as_prefixes(given)
    others = {f.path: f for f in known if f.given and (everything or f.path.startswith(prefixes))}
    return sorted((others | given).values())


def offline_folders(found: Scan, watched: Iterable[bytes]) -> dict[bytes, str]:
    """Folders that cannot be listed, and the `watched` ones that are missing or have no pictures.

    That is how an unplugged drive looks. Other folders that are gone were deleted.
    """
    offline = dict(found.unseen)
    for folder in watched:
        prefix = os.path.join(folder, b"")
        if not os.path.isdir(folder):
            offline.setdefault(folder, "it is missing")
        elif not any(file[0].startswith(prefix) for file in found.files) and not any(
            path.startswith(prefix) or prefix.startswith(os.path.join(path, b""))
            for path in (*found.excluded, *found.failed)
        ):
            offline.setdefault(folder, EMPTY)
    return offline


def _overlap(path: bytes, known: bytes) -> bool:
    """Whether a missing `path` is a known folder or holds one, and so may be merely offline."""
    return path == known or is_inside(known, [path])


def _known_spelling(path: bytes, known: bytes) -> bytes:
    """Resolving links does not settle letter case, on the disks that ignore it."""
    both_exist = os.path.isdir(known) and os.path.isdir(path)
    return known if both_exist and os.path.samefile(known, path) else path
