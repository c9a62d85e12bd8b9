"""One folder as it bears on the pictures in and near it: its names, links and documents."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from imgsom.identity import is_placeholder
from imgsom.images.formats import RAW_EXTENSIONS, READABLE_EXTENSIONS, UNREAD_EXTENSIONS

_PICTURE_ENDINGS = tuple(READABLE_EXTENSIONS | UNREAD_EXTENSIONS)
_ANNOTATION = re.compile(r"[_-](mask|seg|segmentation|labels?|depth|gt)\.\w+", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?(\.\w*)?", re.DOTALL)
_TAKEOUT_NAME = 46  # letters that Google keeps of a picture's name in that of its JSON file

_LONGEST_DOCUMENT, _LONGEST_PATH = 20_000_000, 300
_ENDING = re.compile(r"\.(jpe?g|png|gif|webp|avif|hei[cf]|tiff?|bmp)\b")
_DELIMITER = re.compile(r"[\"'<>\[\]{}=|\n\r]")
# These only tell of files, and do not depend on them: checksums, logs and imgsom's own reports.
_RECORD = re.compile(r".*(sums|\.(md5|sha\d*|sfv|log))(\.txt)?")
_OWN_REPORT = re.compile(
    r"made by imgsom|<title>copies</title>|\"spare_bytes\""
    r"|\bgroup\W+kind\W+(score|path)\b|\Akeep {4}"
)
_LISTS, _PAGES = (".csv", ".tsv", ".json", ".jsonl", ".txt"), (".html", ".htm", ".md")
_MOST_DOCUMENTS = 200  # in a folder. More are each about one picture, unless they are pages.


def is_picture(path: Path) -> bool:
    return path.name.lower().endswith(_PICTURE_ENDINGS) and not path.name.startswith(".")


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_EXTENSIONS


def folded(name: str) -> str:
    return normalize("NFC", name).casefold()


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.is_readable = path, False
        self.subfolders: list[str] = []
        self.link_targets: set[str] = set()
        self._files: list[tuple[str, str]] = []  # folded, and as it is
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.is_symlink():
                    self.link_targets.add(os.path.realpath(entry.path))
                if entry.is_dir(follow_symlinks=False):
                    self.subfolders.append(entry.name)
                else:
                    self._files.append((folded(entry.name), entry.name))
            self.is_readable = True
        self._files.sort()
        self.other_files = [name for key, name in self._files if not key.endswith(_PICTURE_ENDINGS)]

    def namesakes(self, picture: Path) -> list[Path]:
        """For a.jpg: a.xmp, a.jpg.json, a_mask.png, ._a.jpg and a. For a.nef.jpg, a.nef too."""
        stem, name = folded(picture.stem), folded(picture.name)
        edits = stem.replace("img_", "img_o", 1) + ".aae\0"  # as an iPhone exports them
        starts = f"{stem}.", f"{stem}\0", f"._{name}\0", f".{name}.", edits
        found = {one for start in starts for one in self._starting(start)}
        for start in (f"{stem}_", f"{stem}-"):
            found.update(
                one for one in self._starting(start) if _ANNOTATION.fullmatch(one, len(stem))
            )
        # Google Takeout describes a(1).jpg in a.jpg(1).json, and cuts long names short.
        base, number, ending = _parts(name)
        described = self._starting((base + ending)[:_TAKEOUT_NAME]) if self.other_files else ()
        found.update(one for one in described if _parts(one)[1:] == (number, ".json"))
        return [path for one in sorted(found) if (path := self.path / one) != picture]

    def references(self) -> Iterator[tuple[str, str]]:
        """The folded ends of the paths that the documents here name, each with its document."""
        documents = [name for name in self.other_files if not self._is_sidecar(folded(name))]
        if len(documents) > _MOST_DOCUMENTS:
            documents = [name for name in documents if name.lower().endswith(_PAGES)]
        for name in documents:
            if not _RECORD.fullmatch(name.lower()):
                yield from ((one, name) for one in self._named_in(self.path / name))

    def _is_sidecar(self, name: str) -> bool:
        namesakes = self._starting(name.partition(".")[0] + ".")
        return not name.endswith(_PAGES) and any(is_picture(Path(one)) for one in namesakes)

    def _named_in(self, document: Path) -> Iterator[str]:
        text = folded(unquote(_text_of(document))).replace("\\/", "/").replace("\\", "/")
        here, is_list = folded(self.path.as_posix()), document.suffix.lower() in _LISTS
        for ending in _ENDING.finditer(text) if not _OWN_REPORT.search(text) else ():
            found = _DELIMITER.split(text[max(0, ending.end() - _LONGEST_PATH) : ending.end()])[-1]
            # Where a path starts is not known, since it may hold spaces and brackets itself.
            paths = [found[start.end() :] for start in re.finditer(r"^|[\s(,;]", found)]
            if is_list and any(path.split("/")[:3] == here.split("/")[:3] for path in paths):
                continue  # whole paths in a list are some program's output
            is_beside = any(next(self._starting(f"{path}\0"), None) for path in paths)
            for path in paths:
                # A site's own root is not known either, so only what follows it is compared.
                yield f"{here}/{path}" if is_beside else re.sub(r"^(\.*/)*", "/", path)

    def _starting(self, start: str) -> Iterator[str]:
        """The names that start so, where NUL stands for the end."""
        first = bisect_left(self._files, (start.removesuffix("\0"),))
        rest = (self._files[at] for at in range(first, len(self._files)))
        return (name for _, name in takewhile(lambda file: f"{file[0]}\0".startswith(start), rest))


def _parts(name: str) -> tuple[str, ...]:
    """For a(1).jpg: a, (1) and .jpg."""
    return _NUMBERED.fullmatch(name).groups("")  # type: ignore[union-attr]


def _text_of(path: Path) -> str:
    """Nothing for a file that is not text, or that would have to be fetched."""
    with suppress(OSError):
        status = path.stat()
        if path.is_file() and status.st_size <= _LONGEST_DOCUMENT and not is_placeholder(status):
            with path.open("rb") as file:
                if b"\0" not in (head := file.read(1024)):
                    return (head + file.read()).decode("utf-8", "replace")
    return ""
