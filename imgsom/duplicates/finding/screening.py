"""From hits to links: the pairs whose thumbnails agree once they are aligned."""

import numpy as np

from imgsom.duplicates.alignment import box_transform, distortion, refine, texture, warp_each
from imgsom.duplicates.finding.sweeps import Sweep
from imgsom.duplicates.finding.table import Hits
from imgsom.duplicates.finding.thumbnails import ThumbnailFile, Thumbnails
from imgsom.duplicates.finding.windows import is_cell
from imgsom.features.fingerprint import THUMBNAIL_SIDE

# The pixels a side, and how far the correlation may still fall short.
ALIGNMENT_LEVELS = (14, 0.04), (20, 0.0)
STEPS = 3
MARGIN = 0.8  # pixels of a thumbnail, into which bleeds what lies around an inset
COPY_CORRELATION = 0.84  # pairs that agree less can only be shots of a series
UNSEEN_COST = 0.22  # what a pair's score would lose if none of the picture had been compared
# Unrelated pictures agree by being bent out of shape, so only a good score excuses distortion.
MOST_DISTORTION, DISTORTION_BY_SCORE = 0.22, 0.7
FRAME_SLACK = 0.04  # of a side: what thumbnails cannot tell from no overhang at all

LINK = np.dtype(
    [
        ("first", "i4"),
        ("second", "i4"),
        ("score", "f4"),
        ("nested", "?"),  # one is a close match for all or a part of the other, as a copy must be
        ("transform", "f4", (3, 3)),  # takes the first picture, borders and all, into the second
    ]
)
_EDGE_MIDDLES = np.array([[0, 1, 0.5, 0.5], [0.5, 0.5, 0, 1], [1, 1, 1, 1]])


def screen(thumbnails: ThumbnailFile, sweep: Sweep, hits: Hits) -> np.ndarray:
    """The hits that pass, as an array of `LINK`."""
    numbers = np.stack([hits.filed, hits.query])
    parts, wholes = thumbnails[hits.filed], thumbnails[hits.query]
    views = sweep.filed.transforms(parts, hits.filed_window)
    windows = sweep.queries.transforms(wholes, hits.query_window)
    for side, shortfall in ALIGNMENT_LEVELS:
        moved, scores = _align(parts, views, wholes, windows, side, STEPS if sweep.may_move else 1)
        kept = scores >= sweep.least_correlation - shortfall
        numbers, parts, wholes = numbers[:, kept], parts.take(kept), wholes.take(kept)
        views, windows = views[kept], (moved if sweep.may_move else windows)[kept]
    scores, between = scores[kept], windows @ np.linalg.inv(views)

    part_box, whole_box = box_transform(parts.boxes), box_transform(wholes.boxes)
    overhangs = _overhang(whole_box @ between), _overhang(part_box @ np.linalg.inv(between))
    transforms = whole_box @ between @ np.linalg.inv(part_box)
    allowed = MOST_DISTORTION - DISTORTION_BY_SCORE * (1 - scores)
    in_shape = distortion(transforms, parts.sizes, wholes.sizes) <= allowed
    in_shape |= is_cell(between, FRAME_SLACK / 2) | is_cell(transforms, FRAME_SLACK / 2)

    links, is_backward = np.empty(len(scores), LINK), numbers[0] > numbers[1]
    links["first"], links["second"] = np.sort(numbers, axis=0)
    links["score"] = scores - UNSEEN_COST * (1 - abs(np.linalg.det(views))).clip(0)
    fits = (np.minimum(*overhangs) <= FRAME_SLACK) | sweep.may_jut_out
    links["nested"] = fits & (scores >= COPY_CORRELATION)
    links["transform"] = np.where(is_backward[:, None, None], np.linalg.inv(transforms), transforms)
    return links[in_shape]


def best_first(links: np.ndarray) -> np.ndarray:
    """Each pair once: the nested ones from the highest score down, and then the others."""
    links = links[np.lexsort((-links["score"], ~links["nested"]))]
    _, firsts = np.unique(links["first"].astype(np.int64) << 32 | links["second"], True)
    return links[np.sort(firsts)]


def _align(
    parts: Thumbnails,
    views: np.ndarray,
    wholes: Thumbnails,
    windows: np.ndarray,
    side: int,
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Move each window to where it best matches the view of its part, and give the correlation."""
    shares = np.minimum(*(np.linalg.norm(one[:, :2, :2], axis=1) for one in (views, windows)))
    margins = MARGIN / (shares * THUMBNAIL_SIDE).clip(4)
    inner = box_transform(np.hstack([margins, 1 - margins]))
    first, second = _textures(parts, views @ inner, side), _textures(wholes, windows @ inner, side)
    moves, scores = refine(first, second, np.tile(np.eye(3), (len(views), 1, 1)), steps)
    return windows @ inner @ moves @ np.linalg.inv(inner), scores


def _textures(thumbnails: Thumbnails, windows: np.ndarray, side: int) -> np.ndarray:
    """Shrunk by a Gaussian filter, without which lines of text would alias."""
    old, new = ((np.arange(count) + 0.5) / count for count in (THUMBNAIL_SIDE, side))
    weights = np.exp(-2 * (np.subtract.outer(old, new) * side) ** 2, dtype=np.float32)
    weights /= weights.sum(axis=0)
    rows = warp_each(thumbnails.grays, windows[:, None], THUMBNAIL_SIDE).reshape(-1, THUMBNAIL_SIDE)
    return texture(weights.T @ (rows @ weights).reshape(-1, THUMBNAIL_SIDE, side))


def _overhang(transforms: np.ndarray) -> np.ndarray:
    return abs((transforms @ _EDGE_MIDDLES)[:, :2] - 0.5).max(axis=(1, 2), initial=0) - 0.5
