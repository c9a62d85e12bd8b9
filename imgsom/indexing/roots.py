"""Which folders a run covers, which of them have moved, and which are offline."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from imgsom.errors import FolderError
from imgsom.identity import as_prefix, is_online
from imgsom.indexing.scan import Scan, scan
from imgsom.records import Progress
from imgsom.store import files, roots
from imgsom.store.database import Store
from imgsom.store.roots import Root

EMPTY, MISSING = "it has no pictures now", "it is missing"


class Survey(NamedTuple):
    """What is on disk. Nothing of it is in the index yet."""

    chosen: list[Root]
    """The roots that the run covers."""
    known: list[Root]
    """All that the index has, where they are now."""
    found: Scan
    moved: list[Root]
    """Where the roots were that have turned up somewhere else."""

    @property
    def prefixes(self) -> tuple[bytes, ...]:
        return tuple(root.prefix for root in self.chosen)


def survey(
    store: Store, given: Sequence[Path], excludes: Sequence[str], progress: Progress
) -> Survey:
    """Walk the given folders, or all known ones. New excludes replace the remembered ones."""
    known = roots.read(store) if store.exists() or not given else []

    def walk(known: list[Root]) -> tuple[list[Root], Scan]:
        chosen = _choose(given, excludes, known)
        rules = {root.path: root.excludes for root in (*known, *chosen)}
        tops = [root.path for root in chosen]
        return chosen, scan(tops, rules, lambda count: progress("Finding pictures", count, None))

    chosen, found = walk(known)
    new = tuple(root.prefix for root in chosen if not root.id)
    now = _with_moved_roots(store, known, found, new)
    if now != known:
        chosen, found = walk(now)  # with the excludes that came along
    if not found.files and not (known and any(files.has_any(store, r.path) for r in chosen)):
        raise _no_pictures(chosen[0].path, found)
    chosen = [root for root in chosen if root.id or os.path.isdir(root.path)]
    return Survey(chosen, now, found, [root for root in known if root not in now])


def record(store: Store, seen: Survey) -> None:
    named = {root.prefix for root in (*seen.chosen, *seen.known)}
    mounts = [Root(prefix, given=False) for prefix in map(as_prefix, sorted(seen.found.mounts))]
    with store.writing():
        before = roots.read(store)
        roots.record(store, [root for root in (*seen.known, *seen.chosen) if root not in before])
        roots.record(store, [root for root in mounts if root.prefix not in named])
        roots.settle(store)


def offline_folders(seen: Survey) -> dict[bytes, str]:
    """Folders that cannot be listed, and the roots that are missing or have no pictures.

    That is how an unplugged drive looks. Other folders that are gone were deleted.
    """
    found, covered = seen.found, seen.prefixes
    offline = dict(found.unseen)
    for root in (root for root in seen.known if root.prefix.startswith(covered)):
        if not os.path.isdir(root.path):
            offline.setdefault(root.path, MISSING)
        elif not any(path.startswith(root.prefix) for path, _, _ in found.files) and not any(
            path.startswith(root.prefix) or root.prefix.startswith(as_prefix(path))
            for path in (*found.excluded, *found.failed)
        ):
            offline.setdefault(root.path, EMPTY)
    return offline


def _choose(given: Sequence[Path], excludes: Sequence[str], known: Sequence[Root]) -> list[Root]:
    """The given roots, and the known ones inside them."""
    by_prefix = {root.prefix: root for root in known}
    spellings = {prefix.lower(): prefix for prefix in by_prefix}
    chosen: dict[bytes, Root] = {}
    for prefix in map(as_prefix, given) if given else [r.prefix for r in known if r.given]:
        prefix = _known_spelling(prefix, spellings.setdefault(prefix.lower(), prefix))
        root = by_prefix.get(prefix, Root(prefix))._replace(given=True)
        # A missing folder that is a root, or holds one, may be merely offline.
        if not os.path.isdir(prefix) and not any(old.startswith(prefix) for old in by_prefix):
            problem = "is not a folder" if os.path.exists(root.path) else "does not exist"
            raise FolderError(f"{os.fsdecode(root.path)} {problem}. Give a folder of pictures.")
        chosen[prefix] = root._replace(excludes=[*filter(None, excludes)]) if excludes else root
    if not chosen:
        raise FolderError("The index has no folders yet. Give one: imgsom index FOLDER")
    inner = {r.prefix: r for r in known if r.given and r.prefix.startswith(tuple(chosen))}
    return sorted((inner | chosen).values())


def _with_moved_roots(
    store: Store, known: list[Root], found: Scan, new: tuple[bytes, ...]
) -> list[Root]:
    """The roots, with each offline one put where most of its pictures are in a `new` folder."""
    moved: dict[int, Root] = {}
    for root in known if new else ():
        if root.given and root.id not in moved and not is_online(root.path):
            taken = {other.prefix for other in (*known, *moved.values())}
            places = _places_of(roots.sample(store, root, known), found)
            if prefix := next((p for p in places if p.startswith(new) and p not in taken), None):
                moved |= {other.id: other for other in roots.moved_to(root, prefix, known)}
    return [moved.get(root.id, root) for root in known]


def _places_of(sample: dict[bytes, int], found: Scan) -> Iterable[bytes]:
    """The folders that hold most of these files, by their paths from there and their sizes."""
    by_size = defaultdict(list)
    for relative, size in sample.items():
        by_size[size].append(relative)
    votes = Counter(
        path[: -len(relative)]
        for path, (size, _, _), _ in found.files
        for relative in by_size.get(size, ())
        if path.endswith(roots.SEPARATOR + relative)
    )
    return (prefix for prefix, count in votes.most_common() if 2 * count > len(sample))


def _known_spelling(path: bytes, known: bytes) -> bytes:
    """Resolving links does not settle letter case, on the disks that ignore it."""
    both_exist = os.path.isdir(known) and os.path.isdir(path)
    return known if both_exist and os.path.samefile(known, path) else path


def _no_pictures(folder: bytes, found: Scan) -> FolderError:
    if folder in found.unseen:
        return FolderError(f"Cannot list {os.fsdecode(folder)}: {found.unseen[folder]}.")
    others = ", ".join(f"{count} {suffix}" for suffix, count in found.unsupported.most_common())
    detail = f"only formats that imgsom does not read ({others})" if others else "no pictures"
    return FolderError(f"{os.fsdecode(folder)} has {detail}. Give another folder.")
