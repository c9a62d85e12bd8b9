"""Proposing and screening on a pool of threads, from the index alone."""

import tempfile
from collections.abc import Iterable
from concurrent.futures import Executor

import faiss
import numpy as np

from imgsom.duplicates.alignment import box_transform, distortion, halve, refine, texture
from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.finding.proposals import Proposals, Proposer
from imgsom.features.fingerprint import THUMBNAIL_SIDE, unpack
from imgsom.records import Progress

ROUGH_STEPS, ROUGH_CORRELATION = 3, 0.6
CLOSE_STEPS, CLOSE_CORRELATION = 6, 0.72
# Unrelated pictures agree by being bent out of shape, so only a good score excuses distortion.
DISTORTION, DISTORTION_BY_SCORE = 0.02, 0.5
MARKED, IDENTICAL_SHARE = 12, 0.45  # a texture's value where there is structure; how much of it
SMALLEST_AREA = 0.25
FRAME_SLACK = 0.04  # of a side: what thumbnails cannot tell from no overhang at all
BLANK_RANGE = 4  # gray levels; a thumbnail with no more than that shows nothing to compare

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

BATCH = 128  # pictures; their windows then fit the processor's cache


class Thumbnails:
    """What the index knows of each picture's looks. The bulk lies in a temporary file."""

    def __init__(
        self, sizes: np.ndarray, fingerprints: Iterable[tuple[np.ndarray, np.ndarray]]
    ) -> None:
        """Take each picture's width and height, and batches of (picture numbers, fingerprints)."""
        count = len(sizes)
        with tempfile.TemporaryFile() as file:
            shape = max(count, 1), THUMBNAIL_SIDE, THUMBNAIL_SIDE
            self.textures = np.asarray(np.memmap(file, np.int8, "w+", shape=shape))
        self.shows_something = np.zeros(count, bool)
        self._sizes = sizes
        self._boxes = np.zeros((count, 4), np.float32)
        for numbers, batch in fingerprints:
            thumbnails, self._boxes[numbers] = unpack(batch)
            self.textures[numbers] = texture(thumbnails)
            self.shows_something[numbers] = np.ptp(thumbnails, axis=(1, 2)) > BLANK_RANGE

    def screen(self, proposals: Proposals) -> np.ndarray:
        """The proposals whose thumbnails agree once they are aligned, as an array of `LINK`."""
        parts, wholes = self.textures[proposals.parts], self.textures[proposals.wholes]
        rough_parts, rough_wholes = halve(parts).astype(np.int8), halve(wholes).astype(np.int8)
        transforms, scores = refine(rough_parts, rough_wholes, proposals.transforms, ROUGH_STEPS)
        boxes_apart = abs(self._boxes[proposals.parts] - self._boxes[proposals.wholes]).max(axis=1)
        in_place = (boxes_apart <= FRAME_SLACK / 4) & _is_partly_identical(
            rough_parts, rough_wholes
        )
        kept = np.flatnonzero((scores >= ROUGH_CORRELATION) | in_place)
        transforms, scores = refine(parts[kept], wholes[kept], transforms[kept], CLOSE_STEPS)
        # A large caption drags both the alignment and the score, but leaves the rest as it was.
        transforms[in_place[kept]] = np.eye(3)
        scores[in_place[kept]] = scores[in_place[kept]].clip(min=CLOSE_CORRELATION)
        passed = (scores >= CLOSE_CORRELATION) & (abs(np.linalg.det(transforms)) >= SMALLEST_AREA)
        kept = kept[passed]
        return self._links(
            proposals.parts[kept], proposals.wholes[kept], scores[passed], transforms[passed]
        )

    def _links(
        self, parts: np.ndarray, wholes: np.ndarray, scores: np.ndarray, between_boxes: np.ndarray
    ) -> np.ndarray:
        part_box, whole_box = box_transform(self._boxes[parts]), box_transform(self._boxes[wholes])
        overhangs = (
            _overhang(whole_box @ between_boxes),
            _overhang(part_box @ np.linalg.inv(between_boxes)),
        )
        transforms = whole_box @ between_boxes @ np.linalg.inv(part_box)
        allowed = DISTORTION + DISTORTION_BY_SCORE * (scores - CLOSE_CORRELATION)
        in_shape = distortion(transforms, self._sizes[parts], self._sizes[wholes]) <= allowed
        # A picture that was squeezed to another shape as a whole still fills the other's frame.
        squeezed = np.maximum(*overhangs) <= FRAME_SLACK / 4
        transforms[parts > wholes] = np.linalg.inv(transforms[parts > wholes])
        links = np.empty(len(parts), LINK)
        links["first"], links["second"] = np.minimum(parts, wholes), np.maximum(parts, wholes)
        links["score"], links["transform"] = scores, transforms
        links["nested"] = np.minimum(*overhangs) <= FRAME_SLACK
        return links[in_shape | squeezed]


def best_first(links: np.ndarray) -> np.ndarray:
    """Each pair once, from the highest score down."""
    links = links[np.argsort(-links["score"], kind="stable")]
    _, firsts = np.unique(links["first"].astype(np.int64) << 32 | links["second"], True)
    return links[np.sort(firsts)]


def _is_partly_identical(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    marked = abs(first) >= MARKED
    same = marked & (abs(first - second.astype(np.int16)) <= MARKED // 4)
    return same.sum(axis=(1, 2)) > IDENTICAL_SHARE * marked.sum(axis=(1, 2))


def _overhang(transforms: np.ndarray) -> np.ndarray:
    return abs((transforms @ _EDGE_MIDDLES)[:, :2] - 0.5).max(axis=(1, 2)) - 0.5


class LinkSearch:
    def __init__(self, catalog: Catalog, pool: Executor, progress: Progress) -> None:
        progress("Reading thumbnails", 0, None)
        self._thumbnails = Thumbnails(catalog.census["size"], catalog.fingerprints())
        self._pool, self._progress = pool, progress

    def links(self, wholes: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The screened pairs, best first, between two sets of pictures given as masks."""
        wholes, parts = (
            np.flatnonzero(mask & self._thumbnails.shows_something) for mask in (wholes, parts)
        )
        found = [np.empty(0, LINK)]
        if not (len(wholes) and len(parts)):
            return found[0]
        proposer = Proposer(self._thumbnails.textures, parts)

        def search(start: int) -> np.ndarray:
            faiss.omp_set_num_threads(1)  # holds for this thread of the pool only
            return self._thumbnails.screen(proposer.propose(wholes[start : start + BATCH]))

        for links in self._pool.map(search, range(0, len(wholes), BATCH)):
            found.append(links)
            done = min(len(wholes), BATCH * (len(found) - 1))
            self._progress("Comparing thumbnails", done, len(wholes))
        return best_first(np.concatenate(found))
