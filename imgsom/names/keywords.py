"""Keywords in and out: reading files' keywords as facts, and writing names into sidecars."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from imgsom.descriptors import Facts
from imgsom.errors import PictureError, UsageError
from imgsom.identity import as_path, compare_with_index, open_steady, stamp_of
from imgsom.images.xmp import MOST_XMP_BYTES, read_xmp
from imgsom.names import recognizing, spelling, training
from imgsom.names.sidecars import Folder, SidecarError, read_sidecar, revised, write_sidecar
from imgsom.owners import owner_of
from imgsom.records import Progress, SidecarChange, SidecarReport, Skipped
from imgsom.search.examples import Example
from imgsom.search.index import SearchIndex
from imgsom.store import contents, files, keywords, labels, statements
from imgsom.store.database import Store
from imgsom.store.files import File
from imgsom.store.keywords import Applied, Sidecars
from imgsom.store.statements import Kind
from imgsom.system import batches

_AT_ONCE = 2048


def apply(store: Store, ids: np.ndarray) -> None:
    """Make facts of the keywords that these contents have gained, and drop those they have lost.

    Only the difference counts, so a keyword that was renamed or taken off in imgsom stays so.
    """
    held = keywords.held(store, ids)
    spelled = _by_key(word for words in held.values() for word in words)
    wanted = {(id, key): None for id, words in held.items() for key in _by_key(words)}
    before = {(row.content_id, row.key): row for row in keywords.applied(store, ids)}
    lost = [row for pair, row in before.items() if pair not in wanted]
    keywords.take_back(store, lost)
    if gained := [pair for pair in wanted if pair not in before]:
        label_ids = labels.add(store, {key: spelled[key] for _, key in gained})
        rows = [Applied(id, key, label_ids[key]) for id, key in gained]
        keywords.note_applied(store, rows)
        pictures, names = np.array([(row.content_id, row.label_id) for row in rows]).T
        statements.add(store, pictures, names, Kind.KEYWORD)
    drop_if_unused(store, (row.label_id for row in lost if row.label_id))


def drop_if_unused(store: Store, label_ids: Iterable[int]) -> None:
    if (candidates := set(label_ids)) and (unused := labels.unused(store, candidates)):
        labels.remove(store, unused)
        training.forget(SearchIndex(store))


def read_sidecars(
    store: Store, folders: Collection[bytes], prefixes: tuple[bytes, ...], progress: Progress
) -> None:
    """Read those that are new or changed. `folders` are all that have any below `prefixes`."""
    known = keywords.sidecar_stamps(store)
    had = {os.path.dirname(path) for path in known if path.startswith(prefixes)}
    changed = [
        (path, sidecars)
        for folder in sorted(had.union(folders))
        for path, sidecars in _pictures_in(as_path(folder))
        if known.get(path, "") != _stamp(sidecars)
    ]
    for done, some in enumerate(batches(changed, _AT_ONCE)):
        progress("Reading sidecars", done * _AT_ONCE, len(changed))
        indexed = files.at(store, (path for path, _ in some))
        _record(store, [(indexed[path], sidecars) for path, sidecars in some if path in indexed])

    def drop(file_ids: np.ndarray) -> None:
        _apply_to_live(store, keywords.drop_sidecars(store, file_ids))

    store.write_in_turns(drop, keywords.outdated_sidecars(store), _AT_ONCE)


def of_outside_picture(store: Store, picture: Example) -> dict[str, int | None]:
    """Its keywords, each with its label if the index has that name."""
    facts = (value for value in picture.described.values() if isinstance(value, Facts))
    words = [word for one in facts for word in one.keywords]
    if picture.path:
        with suppress(PictureError):
            words[:0] = _read(_folder(picture.path.parent).to_read(picture.path.name))
    spelled = _by_key(words)
    ids = labels.ids_by_key(store, spelled)
    return {word: ids.get(key) for key, word in spelled.items()}


def write_sidecars(store: Store, guesses: bool, dry_run: bool, progress: Progress) -> SidecarReport:
    """Add each picture's facts to its sidecars, and with `guesses` its sure guess."""
    with store.reading():
        ids = np.flatnonzero(files.live(store))
        if not guesses:
            spoken_of = statements.facts_of(store).pictures, keywords.with_sidecars(store)
            ids = np.intersect1d(ids, np.concatenate(spoken_of))
    report, folder = SidecarReport([], []), lru_cache(256)(_folder)
    for done, some in enumerate(batches(ids, _AT_ONCE)):
        progress("Checking sidecars" if dry_run else "Writing sidecars", done * _AT_ONCE, len(ids))
        written = []
        for file, hash, facts, sure in _names_to_write(store, some):
            path = as_path(file.path)
            beside = folder(path.parent)
            if not (facts or (guesses and sure) or beside.to_read(path.name)):
                continue
            if reason := _obstacle(file, hash):
                report.skipped.append(Skipped(path, reason))
                continue
            for target in beside.to_write(path.name):
                try:
                    old = read_sidecar(target)
                    if not (new := revised(old, facts, sure, only_earlier=not guesses)):
                        continue
                    if not dry_run:
                        write_sidecar(target, new.packet)
                        written.append((file, sorted({target, *beside.to_read(path.name)})))
                    report.changes.append(SidecarChange(target, old is None, *new[1:]))
                except SidecarError as error:
                    report.skipped.append(Skipped(target, str(error)))
        # Noted now, they are not taken for another program's news after a name has changed.
        _record(store, written)
    return report


def _names_to_write(
    store: Store, ids: np.ndarray
) -> Iterator[tuple[File, str, list[str], list[str]]]:
    """Each file, its hash, its facts (unless it holds them all itself) and its sure guess."""
    with store.reading():
        known, inside = recognizing.evidence(store, ids), keywords.embedded(store, ids)
        hashes, found = contents.hashes_by_id(store, ids), defaultdict(list)
        for file in files.of_contents(store, ids):
            found[file.content_id].append(file)
    guesses = known.guesses()
    for row, (id, names) in enumerate(zip(ids.tolist(), known.labels(guesses), strict=True)):
        facts = [name.name for name in names if name.source != "guess"]
        if _by_key(facts).keys() <= _by_key(inside.get(id, ())).keys():
            facts = []
        sure = [known.names[guesses.leading[row]]] if guesses.sure[row] else []
        for file in found[id]:
            yield file, hashes[id], facts, sure


def _obstacle(file: File, hash: str) -> str | None:
    if owner := owner_of(as_path(file.path)):
        return f"it lies in {owner}, which another program manages"
    state = compare_with_index(file.path, file.stamp, hash)
    return {"offline": "it is offline", "changed": "it has changed since it was indexed"}.get(state)


def _record(store: Store, changed: Sequence[tuple[File, Sequence[Path]]]) -> None:
    read = {}
    for file, sidecars in changed:
        with suppress(PictureError):  # what it said before holds, and the next run tries again
            if file.content_id:
                read[file.id] = Sidecars(
                    file.id, file.content_id, _stamp(sidecars), _read(sidecars)
                )
    if read:
        with store.writing():
            _apply_to_live(store, keywords.record_sidecars(store, list(read.values())))


def _apply_to_live(store: Store, ids: np.ndarray) -> None:
    """A picture that has gone keeps the keywords that it had, like its other names."""
    apply(store, np.intersect1d(ids, np.flatnonzero(files.live(store))))


def _folder(path: Path) -> Folder:
    with suppress(OSError):
        return Folder(path, os.listdir(path))
    return Folder(path, [])


def _pictures_in(path: Path) -> Iterator[tuple[bytes, list[Path]]]:
    folder = _folder(path)
    return ((os.fsencode(path / name), folder.to_read(name)) for name in folder.pictures)


def _stamp(sidecars: Sequence[Path]) -> str:
    stamps = []
    for path in sidecars:
        with suppress(OSError):
            stamps.append(repr(tuple(stamp_of(path.stat()))))
    return " ".join(sorted(stamps))


def _read(sidecars: Sequence[Path]) -> list[str]:
    words: list[str] = []
    for path in sidecars:
        with open_steady(path) as (file, status):
            words += read_xmp(file.read(min(status.st_size, MOST_XMP_BYTES))).keywords
    return words


def _by_key(words: Iterable[str]) -> dict[str, str]:
    """Those that can be names, each once."""
    found: dict[str, str] = {}
    for word in dict.fromkeys(words):
        with suppress(UsageError):
            found.setdefault(spelling.key(word), spelling.clean(word))
    return found
