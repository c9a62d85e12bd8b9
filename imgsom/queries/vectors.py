"""The search index's vectors, for other programs."""

import numpy as np

from imgsom import mapping
from imgsom.queries.matches import Hit, labelled
from imgsom.queries.selection import allowed
from imgsom.records import Match, Selection, Vectors
from imgsom.store import pictures
from imgsom.store.database import Store
from imgsom.system import batches

_CONTENTS_A_READ = 16384


def vectors(store: Store, by: str | None, selection: Selection) -> Vectors:
    """A row for each chosen file, in order of path. No single read keeps a writer waiting."""
    with store.reading():
        index = mapping.current(store)[0]
        shares, ids = index.measure(by)[1], np.flatnonzero(allowed(store, selection))
        width = index.vectors(shares, ids[:0]).shape[1]
    rows: list[tuple[pictures.Picture, Match]] = []
    for some in batches(ids, _CONTENTS_A_READ):
        with store.reading():
            found = [one for group in pictures.of_contents(store, some, selection) for one in group]
            matches = labelled(store, list(map(Hit, found))).matches()
        rows += zip(found, matches, strict=True)
    rows.sort(key=lambda row: row[0].path)
    owners = np.array([picture.content_id for picture, _ in rows], np.int64)
    matrix = np.empty((len(rows), width), np.float32)
    for places in batches(np.argsort(owners), _CONTENTS_A_READ):
        with store.reading():
            index.check_current()
            matrix[places] = index.vectors(shares, owners[places])
    return Vectors([match.path for _, match in rows], matrix, [match.label for _, match in rows])
