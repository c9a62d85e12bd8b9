"""Proposing pairs by their hashes and screening them by their thumbnails, from the index alone."""

import mmap
import tempfile
import weakref
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial

import numpy as np

from imgsom.duplicates.alignment import box_transform, distortion, refine, texture, warp_each
from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.finding.hashing import HashTable, Hits, key_length
from imgsom.duplicates.finding.windows import SWEEPS, Sweep, Windows, is_cell, middle_squares
from imgsom.features.fingerprint import THUMBNAIL_SIDE, unpack
from imgsom.records import Progress

BATCH = 256  # pictures a task
OVERHEAD = 150  # a picture costs a sweep as much as this many windows more
MAPPED_FOR_GOOD = 250_000  # thumbnails; more are mapped for each use, to stay out of memory

# The pixels a side, the steps of `refine`, and how far the correlation may still fall short.
ALIGNMENT_LEVELS = (14, 3, 0.04), (20, 3, 0.0)
MARGIN = 0.8  # pixels of a thumbnail
UNSEEN_COST = 0.22  # what a pair's score would lose if none of the picture had been compared
# Unrelated pictures agree by being bent out of shape, so only a good score excuses distortion.
MOST_DISTORTION, DISTORTION_BY_SCORE = 0.22, 0.7
FRAME_SLACK = 0.04  # of a side: what thumbnails cannot tell from no overhang at all

# A screened pair. The transform takes the first picture, borders and all, into the second.
# `nested` says that one may lie within the other, as a copy must.
LINK = np.dtype(
    [
        ("first", "i4"),
        ("second", "i4"),
        ("score", "f4"),
        ("nested", "?"),
        ("transform", "f4", (3, 3)),
    ]
)
_EDGE_MIDDLES = np.array([[0, 1, 0.5, 0.5], [0.5, 0.5, 0, 1], [1, 1, 1, 1]])


class LinkSearch:
    def __init__(self, catalog: Catalog, pool: Executor, progress: Progress) -> None:
        progress("Reading thumbnails", 0, None)
        self._thumbnails = Thumbnails(catalog.census["size"], catalog.fingerprints())
        self._pool, self._progress = pool, progress

    def links(self, wholes: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The screened pairs, best first, between two sets of pictures given as masks."""
        wholes, parts = np.flatnonzero(wholes), np.flatnonzero(parts)
        found = [np.empty(0, LINK)]
        if not (len(wholes) and len(parts)):
            return found[0]
        tallness = self._thumbnails.tallness(wholes)
        queries = [wholes[tallness >= sweep.least_tallness] for sweep in SWEEPS]
        costs = [len(sweep.queries) + OVERHEAD for sweep in SWEEPS]
        done, total = 0, sum(cost * len(some) for cost, some in zip(costs, queries, strict=True))
        for sweep, cost, some in zip(SWEEPS, costs, queries, strict=True):
            for batch, links in zip(_split(some), self._sweep(sweep, some, parts), strict=True):
                found.append(links)
                done += cost * len(batch)
                self._progress("Comparing thumbnails", len(wholes) * done // total, len(wholes))
        return best_first(np.concatenate(found))

    def _sweep(self, sweep: Sweep, wholes: np.ndarray, parts: np.ndarray) -> Iterable[np.ndarray]:
        thumbnails, key_bits = self._thumbnails, key_length(len(parts) * len(sweep.filed))
        batches = self._pool.map(partial(thumbnails.hashes, sweep.filed, key_bits), _split(parts))
        filed = np.concatenate([hashes[:2].copy() for hashes in batches], axis=1)
        table = HashTable(parts, filed, sweep.filed.shapes(thumbnails.sizes(parts)), key_bits)

        def search(batch: np.ndarray) -> np.ndarray:
            hashes = thumbnails.hashes(sweep.queries, key_bits, batch)
            shapes = sweep.queries.shapes(thumbnails.sizes(batch))
            shapes[:, sweep.queries.fills_cell] = np.nan
            hits = table.search(batch, hashes, shapes, sweep.partners, sweep.least_likeness)
            return thumbnails.screen(sweep, hits)

        return self._pool.map(search, _split(wholes))


class Thumbnails:
    """What the index knows of each picture's looks. The bulk lies in a temporary file."""

    def __init__(
        self, sizes: np.ndarray, fingerprints: Iterable[tuple[np.ndarray, np.ndarray]]
    ) -> None:
        """Take each picture's width and height, and batches of (picture numbers, fingerprints)."""
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.truncate(max(len(sizes), 1) * THUMBNAIL_SIDE**2)
        self._lasting_map = self._map() if len(sizes) <= MAPPED_FOR_GOOD else None
        self._sizes = sizes
        self._boxes = np.tile(np.array([0, 0, 1, 1], np.float32), (len(sizes), 1))
        for numbers, batch in fingerprints:
            self._mapped()[numbers], self._boxes[numbers] = unpack(batch)

    def _mapped(self) -> np.ndarray:
        return self._map() if self._lasting_map is None else self._lasting_map

    def _map(self) -> np.ndarray:
        pixels = np.frombuffer(mmap.mmap(self._file.fileno(), 0), np.uint8)
        return pixels.reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)

    def hashes(self, windows: Windows, key_bits: int, numbers: np.ndarray) -> np.ndarray:
        return windows.hashes(self._mapped()[numbers], self._middles(numbers), key_bits)

    def tallness(self, numbers: np.ndarray) -> np.ndarray:
        return self._sizes[numbers, 1] / self._sizes[numbers, 0]

    def sizes(self, numbers: np.ndarray) -> np.ndarray:
        """The width and height of what each thumbnail shows."""
        return self._sizes[numbers] * (self._boxes[numbers, 2:] - self._boxes[numbers, :2])

    def screen(self, sweep: Sweep, hits: Hits) -> np.ndarray:
        """The hits whose windows agree once they are aligned, as an array of `LINK`."""
        parts, wholes = hits.filed, hits.query
        views = sweep.filed.transforms(hits.filed_window, self._middles(parts))
        windows = sweep.queries.transforms(hits.query_window, self._middles(wholes))
        grays = self._mapped()[np.stack([parts, wholes])]
        for side, steps, shortfall in ALIGNMENT_LEVELS:
            moved, scores = _align(grays, views, windows, side, steps if sweep.may_move else 1)
            windows = moved if sweep.may_move else windows
            kept = scores >= sweep.least_correlation - shortfall
            parts, views, wholes, windows = parts[kept], views[kept], wholes[kept], windows[kept]
            grays = grays[:, kept]
        links, in_shape = self._links(parts, wholes, scores[kept], windows @ np.linalg.inv(views))
        links["score"] -= UNSEEN_COST * (1 - abs(np.linalg.det(views))).clip(0)
        links["nested"] |= sweep.may_jut_out
        return links[in_shape]

    def _middles(self, numbers: np.ndarray) -> np.ndarray:
        return middle_squares(self._sizes[numbers], self._boxes[numbers])

    def _links(
        self, parts: np.ndarray, wholes: np.ndarray, scores: np.ndarray, between_boxes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A link for each pair, and whether it keeps the picture's shape or has cause not to."""
        part_box, whole_box = box_transform(self._boxes[parts]), box_transform(self._boxes[wholes])
        overhangs = (
            _overhang(whole_box @ between_boxes),
            _overhang(part_box @ np.linalg.inv(between_boxes)),
        )
        transforms = whole_box @ between_boxes @ np.linalg.inv(part_box)
        allowed = MOST_DISTORTION - DISTORTION_BY_SCORE * (1 - scores)
        in_shape = distortion(transforms, self._sizes[parts], self._sizes[wholes]) <= allowed
        in_shape |= is_cell(between_boxes, FRAME_SLACK / 2) | is_cell(transforms, FRAME_SLACK / 2)
        transforms[parts > wholes] = np.linalg.inv(transforms[parts > wholes])
        links = np.empty(len(parts), LINK)
        links["first"], links["second"] = np.minimum(parts, wholes), np.maximum(parts, wholes)
        links["score"], links["transform"] = scores, transforms
        links["nested"] = np.minimum(*overhangs) <= FRAME_SLACK
        return links, in_shape


def best_first(links: np.ndarray) -> np.ndarray:
    """Each pair once: the nested ones from the highest score down, and then the others."""
    links = links[np.lexsort((-links["score"], ~links["nested"]))]
    _, firsts = np.unique(links["first"].astype(np.int64) << 32 | links["second"], True)
    return links[np.sort(firsts)]


def _align(
    grays: np.ndarray, views: np.ndarray, windows: np.ndarray, side: int, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Move each window to where it best matches the view of its part, and give the correlation."""
    # The outermost pixel is left out, since what lies around an inset bleeds into it.
    shares = np.minimum(*(np.linalg.norm(one[:, :2, :2], axis=1) for one in (views, windows)))
    margins = MARGIN / (shares * THUMBNAIL_SIDE).clip(4)
    inner = box_transform(np.hstack([margins, 1 - margins]))
    first, second = (
        texture(_shrunk(warp_each(gray, (transforms @ inner)[:, None], THUMBNAIL_SIDE)[:, 0], side))
        for gray, transforms in zip(grays, (views, windows), strict=True)
    )
    moves, scores = refine(first, second, np.tile(np.eye(3), (len(views), 1, 1)), steps)
    return windows @ inner @ moves @ np.linalg.inv(inner), scores


def _shrunk(grays: np.ndarray, side: int) -> np.ndarray:
    """By a Gaussian filter, without which lines of text would alias."""
    old, new = ((np.arange(count) + 0.5) / count for count in (THUMBNAIL_SIDE, side))
    weights = np.exp(-2 * (np.subtract.outer(old, new) * side) ** 2, dtype=np.float32)
    weights /= weights.sum(axis=0)
    return weights.T @ (grays.reshape(-1, THUMBNAIL_SIDE) @ weights).reshape(
        -1, THUMBNAIL_SIDE, side
    )


def _overhang(transforms: np.ndarray) -> np.ndarray:
    return abs((transforms @ _EDGE_MIDDLES)[:, :2] - 0.5).max(axis=(1, 2), initial=0) - 0.5


def _split(array: np.ndarray, size: int = BATCH) -> list[np.ndarray]:
    return [array[start : start + size] for start in range(0, len(array), size)]
