"""The windows of a thumbnail that another picture might show."""

from collections.abc import Sequence

import numpy as np

from imgsom.duplicates.alignment import box_transform, warp_each
from imgsom.duplicates.finding.hashing import cosines, hash_windows
from imgsom.duplicates.finding.thumbnails import Thumbnails
from imgsom.features.fingerprint import THUMBNAIL_SIDE

Span = tuple[float, float]  # from and to, along one axis; backward if it is mirrored
Grid = tuple[Sequence[Span], Sequence[Span]]  # each span down with each span across

MIDDLE = 0.7  # of the shorter side: a square this large stays inside however it is turned
MIDDLE_SIDE = 24  # pixels


class Windows:
    """Grids of windows, on the thumbnail or on its middle square, turned by each of `angles`."""

    def __init__(
        self, grids: Sequence[Grid], angles: Sequence[float] = (0,), in_middle: bool = False
    ) -> None:
        # In order, windows that share their span across also share half of their cosine transform.
        spans = np.array(sorted((x, y) for down, across in grids for y in down for x in across))
        distinct, pairs = np.unique(spans.reshape(-1, 2), axis=0, return_inverse=True)
        self._in_middle, self._side = in_middle, MIDDLE_SIDE if in_middle else THUMBNAIL_SIDE
        self._waves, self._pairs = cosines(distinct, self._side), pairs.reshape(-1, 2)
        self._turns = np.array([_turn(angle) for angle in angles])
        boxes = box_transform(spans.transpose(0, 2, 1).reshape(-1, 4))
        self._transforms = (self._turns[:, None] @ boxes).reshape(-1, 3, 3)
        self.fills_cell = is_cell(self._transforms, 0.05) & (not in_middle)

    def __len__(self) -> int:
        return len(self._transforms)

    def hashes(self, thumbnails: Thumbnails, key_bits: int) -> np.ndarray:
        """(3, pictures, windows), as `hash_windows` gives them."""
        views, side = thumbnails.grays, self._side
        if self._in_middle or len(self._turns) > 1:
            views = warp_each(views, self._frames(thumbnails)[:, None] @ self._turns, side)
        hashes = hash_windows(views.reshape(-1, side, side), self._waves, self._pairs, key_bits)
        return hashes.reshape(3, -1, len(self))

    def shapes(self, thumbnails: Thumbnails) -> np.ndarray:
        """(pictures, windows) logarithms of width over height."""
        sizes = thumbnails.sizes * (thumbnails.boxes[:, 2:] - thumbnails.boxes[:, :2])
        widths, heights = sizes @ abs(self._transforms[:, :2, :2]).T.astype(np.float32)
        return np.log(widths / heights) * (not self._in_middle)

    def transforms(self, thumbnails: Thumbnails, windows: np.ndarray) -> np.ndarray:
        """For one window of each thumbnail, its transform into that."""
        return self._frames(thumbnails) @ self._transforms[windows]

    def _frames(self, thumbnails: Thumbnails) -> np.ndarray:
        _, boxes, sizes = thumbnails
        if not self._in_middle:
            return np.broadcast_to(np.eye(3), (len(boxes), 3, 3))
        half = MIDDLE / 2 * sizes.min(axis=1, keepdims=True) / sizes
        squares = box_transform(np.hstack([0.5 - half, 0.5 + half]))
        return np.linalg.inv(box_transform(boxes)) @ squares


def is_cell(transforms: np.ndarray, slack: float) -> np.ndarray:
    """Whether each window is the whole, a half or a quarter: a picture may be squashed to that."""
    corners = (transforms @ [[0, 1, 0], [0, 0, 1], [1, 1, 1]])[:, :2]
    return (abs(corners - (2 * corners).round() / 2) <= slack).all(axis=(1, 2))


def _turn(degrees: float) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin, (1 - cos + sin) / 2], [sin, cos, (1 - cos - sin) / 2], [0, 0, 1]])
