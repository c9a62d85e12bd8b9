"""What an index holds, for `info`."""

import os

from imgsom.indexing.model import stored_model
from imgsom.records import Folder, Info
from imgsom.store import files, folders, labels, maps, placements
from imgsom.store.database import Store


def summarize(store: Store) -> Info:
    trained, model = maps.read(store), stored_model(store)
    given = [(files.as_path(f.path), f.excludes) for f in folders.read(store) if f.given]
    return Info(
        database=store.path,
        bytes=store.path.stat().st_size,
        pictures=files.count(store),
        distinct=int(placements.live(store).sum()),
        folders=[
            Folder(path, files.count(store, path), _has_entries(path), list(excludes))
            for path, excludes in given
        ],
        skipped=files.skipped(store),
        damaged=files.damaged(store),
        labels=len(labels.names(store)),
        model=model.name if model else None,
        map=trained.training if trained else None,
    )


def _has_entries(folder: os.PathLike[str]) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(not entry.name.startswith(".") for entry in entries)
    except OSError:
        return False
