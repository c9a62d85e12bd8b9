"""Walking folders for picture files, without opening any."""

import fnmatch
import glob
import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from imgsom.identity import as_prefix, inode_of, is_placeholder, reason_for
from imgsom.images.formats import READABLE_EXTENSIONS, UNREAD_EXTENSIONS
from imgsom.owners import SET_ASIDE_LIST, holds_previews, set_aside_names

# Beside these, every name that starts with a dot is left out.
JUNK_FOLDERS = frozenset(
    b"@eadir @recycle @recently-snapshot @__thumb #recycle #snapshot $recycle.bin recycler "
    b"__macosx lost+found trash thumbnails".split()
) | {b"system volume information", b"network trash folder"}
JUNK_FOLDER_ENDINGS = (b".lrdata",)
IGNORE_MARKERS = frozenset({b".nomedia", b".imgsomignore", b"CACHEDIR.TAG"})

_READABLE = frozenset(extension[1:].encode() for extension in READABLE_EXTENSIONS)
_UNREAD = frozenset(extension[1:].encode() for extension in UNREAD_EXTENSIONS)

Found = tuple[bytes, tuple[int, float, float], int]
"""A file's path, stamp and inode. Naming the parts would slow the walk by a third."""


@dataclass
class Scan:
    files: list[Found] = field(default_factory=list)
    """In a fixed order, with whatever is reached through a link after all that is not."""
    placeholders: set[bytes] = field(default_factory=set)
    """Pictures that are only in the cloud. They are among `files`, but must not be read."""
    failed: dict[bytes, str] = field(default_factory=dict)
    """Picture files that could not be looked at, and why."""
    unseen: dict[bytes, str] = field(default_factory=dict)
    """Folders that could not be listed, and why."""
    empty: set[bytes] = field(default_factory=set)
    mounts: set[bytes] = field(default_factory=set)
    """Mount points and links to folders: what is behind them can go offline on its own."""
    with_sidecars: set[bytes] = field(default_factory=set)
    """Folders that hold an XMP file."""
    excluded: list[bytes] = field(default_factory=list)
    unsupported: Counter[str] = field(default_factory=Counter)


def scan(
    roots: Sequence[bytes],
    excludes: Mapping[bytes, Sequence[str]],
    on_count: Callable[[int], None] = lambda count: None,
) -> Scan:
    """Walk `roots`, which may be nested. `excludes` has the glob patterns for each folder."""
    return _Walk(roots, excludes, on_count).run()


def _is_inside(path: bytes, folders: Iterable[bytes]) -> bool:
    return path.startswith(tuple(map(as_prefix, folders)))


class _Walk:
    def __init__(
        self,
        roots: Sequence[bytes],
        excludes: Mapping[bytes, Sequence[str]],
        on_count: Callable[[int], None],
    ) -> None:
        self.roots = roots
        self.is_excluded = _matcher(excludes)
        self.on_count = on_count
        self.result = Scan()
        self.visited: set[bytes] = set()
        self.links: deque[bytes] = deque()

    def run(self) -> Scan:
        for root in self.roots:
            self._descend(root, os.path.realpath(root))
        while self.links:
            self._follow(self.links.popleft())
        return self.result

    def _follow(self, link: bytes) -> None:
        if not os.path.isdir(link):
            self._note_file(link, os.path.basename(link))
            return
        target = os.path.realpath(link)
        # A link that leads up out of the tree would bring in all the tree's neighbors.
        leads_up = any(
            _is_inside(root, [target]) for root in self.roots if _is_inside(link, [root])
        )
        if not leads_up and target not in self.visited:
            self.result.mounts.add(link)
            self._descend(link, target)

    def _descend(self, top: bytes, real_top: bytes) -> None:
        pending: list[tuple[bytes, bytes, int | None]] = [(top, real_top, None)]
        while pending:
            folder, real, parent_device = pending.pop()
            if real in self.visited:
                continue
            try:
                device = os.stat(folder).st_dev
                with os.scandir(folder) as listing:
                    entries = {entry.name: entry for entry in listing}
            except OSError as error:
                self.result.unseen[folder] = reason_for(error)
                continue
            if folder not in self.roots and not IGNORE_MARKERS.isdisjoint(entries):
                continue
            if SET_ASIDE_LIST in entries:
                entries = {name: entries[name] for name in entries.keys() - set_aside_names(folder)}
            self.visited.add(real)
            if parent_device not in (None, device):
                self.result.mounts.add(folder)
            if all(name.startswith(b".") for name in entries):
                self.result.empty.add(folder)
            for name in reversed(self._sort_out(entries)):
                pending.append((entries[name].path, os.path.join(real, name), device))
            self.on_count(len(self.result.files))

    def _sort_out(self, entries: Mapping[bytes, os.DirEntry[bytes]]) -> list[bytes]:
        """Note a folder's files and links, and return the names of its subfolders."""
        subfolders = []
        for name in sorted(entries):
            entry = entries[name]
            if name.startswith(b"."):
                continue
            if self.is_excluded and self.is_excluded(entry.path):
                self.result.excluded.append(entry.path)
            elif entry.is_file(follow_symlinks=False):
                self._note_file(entry.path, name)
            elif _is_junk(name) or holds_previews(entry.path):
                continue
            elif entry.is_symlink():
                self.links.append(entry.path)
            elif entry.is_dir():
                subfolders.append(name)
            else:
                self._note_file(entry.path, name)  # a pipe or a device, to be skipped by name
        return subfolders

    def _note_file(self, path: bytes, name: bytes) -> None:
        stem, _, extension = name.lower().rpartition(b".")
        if stem and extension in _READABLE:
            try:
                s = os.stat(path)
                self.result.files.append((path, (s.st_size, s.st_mtime, s.st_ctime), inode_of(s)))
                if is_placeholder(s):
                    self.result.placeholders.add(path)
            except OSError as error:
                self.result.failed[path] = reason_for(error)
        elif extension == b"xmp":
            self.result.with_sidecars.add(os.path.dirname(path))
        elif stem and extension in _UNREAD:
            self.result.unsupported["." + extension.decode()] += 1


def _is_junk(name: bytes) -> bool:
    return name.lower() in JUNK_FOLDERS or name.lower().endswith(JUNK_FOLDER_ENDINGS)


def _matcher(excludes: Mapping[bytes, Sequence[str]]) -> Callable[[bytes], object] | None:
    """A pattern matches a name, a path from its folder down, or a full path, in any letter case."""
    globs = [
        os.path.normpath(os.path.join(glob.escape(os.fsdecode(folder)), depth, pattern))
        for folder, patterns in excludes.items()
        for given in patterns
        for pattern in [given.removeprefix("**/")]
        for depth in ("", "*")
    ]
    if not globs:
        return None
    expression = re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE)
    return lambda path: expression.match(os.fsdecode(path))
