"""One folder as it bears on the pictures in and near it: its names, links and documents."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from imgsom.duplicates.deciding.documents import folded, paths_in
from imgsom.images.formats import RAW_EXTENSIONS, READABLE_EXTENSIONS, UNREAD_EXTENSIONS

_PICTURE_ENDINGS = tuple(READABLE_EXTENSIONS | UNREAD_EXTENSIONS)
_ANNOTATION = re.compile(r"[_-](mask|seg|segmentation|labels?|depth|gt)\.\w+", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?(\.\w*)?", re.DOTALL)
_TAKEOUT_NAME = 46  # letters that Google keeps of a picture's name in that of its JSON file

_PAGES = (".html", ".htm", ".md")
_MOST_DOCUMENTS = 200  # in a folder. More are each about one picture, unless they are pages.


def is_picture(path: Path) -> bool:
    return path.name.lower().endswith(_PICTURE_ENDINGS) and not path.name.startswith(".")


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_EXTENSIONS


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

    def lone_stems(self) -> set[str]:
        """Of the RAWs, sidecars, videos and other files that have no picture here beside them."""
        lone, pictures = set(), set()
        for name, _ in self._files:
            stem, ending = os.path.splitext(name)
            if ending in RAW_EXTENSIONS or ending not in READABLE_EXTENSIONS:
                lone.add(os.path.splitext(stem)[0] if stem.endswith(_PICTURE_ENDINGS) else stem)
            else:
                pictures.add(stem)
        return lone - pictures

    def references(self) -> Iterator[tuple[str, str]]:
        """The folded ends of the paths that the documents here name, each with its document."""
        documents = [name for name in self.other_files if not self._is_sidecar(folded(name))]
        if len(documents) > _MOST_DOCUMENTS:
            documents = [name for name in documents if name.lower().endswith(_PAGES)]
        here = folded(self.path.as_posix())
        for name in documents:
            for paths in paths_in(self.path / name):
                is_beside = any(self.has(f"{path}\0") for path in paths)
                for path in paths:
                    # A site's own root is not known, so only what follows it is compared.
                    yield f"{here}/{path}" if is_beside else re.sub(r"^(\.*/)*", "/", path), name

    def has(self, start: str) -> bool:
        return any(self._starting(start))

    def _is_sidecar(self, name: str) -> bool:
        namesakes = self._starting(name.partition(".")[0] + ".")
        return not name.endswith(_PAGES) and any(is_picture(Path(one)) for one in namesakes)

    def _starting(self, start: str) -> Iterator[str]:
        """The names that start so, where NUL stands for the end."""
        first = bisect_left(self._files, (start.removesuffix("\0"),))
        rest = (self._files[at] for at in range(first, len(self._files)))
        return (name for _, name in takewhile(lambda file: f"{file[0]}\0".startswith(start), rest))


def _parts(name: str) -> tuple[str, ...]:
    """For a(1).jpg: a, (1) and .jpg."""
    return _NUMBERED.fullmatch(name).groups("")  # type: ignore[union-attr]
