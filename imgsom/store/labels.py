"""Names, and the neurons and pictures that have them. Label id 0 stands for no label."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from sqlalchemy import Table, bindparam, delete, insert, select, union, update

from imgsom.color import RGB, to_hex
from imgsom.store import files
from imgsom.store.database import Store, among
from imgsom.store.maps import from_blob, to_blob
from imgsom.store.schema import (
    color_nodes,
    contents,
    examples,
    labels,
    neurons,
    picture_labels,
    prototypes,
    taught_colors,
)

EXAMPLE = np.dtype([("content", int), ("label", int), ("share", float)])
_USERS_WORK = (examples, picture_labels, taught_colors)


def names(store: Store) -> dict[int, str]:
    query = select(labels.c.id, labels.c.name)
    return store.cached("names", lambda: store.pairs(query))


def find(store: Store, key: str) -> int | None:
    return store.value(select(labels.c.id).where(labels.c.key == key))


def add(store: Store, name: str, key: str) -> int:
    """The id of the name with this key. The spelling that came first stays."""
    store.change(insert(labels).values(name=name, key=key).prefix_with("OR IGNORE"))
    return find(store, key) or 0


def respell(store: Store, id: int, name: str, key: str) -> None:
    store.change(update(labels).where(labels.c.id == id).values(name=name, key=key))


def merge(store: Store, id: int, into: int) -> None:
    for table in (*_USERS_WORK, neurons, prototypes, color_nodes):
        moved = update(table).where(table.c.label_id == id).values(label_id=into)
        store.change(moved.prefix_with("OR IGNORE"))
    remove(store, id)


def remove(store: Store, id: int) -> None:
    store.change(delete(labels).where(labels.c.id == id))


def in_use(store: Store) -> set[int]:
    """The labels that are on a neuron, a picture or a color, or that have examples."""
    columns = (select(table.c.label_id) for table in (*_USERS_WORK, neurons))
    return {id for (id,) in store.rows(union(*columns)) if id}


def of_neurons(store: Store) -> np.ndarray:
    def load() -> np.ndarray:
        rows = store.rows(select(neurons.c.label_id).order_by(neurons.c.id))
        return np.array([id or 0 for (id,) in rows], int)

    return store.cached("neuron labels", load)


def set_neurons(store: Store, by_index: Mapping[int, int]) -> None:
    statement = update(neurons).where(neurons.c.id == bindparam("index"))
    store.change(statement, [{"index": i, "label_id": id or None} for i, id in by_index.items()])


def read_examples(store: Store) -> np.ndarray:
    return np.array(list(map(tuple, store.rows(select(examples)))), EXAMPLE)


def add_examples(store: Store, label: int, content_ids: np.ndarray, share: float) -> None:
    rows = [{"content_id": id, "label_id": label, "share": share} for id in content_ids.tolist()]
    store.upsert(examples, rows)


def drop_examples(store: Store, label: int, content_ids: np.ndarray) -> None:
    which = among(examples.c.content_id, content_ids)
    store.change(delete(examples).where(examples.c.label_id == label, which))


def of_pictures(store: Store, content_ids: Iterable[int] | None = None) -> dict[int, int]:
    """The labels that were given to single contents: to these, or to any."""
    query = select(picture_labels.c.content_id, picture_labels.c.label_id)
    if not store.cached("any picture label", lambda: store.rows(query.limit(1))):
        return {}
    if content_ids is not None:
        query = query.where(among(picture_labels.c.content_id, content_ids))
    return store.pairs(query)


def set_pictures(store: Store, given: Iterable[tuple[int, int, Path | None]]) -> None:
    """Label contents. The path is only there to tell the user which picture it was."""
    rows = [
        {"content_id": content, "label_id": label, "source": "given"}
        | {"path": os.fsencode(path) if path else None}
        for content, label, path in given
    ]
    replaced = among(picture_labels.c.content_id, (row["content_id"] for row in rows))  # type: ignore[misc]
    store.change(delete(picture_labels).where(replaced))
    store.upsert(picture_labels, rows)


def drop_picture(store: Store, content_id: int) -> int:
    return store.change(delete(picture_labels).where(picture_labels.c.content_id == content_id))


def list_pictures(store: Store) -> list[tuple[int, str, bytes | None]]:
    """Label id, hash, and the path now or else the last known one."""
    c = picture_labels.c
    query = select(c.content_id, c.label_id, contents.c.hash, c.path).join(contents)
    rows, paths = store.tuples(query), {}  # type: ignore[var-annotated]
    for file in files.of_contents(store, (id for id, *_ in rows)):
        paths.setdefault(file.content_id, []).append(file.path)
    listed = [
        (label, hash, path if path in paths.get(id, [path]) else min(paths[id]))
        for id, label, hash, path in rows
    ]
    return sorted(listed, key=lambda row: row[2] or b"")


def hand_down(store: Store, old: int, new: int) -> None:
    """Give an edited picture's labels to its new content as well."""
    for table in (examples,) if of_pictures(store, [new]) else (picture_labels, examples):
        rows = store.rows(select(table).where(table.c.content_id == old))
        heirs = [row._asdict() | {"content_id": new} for row in rows]
        store.change(insert(table).prefix_with("OR IGNORE"), heirs)


def read_prototypes(store: Store) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the label ids of the nodes that corrections have added."""

    def load() -> tuple[np.ndarray, np.ndarray]:
        rows = store.rows(select(prototypes.c.weights, prototypes.c.label_id))
        return np.array([from_blob(row[0]) for row in rows]), np.array(
            [row[1] for row in rows], int
        )

    return store.cached("prototypes", load)


def replace_prototypes(store: Store, nodes: Iterable[tuple[np.ndarray, int]]) -> None:
    store.change(delete(prototypes))
    rows = [{"weights": to_blob(weights), "label_id": int(id)} for weights, id in nodes]
    store.change(insert(prototypes), rows)


def color_line(store: Store) -> list[tuple[RGB, str | None]]:
    return _named_colors(store, color_nodes)


def replace_color_line(store: Store, line: Iterable[tuple[RGB, int | None]]) -> None:
    store.change(delete(color_nodes))
    store.change(insert(color_nodes), [{"color": to_hex(rgb), "label_id": id} for rgb, id in line])


def of_colors(store: Store) -> dict[RGB, str]:
    return dict(_named_colors(store, taught_colors))


def set_color(store: Store, rgb: RGB, label: int) -> None:
    store.upsert(taught_colors, [{"color": to_hex(rgb), "label_id": label}])


def _named_colors(store: Store, table: Table) -> list:
    query = select(table.c.color, labels.c.name).select_from(table.outerjoin(labels))
    rows = store.rows(query.order_by(*table.primary_key))
    return [(tuple(bytes.fromhex(color[1:])), name) for color, name in rows]
