"""Whether two overlaid pictures have the same colors, give or take a filter."""

from dataclasses import dataclass

import numpy as np

from imgsom.duplicates.detail import Detail
from imgsom.duplicates.filters import warp
from imgsom.duplicates.overlay import depth_inside

GRAY_CHROMA = 4.0  # a picture whose strongest colors are weaker than this is gray
REPAINTED = 30.0  # unexplained chroma, which means that something has another color
SAME_HUE = 0.9  # the cosine between the two pictures' chroma


@dataclass(frozen=True)
class Hues:
    is_gray: tuple[bool, bool]
    repainted: bool  # beyond what a change of saturation, white balance or tint does
    same_hue: bool


def compare_hues(first: Detail, second: Detail, placement: np.ndarray) -> Hues:
    shape = first.colors.shape[1:]
    shared = depth_inside(placement, shape, second.box) > 1
    shared &= depth_inside(np.eye(3), shape, first.box) > 1
    if not shared.any():
        shared[:] = True
    one = first.colors[:, shared]
    other = np.array([warp(plane, placement, shape)[shared] for plane in second.colors])
    first_gray, second_gray = (_strongest(colors[1:]) < GRAY_CHROMA for colors in (one, other))
    if first_gray or second_gray:
        return Hues((first_gray, second_gray), repainted=False, same_hue=True)
    # Only what is colored in both counts, so a caption or a clipped highlight does not.
    norms = np.hypot(*one[1:]) @ np.hypot(*other[1:])
    return Hues(
        (False, False),
        repainted=min(_unexplained(one, other), _unexplained(other, one)) > REPAINTED,
        same_hue=bool((one[1:] * other[1:]).sum() > SAME_HUE * norms),
    )


def _unexplained(source: np.ndarray, target: np.ndarray) -> float:
    """What is left of the target's chroma after a gain on the source's and a tint by brightness."""
    brightness = np.vander(target[0] / 255, 3)
    chroma = np.vstack([source[1:], target[1:]]).T
    chroma = chroma - brightness @ np.linalg.lstsq(brightness, chroma)[0]
    given, wanted = chroma[:, :2], chroma[:, 2:]
    gain = max(0.0, (given * wanted).sum() / ((given * given).sum() + 1))
    return _strongest((wanted - gain * given).T)


def _strongest(chroma: np.ndarray) -> float:
    return float(np.hypot(*chroma).max())
