"""Folders that another program manages, told by their names alone.

Nothing is ever moved out of one, and the previews that it keeps there are not indexed.
"""

import os
import re
from pathlib import Path

# By the shape of the ending, so that "Trip.photoslibrary" stands for libraries not yet invented.
_LIBRARY = re.compile(
    r".+\.(\w*(library|catalog|bundle)|lrdata|lrcat-data|app|theater|photobook|pages|key|rtfd)"
    r"|(iphoto|aperture|photo booth|calibre) library|node_modules|site-packages|steamapps",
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
