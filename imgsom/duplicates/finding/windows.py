"""The windows of a thumbnail that another picture might show, and the sweeps that try them.

A sweep files a few windows of every picture, and searches with many. Any crop, tilt or inset lies
close enough to one of those for their hashes to agree.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from imgsom.duplicates.alignment import box_transform, warp_each
from imgsom.duplicates.finding.hashing import FREQUENCIES, hash_windows
from imgsom.features.fingerprint import THUMBNAIL_SIDE

Span = tuple[float, float]  # from and to, along one axis; backward if it is mirrored
Grid = tuple[Sequence[Span], Sequence[Span]]  # each span down with each span across

STEP = 0.095  # between windows, in their own length
MIDDLE = 0.7  # of the shorter side: a square this large stays inside however it is turned
MIDDLE_SIDE = 24  # pixels
EDGE = 0.28


class Windows:
    """Grids of windows, on the thumbnail or on its middle square, turned by each of `angles`."""

    def __init__(
        self, grids: Sequence[Grid], angles: Sequence[float] = (0,), in_middle: bool = False
    ) -> None:
        self._side = side = MIDDLE_SIDE if in_middle else THUMBNAIL_SIDE
        spans = np.array([(y, x) for down, across in grids for y in down for x in across])
        distinct, pairs = np.unique(spans.reshape(-1, 2), axis=0, return_inverse=True)
        self._waves, self._pairs = _cosines(distinct, side), pairs.reshape(-1, 2)
        self._boxes = box_transform(spans[:, [1, 0, 1, 0], [0, 0, 1, 1]])
        self._turns = np.array([_turn(angle) for angle in angles])
        self._in_middle = in_middle
        self.fills_cell = np.tile(is_cell(self._boxes, 0.05), len(angles)) & (not in_middle)

    def __len__(self) -> int:
        return len(self._turns) * len(self._boxes)

    def hashes(self, thumbnails: np.ndarray, middles: np.ndarray, key_bits: int) -> np.ndarray:
        """(3, pictures, windows), given the transform of each middle square into its thumbnail."""
        views = thumbnails.astype(np.float32)
        if self._in_middle or len(self._turns) > 1:
            views = warp_each(views, self._frames(middles)[:, None] @ self._turns, self._side)
        views = views.reshape(-1, self._side, self._side)
        hashes = hash_windows(views, self._waves, self._pairs, key_bits)
        return hashes.reshape(3, len(thumbnails), len(self))

    def shapes(self, sizes: np.ndarray) -> np.ndarray:
        """(pictures, windows) logarithms of width over height, for thumbnails of these sizes."""
        sides = abs(self._turns[:, None] @ self._boxes).reshape(-1, 3, 3)[:, :2, :2]
        widths, heights = (sizes @ sides[..., axis].T.astype(np.float32) for axis in (0, 1))
        return np.log(widths / heights) * (not self._in_middle)

    def transforms(self, windows: np.ndarray, middles: np.ndarray) -> np.ndarray:
        """For one window of each picture, its transform into the thumbnail."""
        turns, boxes = np.divmod(windows, len(self._boxes))
        return self._frames(middles) @ self._turns[turns] @ self._boxes[boxes]

    def _frames(self, middles: np.ndarray) -> np.ndarray:
        return middles if self._in_middle else np.broadcast_to(np.eye(3), middles.shape)


class Sweep(NamedTuple):
    filed: Windows
    queries: Windows
    partners: int  # the most pictures that one picture may propose
    least_likeness: float  # of two hashes
    least_correlation: float  # of two windows, once they are aligned
    may_move: bool = True  # whether aligning two windows tells where the rest of the picture lies
    may_jut_out: bool = False  # with empty corners or another photo, and still be a copy
    least_tallness: float = 0.0  # height over width, of the pictures that search


def middle_squares(sizes: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Transforms into thumbnails, which show these boxes of pictures of these (width, height)."""
    half = MIDDLE / 2 * sizes.min(axis=1, keepdims=True) / sizes
    return np.linalg.inv(box_transform(boxes)) @ box_transform(np.hstack([0.5 - half, 0.5 + half]))


def is_cell(transforms: np.ndarray, slack: float) -> np.ndarray:
    """Whether each window is the whole, a half or a quarter: a picture may be squashed to that."""
    corners = (transforms @ [[0, 1, 0], [0, 0, 1], [1, 1, 1]])[:, :2]
    return (abs(corners - (2 * corners).round() / 2) <= slack).all(axis=(1, 2))


def _sliding(*lengths: float) -> list[Span]:
    return [
        (start, start + length)
        for length in lengths
        for start in np.linspace(0, 1 - length, ceil((1 - length) / (STEP * length)) + 1)
    ]


def _centered(*lengths: float) -> list[Span]:
    return [(0.5 - length / 2, 0.5 + length / 2) for length in lengths]


def _cosines(spans: np.ndarray, side: int) -> np.ndarray:
    """(spans, FREQUENCIES, side) waves, each averaged over the pixels that it meets."""
    start, end = spans.T[:, :, None, None]
    edges = ((np.linspace(0, 1, side + 1) - start) / (end - start)).clip(0, 1)
    integrals = edges * np.sinc(np.arange(FREQUENCIES)[:, None] * edges)
    waves = np.diff(integrals) * np.sign(end - start)
    return waves.astype(np.float32)


def _turn(degrees: float) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin, (1 - cos + sin) / 2], [sin, cos, (1 - cos - sin) / 2], [0, 0, 1]])


_WHOLE, _BOTH_WAYS = [(0.0, 1.0)], [(0.0, 1.0), (1.0, 0.0)]
_EDGES = [(0.0, EDGE), (1 - EDGE, 1.0)]
_WHOLE_AND_EDGES = Windows([(_WHOLE + _EDGES, _WHOLE), (_WHOLE, _EDGES)])
_SHALLOW = _sliding(1, 0.86, 0.73)
_HALVES, _CUT_TO_FIT = [(0.0, 0.5), (0.5, 1.0)], _centered(*0.89 ** np.arange(1, 9))
_DEEP = 0.62, 0.52, 0.44

# The whole picture and its common crops, in all eight orientations.
COMMON = Sweep(
    Windows([(_BOTH_WAYS, _BOTH_WAYS)], angles=(0, 90)),
    Windows([(_SHALLOW, _SHALLOW)]),
    partners=4,
    least_likeness=0.62,
    least_correlation=0.72,
)
# Deep crops, and the strips that a picture fills in a collage.
INSETS = Sweep(
    Windows([(_WHOLE, _BOTH_WAYS)]),
    Windows(
        [
            (_sliding(0.73), _sliding(0.62)),
            (_sliding(0.62), _sliding(0.73, 0.62, 0.52)),
            (_sliding(0.52), _sliding(*_DEEP)),
            (_sliding(0.44), _sliding(0.52, 0.44)),
            (_sliding(*_DEEP, 0.37), _WHOLE),
            (_WHOLE, _sliding(*_DEEP, 0.37, 0.31)),
        ]
    ),
    partners=3,
    least_likeness=0.62,
    least_correlation=0.85,
)
# A picture anywhere on a phone's screen, in a post or a chat.
SCREENS = Sweep(
    Windows([(_WHOLE, _WHOLE)]),
    Windows(
        [
            (_sliding(0.73, *_DEEP, 0.37, 0.31, 0.26, 0.22), _centered(1, 0.92, 0.83)),
            (_sliding(*_DEEP, 0.37, 0.31, 0.26, 0.22), _sliding(0.88, 0.75, 0.64)),
        ]
    ),
    partners=3,
    least_likeness=0.62,
    least_correlation=0.85,
    least_tallness=1.6,
)
# One half of a collage, which shows the middle of a picture that was cut to fit.
PANELS = Sweep(
    Windows([(_WHOLE, _HALVES), (_HALVES, _WHOLE)]),
    Windows([(_WHOLE, _CUT_TO_FIT), (_CUT_TO_FIT, _WHOLE)]),
    partners=1,
    least_likeness=0.72,
    least_correlation=0.95,
    may_jut_out=True,
)
# Turns about the middle by any angle, whether the canvas grew or the corners were cut away.
TILTS = Sweep(
    Windows([(_BOTH_WAYS, _BOTH_WAYS)], angles=(0, 90), in_middle=True),
    Windows(
        [(span, span) for step in range(7) for span in [_centered(0.87**step)]],
        angles=range(9, 90, 9),
        in_middle=True,
    ),
    partners=2,
    least_likeness=0.69,
    least_correlation=0.9,
    may_jut_out=True,
)
# Nothing has moved. Whatever was laid over a picture leaves the strip along one edge as it was.
IN_PLACE = Sweep(
    _WHOLE_AND_EDGES,
    _WHOLE_AND_EDGES,
    partners=3,
    least_likeness=0.7,
    least_correlation=0.9,
    may_move=False,
)

SWEEPS = COMMON, INSETS, SCREENS, PANELS, TILTS, IN_PLACE
