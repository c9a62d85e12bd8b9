"""The user's word: files to keep, folders to prefer, and pictures that are not copies."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from imgsom.duplicates.records import Decision, PictureFile
from imgsom.errors import ImgsomError, UsageError
from imgsom.identity import as_path, hash_file
from imgsom.store import contents, files, journal, preferences
from imgsom.store.database import Store
from imgsom.store.preferences import APART, KEEP, PREFER, Preference


class Wishes:
    """All decisions, as they bear on one file."""

    def __init__(self, store: Store) -> None:
        stored = preferences.read(store)
        indexed = {as_path(path) for path in files.at(store, (bytes(p.path) for p in stored))}
        self._ranks: dict[str, dict[Path | str | None, int]] = defaultdict(dict)
        for rank, (kind, path, hash) in enumerate(stored, 1):
            self._ranks[kind][path] = rank
            if path not in indexed:  # it was renamed, so any file with its bytes may be meant
                self._ranks[kind][hash] = rank
        self._set_aside = {row.target for row in journal.read(store, journal.MOVED)}
        self._names = defaultdict(set)
        for content, label in preferences.given_names(store):
            self._names[content].add(label)

    def names(self, content_id: int) -> set[int]:
        """The ids of the names that the user gave this very picture."""
        return self._names.get(content_id, set())

    def keeps(self, file: PictureFile) -> int:
        """0 for no. A later decision has a higher number."""
        return self._rank(KEEP, [file.path, file.hash])

    def keeps_any(self, paths: Iterable[Path]) -> bool:
        return self._rank(KEEP, paths) > 0

    def prefers(self, file: PictureFile) -> int:
        return self._rank(PREFER, file.path.parents) if self._ranks[PREFER] else 0

    def sets_apart(self, file: PictureFile) -> bool:
        """Whether this very file was named as not a copy."""
        return self._rank(APART, [file.path, file.hash]) > 0

    def has_set_aside(self, file: PictureFile) -> bool:
        return file.path in self._set_aside

    def _rank(self, kind: str, keys: Iterable[Path | str]) -> int:
        return max((self._ranks[kind].get(key, 0) for key in keys), default=0)


def keep(store: Store, path: Path) -> None:
    hash = _indexed_hash(store, path)
    if hash is None:
        raise ImgsomError(f"{path} is not an indexed picture. Add it with: imgsom index FOLDER")
    preferences.save(store, [Preference(KEEP, path, hash)])


def prefer(store: Store, folder: Path) -> None:
    check_indexed(store, folder)
    preferences.save(store, [Preference(PREFER, folder, None)])


def mark_not_copies(store: Store, first: Path, second: Path) -> None:
    """This follows the two contents, whatever becomes of the files."""
    if first == second:
        raise UsageError(f"{first} was given twice. Name two different files.")
    one, other = (_indexed_hash(store, path) or hash_file(path) for path in (first, second))
    with store.writing():
        preferences.save_not_copies(store, one, other)
        preferences.save(store, [Preference(APART, first, one), Preference(APART, second, other)])


def list_decisions(store: Store) -> list[Decision]:
    found, named = [], defaultdict(list)
    for kind, path, hash in preferences.read(store):
        if hash is None:
            found.append(Decision("prefer", (path,)))
        elif kind == KEEP:
            found.append(Decision("keep", _places(store, hash, [path])[:1], (hash,)))
        else:
            named[hash].append(path)
    for pair in sorted(preferences.read_not_copies(store)):
        places = [_places(store, hash, named[hash]) for hash in pair]
        paths = places[0][:2] if pair[0] == pair[1] else (*places[0][:1], *places[1][:1])
        found.append(Decision("not copies", paths, pair))
    return found


def take_back(store: Store, which: Decision | Path) -> list[Decision]:
    """Drop one decision, or all that name a file or folder, and return what was dropped."""
    hash = _indexed_hash(store, which) if isinstance(which, Path) else None
    with store.writing():
        dropped = [
            one
            for one in list_decisions(store)
            if one == which
            or which in one.paths
            or (one.kind == "not copies" and hash in one.hashes)
        ]
        for one in dropped:
            if one.kind == "not copies":
                preferences.drop_not_copies(store, *one.hashes)
                continue
            alike = [p for p in preferences.read(store) if p.kind == one.kind]
            named = [p for p in alike if p.path in one.paths]
            preferences.drop(store, named or [p for p in alike if p.hash in one.hashes][:1])
    if not dropped:
        name = which if isinstance(which, Path) else "these files"
        raise ImgsomError(f"Nothing was decided on {name}. See: imgsom duplicates --decisions")
    return dropped


def check_indexed(store: Store, folder: Path) -> None:
    if not files.has_any(store, folder):
        raise ImgsomError(f"No indexed pictures in {folder}. Add them with: imgsom index FOLDER")


def _places(store: Store, hash: str, named: list[Path]) -> tuple[Path, ...]:
    """The paths under which a content was named, or else those that it has now."""
    if here := [path for path in named if files.at(store, [bytes(path)])]:
        return tuple(here)
    rows = files.of_contents(store, contents.ids_by_hash(store, [hash]).values())
    return tuple(sorted(as_path(row.path) for row in rows) or named)


def _indexed_hash(store: Store, path: Path) -> str | None:
    """What the index knows, so that a file that is offline can be named too."""
    file = files.find(store, path)
    if file is None or file.content_id is None:
        return None
    return contents.hashes_by_id(store, [file.content_id])[file.content_id]
