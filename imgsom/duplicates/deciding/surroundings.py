"""What ties a file to its place: companions, links, documents that name it, and an owner."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from imgsom.duplicates.deciding.documents import folded
from imgsom.duplicates.deciding.folders import Folder, is_picture, is_raw
from imgsom.identity import as_path
from imgsom.images.formats import RAW_EXTENSIONS
from imgsom.owners import owner_of
from imgsom.store import files, roots
from imgsom.store.database import Store

UP, DOWN = 4, 2  # folders from a picture to a document or link that may lead to it

# Data sets keep a picture's annotation under its name, in a folder that mirrors its own.
_MIRROR = re.compile(
    r"(labels?|ann(otations?)?|masks?|gt|segmentation\w*|captions)(_?\d+)?", re.IGNORECASE
)
# Programs that keep their sidecars in a subfolder.
_SIDECAR_FOLDER = re.compile(
    r"\.comments|captureone|settings\d+|nksc_param|\.?(xmp|sidecars?)", re.IGNORECASE
)
# People who sort their files by kind. A folder that is named for an ending, as CR2 is, counts too.
_KIND = re.compile(r"(.*[\W\d_])?(raws?|xmp|sidecars?)([\W_].*)?", re.IGNORECASE)
# Version control, catalogs, and the manifests of projects, whose code may build a picture's name.
_CATALOG = re.compile(
    r"\.(git|hg|svn|dvc|immich|obsidian)|metadata\.db|digikam\d\.db|.*\.(lrcat|cosessiondb)"
    r"|package\.json|(pyproject|cargo|hugo)\.toml|(_config|mkdocs|pubspec)\.ya?ml|index\.theme"
    r"|build\.gradle(\.kts)?|project\.godot|.*\.(xcodeproj|csproj|uproject)",
    re.IGNORECASE,
)
_FRAME = re.compile(r"(.*[ _.-])?frame[ _.-]?\d+|.*[a-z]\.\d{4}", re.IGNORECASE)
# A program picks the size that suits the screen, by the name of the file or of its folder.
_SIZE = re.compile(r"(@\d(\.\d+)?x|/((drawable|mipmap)(-[^/]+)?|\d(\.\d)?x)/)[^/]*\Z")
_ARTWORK = re.compile(r"(.*-)?(cover|folder|front|poster|fanart)|albumart.*", re.IGNORECASE)
_MEDIA = (".mp3", ".flac", ".m4a", ".m4b", ".ogg", ".opus", ".wav", ".mkv", ".mp4", ".avi", ".epub")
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


class _Pointers(NamedTuple):
    """What leads to pictures from a folder and those just below it."""

    link_targets: set[str]
    documents: dict[str, str]  # by the end of a path that they name


class _Place(NamedTuple):
    """What holds for every file in one folder."""

    real: str
    firm: list[str]
    loose: list[str]
    pointers: list[_Pointers]
    sidecar_folders: list[Folder]
    neighbors: list[dict[str, list[Folder]]]  # by the stems of the files that lack a picture there


class Surroundings:
    """Reads each folder once. Beyond those near a file, it knows the links that are indexed."""

    def __init__(self, store: Store) -> None:
        self._roots = {as_path(root.path) for root in roots.read(store)}
        links = (as_path(file.path) for file in files.without_picture(store))
        self._linked = {os.path.realpath(path) for path in links if os.path.islink(path)}
        self._folder = cache(Folder)
        self._place = cache(self._read_place)
        self._pointers = cache(self._read_pointers)
        self._lone = cache(self._read_lone)

    def ties(self, path: Path) -> Ties:
        place = self._place(path.parent)
        firm = *place.firm, *self._links(path, place)
        loose = [*place.loose, *self._uses(path, place)]
        namesakes = [one for folder in place.sidecar_folders for one in folder.namesakes(path)]
        for folder in (one for near in place.neighbors for one in near.get(folded(path.stem), ())):
            apart = [one for one in folder.namesakes(path) if one not in namesakes]
            if _is_for_one_kind(folder.path.name, apart):
                namesakes += apart
            elif apart:  # it may be another shot with the same number, so it must not go along
                loose.append(f"a place near {folder.path.name}/{apart[0].name}")
        return Ties(firm, tuple(dict.fromkeys(loose)), tuple(namesakes), _attributes(path))

    def _links(self, path: Path, place: _Place) -> Iterator[str]:
        real = os.path.join(place.real, path.name)
        with suppress(OSError):
            if path.is_symlink():
                yield "a link to another file"
            elif path.stat().st_nlink > 1:
                yield "a hard link"
            elif real in self._linked or any(real in one.link_targets for one in place.pointers):
                yield "a link to it"

    def _uses(self, path: Path, place: _Place) -> Iterator[str]:
        whole = folded(path.as_posix())
        ends = [whole, *(whole[slash.start() :] for slash in re.finditer("/", whole))]
        ends += [end.removesuffix(path.suffix.lower()) for end in ends]
        named = (
            one.documents[end] for one in place.pointers for end in one.documents.keys() & ends
        )
        if document := next(named, None):
            yield f"a place in {document}"
        if _FRAME.fullmatch(path.stem):
            yield "a place in a sequence of frames"
        folder = self._folder(path.parent)
        if _SIZE.search(whole) or any(folder.has(f"{folded(path.stem)}@{n}x") for n in (2, 3)):
            yield "a place in a set of sizes"
        beside = (name.lower() for name in folder.other_files)
        if _ARTWORK.fullmatch(path.stem) and any(name.endswith(_MEDIA) for name in beside):
            yield "a place as cover art"

    def _read_place(self, path: Path) -> _Place:
        real, folder = os.path.realpath(path), self._folder(path)
        owner = owner_of(path / "_") or owner_of(Path(real, "_"))
        firm = [f"a place in the library {owner}"] if owner else []
        firm += ["a folder that cannot be listed"] * (not folder.is_readable)
        line = [path, *path.parents]
        depth = max((at for at, one in enumerate(line) if one in self._roots), default=0)
        within = [self._folder(one) for one in line[: depth + 1]]
        names = (name for one in within for name in one.subfolders + one.other_files)
        catalog = next(filter(_CATALOG.fullmatch, names), None)
        loose = [f"a place in a folder that {catalog} keeps track of"] if catalog else []
        own = self._subfolders(folder, _SIDECAR_FOLDER)
        own += [inner for one in own for inner in self._subfolders(one, _SIDECAR_FOLDER)]
        mirrors = [
            self._folder(mirror.path / path.relative_to(one))
            for one in line[:3]
            for mirror in self._subfolders(self._folder(one.parent), _MIRROR)
            if mirror.path != one
        ]
        pointers = [self._pointers(one.path, DOWN) for one in within[: UP + 1]]
        sidecar_folders = list(dict.fromkeys([folder, *own, *mirrors]))
        neighbors = [self._lone(path, True), self._lone(path.parent, depth > 0)]
        return _Place(real, firm, loose, pointers, sidecar_folders, neighbors)

    def _read_lone(self, path: Path, is_indexed: bool) -> dict[str, list[Folder]]:
        """In a folder and just below it. Outside the indexed folders, only where names say so."""
        folder, found = self._folder(path), defaultdict(list)
        inner = [path / name for name in folder.subfolders if is_indexed or _is_for_one_kind(name)]
        for one in [folder] * is_indexed + [*map(self._folder, inner)]:
            for stem in one.lone_stems():
                found[stem].append(one)
        return found

    def _subfolders(self, folder: Folder, names: re.Pattern[str]) -> list[Folder]:
        return [
            self._folder(folder.path / name) for name in filter(names.fullmatch, folder.subfolders)
        ]

    def _read_pointers(self, path: Path, depth: int) -> _Pointers:
        folder = self._folder(path)
        if depth == 0:
            return _Pointers(folder.link_targets, dict(folder.references()))
        found = _Pointers(set(), {})
        inner = (path / name for name in folder.subfolders if not name.startswith("."))
        below = (self._pointers(one, depth - 1) for one in inner if not owner_of(one / "_"))
        for links, documents in (*below, self._pointers(path, 0)):
            found.link_targets.update(links)
            found.documents.update(documents)
        return found


def _is_for_one_kind(name: str, held: Collection[Path] = ()) -> bool:
    endings = RAW_EXTENSIONS.union(path.suffix.lower() for path in held)
    return bool(_KIND.fullmatch(name)) or f".{name.lower()}" in endings


def _attributes(path: Path) -> frozenset[tuple[str, bytes]]:
    with suppress(OSError, AttributeError):  # Python reads them on Linux only
        names = (name for name in os.listxattr(path) if not _PLAIN_ATTRIBUTES.match(name))
        return frozenset((name, os.getxattr(path, name)) for name in names)
    return frozenset()
