"""Names, the neurons and colors that show them, and what is derived for guessing them.

Label id 0 stands for no label.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from sqlalchemy import Table, bindparam, delete, exists, insert, select, update

from imgsom.color import RGB, to_hex
from imgsom.store.database import Store, among, checksum
from imgsom.store.schema import (
    color_nodes,
    examples,
    keywords,
    labels,
    learned,
    neurons,
    picture_labels,
    taught_colors,
)
from imgsom.store.statements import Kind


def names(store: Store) -> dict[int, str]:
    query = select(labels.c.id, labels.c.name)
    return store.cached("names", lambda: dict(store.tuples(query)))


def ids_by_key(store: Store, keys: Iterable[str]) -> dict[str, int]:
    return dict(store.tuples(select(labels.c.key, labels.c.id).where(among(labels.c.key, keys))))


def add(store: Store, names_by_key: Mapping[str, str]) -> dict[str, int]:
    """The id for each key. The spelling that came first stays."""
    rows = [{"name": name, "key": key} for key, name in names_by_key.items()]
    store.change(insert(labels).prefix_with("OR IGNORE"), rows)
    return ids_by_key(store, names_by_key)


def respell(store: Store, id: int, name: str, key: str) -> None:
    store.change(update(labels).where(labels.c.id == id).values(name=name, key=key))


def merge(store: Store, id: int, into: int) -> None:
    for table in (picture_labels, examples, keywords, neurons, taught_colors, color_nodes):
        moved = update(table).where(table.c.label_id == id).values(label_id=into)
        store.change(moved.prefix_with("OR IGNORE"))
    remove(store, [id])


def remove(store: Store, ids: Iterable[int]) -> None:
    store.change(delete(labels).where(among(labels.c.id, ids)))


def unused(store: Store, ids: Iterable[int]) -> list[int]:
    """Those that no picture and no color has."""
    free = [~exists().where(table.c.label_id == labels.c.id) for table in (examples, taught_colors)]
    facts = (
        picture_labels.c.label_id == labels.c.id,
        picture_labels.c.source != Kind.REJECTED.source,
    )
    query = select(labels.c.id).where(among(labels.c.id, ids), *free, ~exists().where(*facts))
    return store.integers(query).tolist()


def chosen_names(store: Store) -> list[str]:
    """Those that a person typed or filed pictures under, as opposed to keywords and colors."""
    c, sources = picture_labels.c, [Kind.GIVEN.source, Kind.FOLDER.source]
    is_fact = exists().where(c.label_id == labels.c.id, c.source.in_(sources))
    is_lesson = exists().where(examples.c.label_id == labels.c.id)
    return [name for (name,) in store.tuples(select(labels.c.name).where(is_fact | is_lesson))]


def of_neurons(store: Store) -> np.ndarray:
    def load() -> np.ndarray:
        rows = store.rows(select(neurons.c.label_id).order_by(neurons.c.id))
        return np.array([id or 0 for (id,) in rows], int)

    return store.cached("neuron labels", load)


def set_neurons(store: Store, by_index: Mapping[int, int]) -> None:
    statement = update(neurons).where(neurons.c.id == bindparam("index"))
    store.change(statement, [{"index": i, "label_id": id or None} for i, id in by_index.items()])


def read_learned(store: Store, keys: Iterable[str]) -> dict[str, bytes]:
    """Parts of the predictor, and the meanings of words. All can be computed again."""
    rows = store.tuples(select(learned).where(among(learned.c.key, keys)))
    if any(checksum(data) != expected for _, expected, data in rows):
        raise store.damaged("what it has learned of names")
    return {key: data for key, _, data in rows}


def learned_keys(store: Store, prefix: str) -> set[str]:
    return {key for (key,) in store.tuples(select(learned.c.key)) if key.startswith(prefix)}


def write_learned(store: Store, parts: Mapping[str, bytes]) -> bool:
    """It returns whether any of them is news."""
    query = select(learned.c.key, learned.c.checksum).where(among(learned.c.key, parts))
    stored = dict(store.tuples(query))
    rows = [(key, checksum(data), data) for key, data in parts.items()]
    store.upsert(learned, news := [row for row in rows if stored.get(row[0]) != row[1]])
    return bool(news)


def drop_learned(store: Store, keys: Iterable[str]) -> None:
    store.change(delete(learned).where(among(learned.c.key, keys)))


def color_line(store: Store) -> list[tuple[RGB, str | None]]:
    return _named_colors(store, color_nodes)


def replace_color_line(store: Store, line: Iterable[tuple[RGB, int | None]]) -> None:
    store.change(delete(color_nodes))
    store.change(insert(color_nodes), [{"color": to_hex(rgb), "label_id": id} for rgb, id in line])


def of_colors(store: Store) -> dict[RGB, str]:
    return dict(_named_colors(store, taught_colors))


def set_color(store: Store, rgb: RGB, label: int) -> None:
    store.upsert(taught_colors, [(to_hex(rgb), label)])


def _named_colors(store: Store, table: Table) -> list:
    query = select(table.c.color, labels.c.name).select_from(table.outerjoin(labels))
    rows = store.rows(query.order_by(*table.primary_key))
    return [(tuple(bytes.fromhex(color[1:])), name) for color, name in rows]
