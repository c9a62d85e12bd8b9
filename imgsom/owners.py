"""Files that are not simply the user's: another program's, and those that were set aside.

Another program's library is told by its name. Nothing is ever moved out of one, and the previews
that it keeps are not indexed. Copies that were set aside inside an indexed folder are named in a
list beside them, so that `index` passes over them and nothing else.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

SET_ASIDE_LIST = b".imgsom-aside"

# By the shape of the ending, so that "Trip.photoslibrary" stands for libraries not yet invented.
_LIBRARY = re.compile(
    r".+\.(\w*(library|catalog|bundle)|lrdata|lrcat-data|app|theater|photobook|pages|key|rtfd|xcassets)"
    r"|(iphoto|aperture|photo booth|calibre) library"
    r"|application support|node_modules|site-packages|steamapps|wp-content",
    re.IGNORECASE | re.DOTALL,
)
_PREVIEWS = re.compile(
    r"(\.\w+(library|catalog)|(iphoto|aperture) library)[/\\]"
    r"(caches?|data(\.noindex)?|previews|private|proxies|resources|scopes|thumbnails)\Z",
    re.IGNORECASE,
)


def owner_of(path: Path) -> str | None:
    """The name of the outermost library that a file lies in, if any."""
    return next((name for name in path.parts[:-1] if _LIBRARY.fullmatch(name)), None)


def holds_previews(folder: bytes) -> bool:
    """Whether a library keeps its own renderings of its pictures in this folder."""
    return bool(_PREVIEWS.search(os.fsdecode(folder)))


def set_aside_names(folder: bytes) -> set[bytes]:
    with suppress(OSError), open(os.path.join(folder, SET_ASIDE_LIST), "rb") as file:
        return set(file.read().split(b"\0")) - {b""}
    return set()


def list_as_set_aside(files: Iterable[Path]) -> None:
    _change_lists(files, set.union)


def unlist_as_set_aside(files: Iterable[Path]) -> None:
    _change_lists(files, set.difference)


def _change_lists(files: Iterable[Path], change: Callable[..., set[bytes]]) -> None:
    by_folder = defaultdict(set)
    for file in files:
        by_folder[bytes(file.parent)].add(os.fsencode(file.name))
    for folder, names in by_folder.items():
        listed = change(set_aside_names(folder), names)
        path = Path(os.fsdecode(os.path.join(folder, SET_ASIDE_LIST)))
        with suppress(OSError):
            path.write_bytes(b"\0".join(sorted(listed))) if listed else path.unlink()
