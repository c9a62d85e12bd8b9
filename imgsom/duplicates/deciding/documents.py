"""The pictures that a page, a note, a table of labels or a Lightroom catalog names."""

import codecs
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from imgsom.identity import is_placeholder

LONGEST_DOCUMENT, LONGEST_PATH = 20_000_000, 300

_ENDING = re.compile(r"\.(jpe?g|png|gif|webp|avif|hei[cf]|tiff?|bmp)\b")
_DELIMITER = re.compile(r"[\"'<>\[\]{}=|\n\r]")
_LISTS = (".csv", ".tsv", ".json", ".jsonl", ".txt")
# These only tell of files, and do not depend on them: checksums, logs and imgsom's own reports.
_RECORD = re.compile(r".*(sums|\.(md5|sha\d*|sfv|log))(\.txt)?", re.IGNORECASE)
_OWN_REPORT = re.compile(
    r"made by imgsom|<title>copies</title>|\"spare_bytes\""
    r"|\bgroup\W+kind\W+(score|path)\b|\Akeep {4}"
)
# Where a picture is named without its ending: in the first column of a table, and in LaTeX.
_ID = re.compile(r"^\"?(?=[a-z_/-]*\d)([\w/-]+)\"?(?=[,;\s]|$)", re.MULTILINE)
_FIGURE = re.compile(r"includegraphics[^{]{0,200}\{([^}]+)")
_STEMS = {".csv": _ID, ".tsv": _ID, ".txt": _ID, ".tex": _FIGURE}
_CATALOGED = """
    SELECT absolutePath, pathFromRoot || idx_filename FROM AgLibraryFile
    JOIN AgLibraryFolder ON AgLibraryFolder.id_local = folder
    JOIN AgLibraryRootFolder ON AgLibraryRootFolder.id_local = rootFolder
"""


def folded(name: str) -> str:
    """Unlike `text.folded`, it keeps names apart that differ in bytes which are not text."""
    return normalize("NFC", name).casefold()


def paths_in(document: Path) -> Iterator[list[str]]:
    """Each folded path in all its readings. It may hold spaces, so its start is not known."""
    if not _is_at_hand(document) or _RECORD.fullmatch(document.name):
        return
    if (suffix := document.suffix.lower()) == ".lrcat":
        yield from ([folded(path)] for path in _cataloged(document))
        return
    text = folded(unquote(_text_of(document))).replace("\\/", "/").replace("\\", "/")
    if _OWN_REPORT.search(text):
        return
    if suffix in _STEMS:
        yield from ([stem] for stem in _STEMS[suffix].findall(text))
    top = folded(document.as_posix()).split("/")[:3]
    for ending in _ENDING.finditer(text):
        found = _DELIMITER.split(text[max(0, ending.end() - LONGEST_PATH) : ending.end()])[-1]
        paths = [found[start.end() :] for start in re.finditer(r"^|[\s(,;]", found)]
        # Whole paths in a list are some program's output.
        if suffix not in _LISTS or all(path.split("/")[:3] != top for path in paths):
            yield paths


def _is_at_hand(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and not is_placeholder(path.stat())
    return False


def _cataloged(catalog: Path) -> list[str]:
    """From the name of each root on, since the drive may be mounted elsewhere now."""
    untouched = f"{catalog.as_uri()}?immutable=1"  # takes no lock, and writes no journal
    with suppress(sqlite3.Error), closing(sqlite3.connect(untouched, uri=True)) as database:
        return [f"{Path(str(root)).name}/{path}" for root, path in database.execute(_CATALOGED)]
    return []


def _text_of(path: Path) -> str:
    """Nothing for a file that is not text."""
    with suppress(OSError), path.open("rb") as file:
        head = file.read(1024)
        is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if (is_wide or b"\0" not in head) and path.stat().st_size <= LONGEST_DOCUMENT:
            return (head + file.read()).decode("utf-16" if is_wide else "utf-8", "replace")
    return ""
