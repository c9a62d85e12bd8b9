"""Naming colors with a one-dimensional map, after Max Dennis Luesebrink's article of 2003.

A map trained on random colors has no node near black, white or a pure color, and so misnames
them. Here a taught color that is far from every node gets its own, and the taught colors
themselves count beside the nodes, so that no lesson can undo another.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from imgsom import som
from imgsom.color import RGB, color_name, from_oklab, to_oklab

NODES = 48
_SAMPLES = 2000
# Stretching a and b makes the line of nodes run through one hue before it takes up the next.
_TRAINING_SCALE = np.array([1, 2, 2], np.float32)

# Distances, on a scale where black and white lie 1 apart.
_SHARES_NODE = 0.08
_MERGES = 0.12
_SURE = 0.10
_MAYBE = 0.25
# A name is sure only if every other name is this many times as far.
_CLEAR_LEAD = 1.5

_DARK_BELOW, _LIGHT_ABOVE = 0.45, 0.75
_NEUTRAL_CHROMA, _VIVID_CHROMA, _VIVID_SATURATION = 0.02, 0.07, 0.6


@dataclass(frozen=True)
class ColorNode:
    rgb: RGB
    name: str | None = None


@dataclass(frozen=True)
class Recognition:
    name: str | None
    certainty: Literal["sure", "maybe", "unknown"]
    node: int
    """The nearest node that has the name, or for an unknown color the nearest of all."""
    tone: str
    """Lightness and saturation apart from hue, such as "dark, vivid"."""
    css_name: str


def first_nodes(seed: int = 0) -> list[ColorNode]:
    """A line of nameless nodes, trained on random colors until they settle."""
    colors = np.random.default_rng(seed).integers(0, 256, (_SAMPLES, 3))
    phases = [som.Phase(10, (0.5, 0.05), (NODES / 2, 3)), som.Phase(10, (0.05, 0), (3, 1))]
    line = som.SOM(NODES, seed=seed, phases=phases, neighborhood="linear", start="samples")
    line.fit(to_oklab(colors) * _TRAINING_SCALE)
    return [ColorNode(_as_rgb(oklab)) for oklab in line.weights_ / _TRAINING_SCALE]


def recognize(nodes: Sequence[ColorNode], taught: Mapping[RGB, str], rgb: RGB) -> Recognition:
    known = {node.rgb: node.name for node in nodes if node.name is not None} | dict(taught)
    names, distances = list(known.values()), _distances(list(known), rgb)
    if distances.min(initial=np.inf) > _MAYBE:
        return Recognition(None, "unknown", _nearest(nodes, rgb), _tone(rgb), color_name(rgb))
    name, distance = names[distances.argmin()], distances.min()
    rival = distances.min(where=[other != name for other in names], initial=np.inf)
    is_sure = distance <= _SURE and distance * _CLEAR_LEAD <= rival
    node = _nearest(nodes, rgb, name)
    return Recognition(name, "sure" if is_sure else "maybe", node, _tone(rgb), color_name(rgb))


def teach(
    nodes: Sequence[ColorNode], taught: Mapping[RGB, str], rgb: RGB, name: str
) -> list[ColorNode]:
    """The nodes after a lesson, which `taught` may hold already. It replaces one for `rgb`."""
    taught = {**taught, rgb: name}
    rivals = [color for color, other in taught.items() if other != name]
    nodes = _drop_stale_names(nodes, taught)
    place = _nearest(nodes, rgb)
    node = nodes[place]
    distance = _distance(node.rgb, rgb)
    if distance <= _SHARES_NODE and node.name in {None, name} and _clear(node, rivals, distance):
        nodes[place] = replace(node, name=name)
    else:
        place = _place_in_line(nodes, rgb)
        nodes.insert(place, ColorNode(rgb, name))
    return _merge(nodes, place, rivals)


def unteach(nodes: Sequence[ColorNode], taught: Mapping[RGB, str], name: str) -> list[ColorNode]:
    """The nodes without a name. Those that were inserted for its colors in `taught` go too."""
    kept = [node for node in nodes if not (node.name == name == taught.get(node.rgb))]
    return [ColorNode(node.rgb) if node.name == name else node for node in kept or nodes]


def _drop_stale_names(nodes: Sequence[ColorNode], taught: Mapping[RGB, str]) -> list[ColorNode]:
    """A node keeps its name while it stands for a color that is taught under that name."""
    used = {(_nearest(nodes, rgb, name), name) for rgb, name in taught.items()}
    return [
        node if (place, node.name) in used else ColorNode(node.rgb)
        for place, node in enumerate(nodes)
    ]


def _place_in_line(nodes: Sequence[ColorNode], rgb: RGB) -> int:
    """Where a new node lengthens the line least."""
    colors = [node.rgb for node in nodes]
    reach = _distances(colors, rgb)
    detours = reach[:-1] + reach[1:] - _distances(colors[:-1], colors[1:])
    return int(np.argmin([reach[0], *detours, reach[-1]]))


def _merge(nodes: list[ColorNode], place: int, rivals: list[RGB]) -> list[ColorNode]:
    """Join a node with close ones of its name, unless another name's color lies between."""
    node = nodes[place]
    for other_place, other in enumerate(nodes):
        if other_place == place or other.name != node.name:
            continue
        gap = _distance(node.rgb, other.rgb)
        middle = ColorNode(_as_rgb(to_oklab([node.rgb, other.rgb]).mean(axis=0)), node.name)
        if gap <= _MERGES and _clear(middle, rivals, gap / 2):
            nodes[other_place] = middle
            del nodes[place]
            return _merge(nodes, other_place - (other_place > place), rivals)
    return nodes


def _clear(node: ColorNode, rivals: list[RGB], radius: float) -> bool:
    return bool((_distances(rivals, node.rgb) > radius).all())


def _nearest(nodes: Sequence[ColorNode], rgb: RGB, name: str | None = None) -> int:
    """The nearest node; with `name`, one that has it, if any does."""
    lacks_name = np.array([name is not None and node.name != name for node in nodes])
    return int(np.lexsort((_distances([node.rgb for node in nodes], rgb), lacks_name))[0])


def _distance(first: RGB, second: RGB) -> float:
    return float(_distances([first], second)[0])


def _distances(colors: Sequence[RGB], others: RGB | Sequence[RGB]) -> np.ndarray:
    """How far apart colors are as to their names, which follow hue more than strength.

    As in CIE94, differences of chroma and of hue count for less among strong colors.
    """
    (light, tint), (other_light, other_tint) = _light_and_tint(colors), _light_and_tint(others)
    chroma, other_chroma = np.abs(tint), np.abs(other_tint)
    strength = (chroma + other_chroma) / 2
    in_chroma = (chroma - other_chroma) ** 2
    in_hue = np.maximum(np.abs(tint - other_tint) ** 2 - in_chroma, 0)
    in_tint = in_chroma / (1 + 12 * strength) ** 2 + in_hue / (1 + 4 * strength) ** 2
    return np.sqrt((light - other_light) ** 2 + 3**2 * in_tint)


def _light_and_tint(colors: RGB | Sequence[RGB]) -> tuple[np.ndarray, np.ndarray]:
    """Oklab's L, with the darkest shades drawn together as on a screen, and a + bi."""
    light, a, b = to_oklab(np.reshape(colors, (-1, 3))).astype(float).T
    return light**1.3, a + 1j * b


def _tone(rgb: RGB) -> str:
    light, a, b = to_oklab(rgb)
    lightness = "dark" if light < _DARK_BELOW else "light" if light > _LIGHT_ABOVE else "medium"
    chroma = np.hypot(a, b)
    if chroma < _NEUTRAL_CHROMA:
        return f"{lightness}, neutral"
    is_vivid = chroma >= _VIVID_CHROMA and 1 - min(rgb) / max(rgb) >= _VIVID_SATURATION
    return f"{lightness}, {'vivid' if is_vivid else 'muted'}"


def _as_rgb(oklab: np.ndarray) -> RGB:
    red, green, blue = from_oklab(oklab).tolist()
    return red, green, blue
