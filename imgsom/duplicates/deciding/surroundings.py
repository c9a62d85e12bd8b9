"""What ties a file to its place: companions, links, pages that show it, and an owner."""

import os
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice, takewhile
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from imgsom.identity import as_path
from imgsom.images.formats import RAW_EXTENSIONS, READABLE_EXTENSIONS, UNREAD_EXTENSIONS
from imgsom.owners import owner_of
from imgsom.store import files, roots
from imgsom.store.database import Store

_PICTURE_EXTENSIONS = READABLE_EXTENSIONS | UNREAD_EXTENSIONS
# Data sets keep a picture's annotation under its name, in a folder that mirrors its own.
_MIRRORS = (
    ("images", "labels", "annotations", "masks"),
    ("JPEGImages", "Annotations", "SegmentationClass"),
)
# Programs that keep their sidecars in a subfolder.
_SIDECAR_FOLDERS = re.compile(r"\.comments|captureone|settings\d+|nksc_param|\.?(xmp|sidecars?)")
_CATALOG = re.compile(
    r"\.git|\.hg|\.svn|\.immich|metadata\.db|digikam\d\.db|.*\.(lrcat|cosessiondb)"
)
# A list of files, such as a report in CSV, does not depend on them. These documents do.
_DOCUMENT = re.compile(r".*\.(x?html?|md|rst|tex|css|svg|xml|kml|pto|ini|org|adoc|qml|ipynb)")
_ENDING = re.compile(r"\.(jpe?g|png|gif|webp|avif|hei[cf]|tiff?|bmp)\b")
_DELIMITER = re.compile(r"[\"'<>\[\]{}=|\n\r]")
_LONGEST_PATH = 300
_LONGEST_DOCUMENT, _DOCUMENTS_ABOVE = 4_000_000, 2
_OWN_PAGE = re.compile("made by imgsom|<title>copies</title>")
# What a browser or a sync client notes on a file is not the user's word.
_PLAIN_ATTRIBUTES = re.compile(r"(?!user\.)|user\.(xdg\.(origin|referrer)|com\.dropbox|mime_type)")


@dataclass(frozen=True, slots=True)
class Ties:
    firm: tuple[str, ...] = ()
    """Why the file can never be moved."""
    loose: tuple[str, ...] = ()
    """Why it is moved only on request."""
    namesakes: tuple[Path, ...] = ()
    """The files that bear its name with another ending."""
    attributes: frozenset[tuple[str, bytes]] = frozenset()
    """Tags and comments that the file system keeps for it."""

    @property
    def dependents(self) -> list[Path]:
        """The namesakes that cannot be mere copies."""
        return [path for path in self.namesakes if is_raw(path) or not is_picture(path)]

    @property
    def weight(self) -> tuple[bool, int]:
        """How much depends on the file."""
        count = len(self.dependents)
        return bool(self.firm or self.loose or count), count + len(self.attributes)

    def companions(self, copies: Collection[Path]) -> tuple[Path, ...]:
        """A namesake that is only another copy of the picture does not depend on it."""
        are_copies = not self.dependents and all(path in copies for path in self.namesakes)
        return () if are_copies else self.namesakes


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _PICTURE_EXTENSIONS and not path.name.startswith(".")


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_EXTENSIONS


class Surroundings:
    """Reads each folder once. Beyond a file's own folder, it knows the links that are indexed."""

    def __init__(self, store: Store) -> None:
        self._roots = {as_path(root.path) for root in roots.read(store)}
        links = (as_path(file.path) for file in files.without_picture(store))
        self._linked = {os.path.realpath(path) for path in links if os.path.islink(path)}
        self._folder = cache(_Folder)
        self._place = cache(self._read_place)

    def ties(self, path: Path) -> Ties:
        place, folder = self._place(path.parent), self._folder(path.parent)
        firm = [*place.firm, *self._links(path, place, folder)]
        loose = [*place.loose]
        for base in place.document_folders:
            reference = _folded(path.relative_to(base).as_posix())
            if document := self._folder(base).references.get(reference):
                loose.append(f"a place in {document}")
        namesakes = [
            *folder.namesakes(path),
            *(
                one
                for other in place.sidecar_folders
                for one in self._folder(other).namesakes(path)
            ),
        ]
        return Ties(tuple(firm), tuple(loose), tuple(namesakes), _attributes(path))

    def _links(self, path: Path, place: "_Place", folder: "_Folder") -> Iterator[str]:
        real = os.path.join(place.real, path.name)
        with suppress(OSError):
            if path.is_symlink():
                yield "a link to another file"
            elif path.stat().st_nlink > 1:
                yield "a hard link"
            elif real in self._linked or real in folder.link_targets:
                yield "a link to it"

    def _read_place(self, folder: Path) -> "_Place":
        real = os.path.realpath(folder)
        owner = owner_of(folder / "_") or owner_of(Path(real, "_"))
        firm = [f"a place in the library {owner}"] if owner else []
        if not self._folder(folder).is_readable:
            firm.append("a folder that cannot be listed")
        line = [folder, *folder.parents]
        depth = max((at for at, one in enumerate(line) if one in self._roots), default=0)
        within = line[: depth + 1]
        catalogs = (name for one in within for name in self._folder(one).catalogs)
        loose = [f"a place in a folder that {name} keeps track of" for name in islice(catalogs, 1)]
        sidecar_folders = [
            one.with_name(name) / folder.relative_to(one)
            for one in line[:3]
            for names in _MIRRORS
            if one.name in names
            for name in set(names) - {one.name}
        ]
        for subfolder in self._folder(folder).sidecar_folders:
            sidecar_folders += [subfolder, *self._folder(subfolder).sidecar_folders]
        return _Place(real, firm, loose, within[: _DOCUMENTS_ABOVE + 1], sidecar_folders)


@dataclass(frozen=True, slots=True)
class _Place:
    """What holds for every file in one folder."""

    real: str
    firm: list[str]
    loose: list[str]
    document_folders: list[Path]
    sidecar_folders: list[Path]


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path, self.is_readable = path, False
        self._files: list[tuple[str, str]] = []  # folded, and as it is
        self.catalogs: list[str] = []
        self.sidecar_folders: list[Path] = []
        self.link_targets: set[str] = set()
        self._references: dict[str, str] | None = None
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                self._note(entry)
            self.is_readable = True
        self._files.sort()

    def _note(self, entry: os.DirEntry[str]) -> None:
        name = _folded(entry.name)
        if _CATALOG.fullmatch(name):
            self.catalogs.append(entry.name)
        if entry.is_symlink():
            self.link_targets.add(os.path.realpath(entry.path))
        if not entry.is_dir(follow_symlinks=False):
            self._files.append((name, entry.name))
        elif _SIDECAR_FOLDERS.fullmatch(name):
            self.sidecar_folders.append(Path(entry.path))

    def namesakes(self, picture: Path) -> list[Path]:
        """For a.jpg: a.xmp, a.jpg.json, a.jpg_original, ._a.jpg and a. For a.nef.jpg, a.nef too."""
        stem, name = _folded(picture.stem), _folded(picture.name)
        found = {*self._starting(f"{stem}."), *self._starting(f"{stem}\0")}
        found.update(self._starting(f"._{name}\0"), self._starting(f".{name}."))
        return [path for one in sorted(found) if (path := self._path / one) != picture]

    def _starting(self, start: str) -> Iterator[str]:
        """The names that start so, where NUL stands for the end."""
        whole = start.removesuffix("\0")
        rest = (
            self._files[at] for at in range(bisect_left(self._files, (whole,)), len(self._files))
        )
        return (name for _, name in takewhile(lambda file: f"{file[0]}\0".startswith(start), rest))

    @property
    def references(self) -> dict[str, str]:
        """The documents in this folder, by the folded paths of the pictures that they name."""
        if self._references is None:
            documents = (name for folded, name in self._files if _DOCUMENT.fullmatch(folded))
            self._references = {
                path: name for name in documents for path in _pictures_named(self._path / name)
            }
        return self._references


def _pictures_named(document: Path) -> Iterator[str]:
    with suppress(OSError):
        if not document.is_file() or document.stat().st_size > _LONGEST_DOCUMENT:
            return
        text = _folded(unquote(document.read_text("utf-8", "replace")))
        for ending in _ENDING.finditer(text) if not _OWN_PAGE.search(text) else ():
            found = _DELIMITER.split(text[max(0, ending.end() - _LONGEST_PATH) : ending.end()])[-1]
            # Where a name starts is not known, since it may hold spaces and brackets itself.
            yield from (found[start.end() :] for start in re.finditer(r"^|[\s(/]", found))


def _attributes(path: Path) -> frozenset[tuple[str, bytes]]:
    with suppress(OSError, AttributeError):  # Python reads them on Linux only
        names = (name for name in os.listxattr(path) if not _PLAIN_ATTRIBUTES.match(name))
        return frozenset((name, os.getxattr(path, name)) for name in names)
    return frozenset()


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()
