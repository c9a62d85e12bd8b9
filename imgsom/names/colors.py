"""The color map as the index keeps it."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real

from imgsom.color import RGB, parse_color
from imgsom.errors import UsageError
from imgsom.names import color_map
from imgsom.names.color_map import ColorNode
from imgsom.names.spelling import label_id
from imgsom.records import Answer, Neuron
from imgsom.store import labels
from imgsom.store.database import Store
from imgsom.store.opening import is_writable

_MEANT_AS_COLOR = re.compile(r"#\w*|[-0-9., ]+")


def as_color(thing: object) -> RGB | None:
    """The color that `whatis` was given, or None for what must be a picture."""
    if isinstance(thing, tuple | list) and thing and all(isinstance(n, Real) for n in thing):
        return parse_color(" ".join(map(str, thing)))
    if not isinstance(thing, str) or os.path.lexists(thing):
        return None
    if _MEANT_AS_COLOR.fullmatch(thing):
        return parse_color(thing)
    with suppress(UsageError):
        return parse_color(thing)
    return None


def nodes(store: Store) -> list[ColorNode]:
    """The map's nodes. It is trained on first use."""
    return [ColorNode(*node) for node in labels.color_line(store)] or color_map.first_nodes()


def ensure_map(store: Store) -> None:
    store.create()
    if not labels.color_line(store) and is_writable(store.path):
        with store.writing():
            _save(store, nodes(store))


def recognize(store: Store, rgb: RGB) -> Answer:
    found = color_map.recognize(nodes(store), labels.of_colors(store), rgb)
    return Answer(found.name, found.certainty, Neuron(0, found.node), found.tone, found.css_name)


def teach(store: Store, rgb: RGB, name: str) -> None:
    id = label_id(store, name)
    labels.set_color(store, rgb, id)
    _save(
        store, color_map.teach(nodes(store), labels.of_colors(store), rgb, labels.names(store)[id])
    )


def unteach(store: Store, label: int) -> None:
    name, taught = labels.names(store)[label], labels.of_colors(store)
    if name in taught.values():
        _save(store, color_map.unteach(nodes(store), taught, name))


def taught_names(store: Store) -> dict[str, RGB]:
    """For a name that was taught for several colors, the one nearest to their middle."""
    shades: dict[str, list[RGB]] = {}
    for rgb, name in labels.of_colors(store).items():
        shades.setdefault(name, []).append(rgb)
    return {name: _most_central(group) for name, group in shades.items()}


def _most_central(group: list[RGB]) -> RGB:
    return min(group, key=lambda rgb: sum(math.dist(rgb, other) for other in group))


def _save(store: Store, line: Sequence[ColorNode]) -> None:
    ids = {name: id for id, name in labels.names(store).items()}
    labels.replace_color_line(store, [(node.rgb, ids.get(node.name or "")) for node in line])
