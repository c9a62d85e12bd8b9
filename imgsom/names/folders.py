"""Naming pictures by the folders that they lie in, as data sets are laid out."""

import os
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from imgsom import mapping
from imgsom.errors import FolderError
from imgsom.identity import as_path, as_prefix
from imgsom.names import meanings, spelling
from imgsom.names.teaching import FACTS_AT_ONCE, changing
from imgsom.records import FolderNames
from imgsom.store import files, statements
from imgsom.store.database import Store
from imgsom.store.statements import Kind
from imgsom.system import batches


def name_by_folders(store: Store, folder: Path) -> FolderNames:
    """Each picture gets the name of its subfolder, in place of one that it had from an earlier."""
    mapping.current(store)
    if not files.has_any(store, folder):
        raise FolderError(f"No indexed picture is in {folder}. Add it with: imgsom index FOLDER")
    paths, spelled = _by_subfolder(store, folder)
    if not spelled:
        raise FolderError(f"{folder} has no pictures in subfolders. Give the folder above them.")
    meanings.learn(store, spelled.values())
    prefix, touched = as_prefix(folder), set[int]()

    def write(ids: np.ndarray) -> None:
        # A copy elsewhere may have its name from there.
        elsewhere = (f for f in files.of_contents(store, ids) if not f.path.startswith(prefix))
        only_here = np.setdiff1d(ids, [file.content_id or 0 for file in elsewhere])
        touched.update(statements.drop(store, only_here, Kind.FOLDER))
        pairs = [(id, spelled[key]) for id in ids.tolist() for key in paths[id]]
        label_ids = spelling.label_ids(store, (name for _, name in pairs))
        rows = np.array([(id, label_ids[name]) for id, name in pairs], int).reshape(-1, 2)
        statements.add(store, rows[:, 0], rows[:, 1], Kind.FOLDER)
        touched.update(label_ids.values())

    store.write_in_turns(write, np.array(sorted(paths)), FACTS_AT_ONCE // 2)
    with changing(store) as changed:
        changed |= touched
    several = (sorted(map(as_path, some.values())) for some in paths.values() if len(some) > 1)
    named = sum(map(bool, paths.values()))
    return FolderNames(named, sorted(spelled.values()), sorted(several), len(paths) - named)


def _by_subfolder(store: Store, folder: Path) -> tuple[dict[int, dict[str, bytes]], dict[str, str]]:
    """For each content a path in each subfolder, by the key of its name; and those names."""
    paths: dict[int, dict[str, bytes]] = defaultdict(dict)
    spelled: dict[str, str] = {}

    @cache
    def key_of(subfolder: bytes) -> str | None:
        if not (name := subfolder.decode(errors="replace")[: spelling.LONGEST_NAME]).strip():
            return None
        spelled.setdefault(spelling.key(name), spelling.clean(name))
        return spelling.key(name)

    start, separator = len(as_prefix(folder)), os.fsencode(os.sep)
    for ids in batches(files.ids_at(store, folder), FACTS_AT_ONCE):
        for file in files.with_ids(store, ids):
            if file.content_id:
                own = paths[file.content_id]
                subfolder, is_below, _ = file.path[start:].partition(separator)
                if is_below and (key := key_of(subfolder)):
                    own.setdefault(key, file.path)
    return paths, spelled
