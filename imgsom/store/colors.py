"""The color map's nodes, and the colors that the user has taught."""

from collections.abc import Iterable

from sqlalchemy import Table, delete, insert, select

from imgsom.color import RGB, to_hex
from imgsom.store.database import Store
from imgsom.store.schema import color_nodes, labels, taught_colors


def nodes(store: Store) -> list[tuple[RGB, str | None]]:
    return _named_colors(store, color_nodes)


def replace_nodes(store: Store, line: Iterable[tuple[RGB, int | None]]) -> None:
    store.change(delete(color_nodes))
    store.change(insert(color_nodes), [{"color": to_hex(rgb), "label_id": id} for rgb, id in line])


def taught(store: Store) -> dict[RGB, str]:
    return dict(_named_colors(store, taught_colors))


def teach(store: Store, rgb: RGB, label: int) -> None:
    store.upsert(taught_colors, [{"color": to_hex(rgb), "label_id": label}])


def _named_colors(store: Store, table: Table) -> list:
    query = select(table.c.color, labels.c.name).select_from(table.outerjoin(labels))
    rows = store.rows(query.order_by(*table.primary_key))
    return [(tuple(bytes.fromhex(color[1:])), name) for color, name in rows]
