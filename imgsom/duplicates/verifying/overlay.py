"""Two pictures brought to one frame, one sharpness and one tone, so that only content differs."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

import numpy as np
from PIL import Image

from imgsom.duplicates.alignment import box_transform, in_pixels, refine, smooth, texture, warp
from imgsom.duplicates.verifying.detail import SMALLEST_SIDE, Detail

# How far the pictures are shrunk, and the steps, stride and outlier size of `refine`.
ALIGNMENT_LEVELS = ((4, 10, 1, 1.0), (2, 6, 2, 0.5))
SMALLEST_LEVEL = 48  # pixels a side
LOWEST_CORRELATION = 0.4
MARGIN = 3  # pixels at the edge of the overlap, where resizing and borders bleed in
SMALLEST_OVERLAY = 100  # pixels
TONE_SAMPLES, TONE_SPREAD = 12, 24
UNTOUCHED = 0.97  # where this share keeps its tone, the rest differs in content
EQUAL_LEVELS, MOSTLY_EQUAL = 4, 0.55
BLUR_REACHES = (1, 1, 1, 1, 2, 2, 2, 3, 4, 5)
# More blur must shrink the difference to this share: at the first step, and at later ones.
BLUR_GAINS = 0.96, 0.985


@dataclass(frozen=True)
class Overlay:
    """Both pictures as (height, width) float32 in the frame of the first."""

    first: np.ndarray
    second: np.ndarray  # with the tones of the first, or the first with the tones of this one
    shared: np.ndarray  # where both show something
    cut: tuple[slice, ...]  # the rows and columns of the first picture that these arrays hold
    blur: int  # steps by which the second was the blurrier; negative if the first was
    tone_curve: np.ndarray  # for each gray level of the one picture, that of the other
    tone_counts: np.ndarray  # how often each of those levels occurs

    @property
    def retoning(self) -> float:
        """By how many gray levels the tones differed, on average."""
        return float(np.average(abs(self.tone_curve - np.arange(256)), weights=self.tone_counts))

    def is_recolored(self, levels: float) -> bool:
        """Whether the subject has another tone while its backdrop has the same."""
        shifts, backdrop = abs(self.tone_curve - np.arange(256)), self.tone_counts.argmax()
        subject = self.tone_counts * (abs(np.arange(256) - backdrop) > levels)
        return shifts[backdrop] <= 2 and shifts @ subject > levels * subject.sum()


def align(first: Detail, second: Detail, transform: np.ndarray) -> np.ndarray | None:
    """Make the transform of one picture in another exact, or find that there is none."""
    from_first, from_second = box_transform(first.box), box_transform(second.box)
    between = np.linalg.inv(from_second) @ transform @ from_first
    one, other = first.gray[first.inner], second.gray[second.inner]
    # The smaller view is laid on the larger.
    backward = abs(np.linalg.det(between)) > 1
    exact = _align(other, one, np.linalg.inv(between)) if backward else _align(one, other, between)
    if exact is None:
        return None
    return from_second @ (np.linalg.inv(exact) if backward else exact) @ np.linalg.inv(from_first)


def _align(part: np.ndarray, whole: np.ndarray, transform: np.ndarray) -> np.ndarray | None:
    scale = pixel_scale(transform, part, whole)
    coarser = min(1, scale) * sqrt(part.size)
    pyramid = []
    sizes = np.array([part.shape, whole.shape]) * [[min(1, scale)], [min(1, 1 / scale)]]
    for shrinking, steps, stride, outlier in reversed(ALIGNMENT_LEVELS):
        level = min(1, max(1 / shrinking, SMALLEST_LEVEL / coarser))
        part, whole = _resize(part, level * sizes[0]), _resize(whole, level * sizes[1])
        pyramid.append((part, whole, steps, stride, outlier))
    for part, whole, steps, stride, outlier in reversed(pyramid):
        parts, wholes = texture(part[None]), texture(whole[None])
        (transform,), (score,) = refine(parts, wholes, transform[None], steps, stride, outlier)
        if not score >= LOWEST_CORRELATION:
            return None
    return transform


def pixel_scale(transform: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """How many pixels of the second picture span one pixel of the first."""
    return sqrt(abs(np.linalg.det(transform)) * second.size / first.size)


def depth_inside(transform: np.ndarray, shape: tuple[int, ...], box: np.ndarray) -> np.ndarray:
    """For each pixel of a picture, how many of its pixels it lies inside a box of the other."""
    matrix = in_pixels(np.linalg.inv(box_transform(box)) @ transform, shape, (1, 1))
    x, y = np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32)[:, None]
    across, down = (
        (0.5 - abs(by_x * x + (by_y * y + offset))) / np.hypot(by_x, by_y)
        for by_x, by_y, offset in matrix[:2].astype(np.float32)
    )
    return np.minimum(across, down)


def overlays(first: Detail, second: Detail, transform: np.ndarray) -> Iterator[Overlay]:
    """Overlay what lies in both boxes. The first picture must be the one with coarser pixels.

    A large sticker can pass for a change of tone. So if most of the two is equal as it is, a second
    overlay leaves their tones alone.
    """
    shape = first.gray.shape
    rows, columns = (slice(span.start + MARGIN, span.stop - MARGIN) for span in first.inner)
    shared = np.zeros(shape, bool)
    shared[rows, columns] = depth_inside(transform, shape, second.box)[rows, columns] > MARGIN
    if np.count_nonzero(shared) < SMALLEST_OVERLAY:
        return
    scale = pixel_scale(transform, first.gray, second.gray)
    finer = second.gray
    if scale > 1.2:
        finer = _resize(finer, np.array(finer.shape) * 1.1 / scale)
    down, across = np.flatnonzero(shared.any(axis=1)), np.flatnonzero(shared.any(axis=0))
    cut = np.s_[down[0] : down[-1] + 1, across[0] : across[-1] + 1]
    one, other = smooth(first.gray, 1), smooth(warp(finer, transform, shape), 1)
    yield (matched := _match(one, other, shared, cut))
    if (matched.blur or matched.retoning) and (
        abs(one - other)[shared] <= EQUAL_LEVELS
    ).mean() >= MOSTLY_EQUAL:
        curve = np.arange(256, dtype=np.float32)
        yield Overlay(one[cut], other[cut], shared[cut], cut, 0, curve, matched.tone_counts)


def _match(first: np.ndarray, second: np.ndarray, shared: np.ndarray, cut: tuple) -> Overlay:
    spots = np.flatnonzero(shared)[::7]
    # A clipped picture can be made from an unclipped one, but not the other way round.
    retone_first = _clipped(first.take(spots)) <= _clipped(second.take(spots))
    source, target = (first, second) if retone_first else (second, first)
    weights = _favor_middle(spots, first.shape)
    curve, counts = _tone_curve(source.take(spots), target.take(spots), weights)
    source, target, blur = _match_blur(source, target, curve, spots)
    if blur:
        curve, counts = _tone_curve(source.take(spots), target.take(spots), weights)
    retoned, target = curve.take((source[cut] + 0.5).astype(np.uint8)), target[cut]
    if retone_first:
        return Overlay(retoned, target, shared[cut], cut, blur, curve, counts)
    return Overlay(target, retoned, shared[cut], cut, -blur, curve, counts)


def _match_blur(
    first: np.ndarray, second: np.ndarray, curve: np.ndarray, spots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Blur the sharper picture for as long as that makes their edges more alike."""
    pictures = [first, second]

    def mismatch(one: np.ndarray, other: np.ndarray) -> float:
        return abs(curve.take((one.take(spots) + 0.5).astype(np.uint8)) - other.take(spots)).mean()

    least = mismatch(first, second)
    for side in (0, 1):
        steps = 0
        for reach in BLUR_REACHES:
            trial = pictures.copy()
            trial[side] = smooth(trial[side], reach)
            if not (found := mismatch(*trial)) < BLUR_GAINS[steps > 0] * least:
                break
            pictures, least, steps = trial, found, steps + 1
        if steps:
            return pictures[0], pictures[1], -steps if side else steps
    return first, second, 0


def _favor_middle(spots: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Weights under which a translucent band along an edge does not pass for a change of tone."""
    down, across = np.divmod(spots, shape[1])
    outward = np.maximum(abs(down / shape[0] - 0.5), abs(across / shape[1] - 0.5))
    return np.where(outward < 0.33, 1, 0.01)


def _tone_curve(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each gray level of the source the target's, by medians, which a caption cannot sway."""
    bands = (source * (1 / 16)).astype(np.intp)
    shifts = (target - source + 255.5).astype(np.intp)
    below = np.bincount(bands * 512 + shifts, weights, 16 * 512).reshape(16, 512).cumsum(axis=1)
    counts = np.bincount(bands, minlength=16)
    low, median, high = ((4 * below >= quarter * below[:, -1:]).argmax(1) for quarter in (1, 2, 3))
    # A shade that occurs mostly in a caption maps to anything, and says nothing about tone.
    used = (counts >= TONE_SAMPLES) & (high - low <= TONE_SPREAD)
    used[counts.argmax()] = True
    if np.average(abs(median - 255) <= 1, weights=below[:, -1]) >= UNTOUCHED:
        median[:] = 255
    levels = np.bincount(bands, source, 16)[used] / counts[used]
    curve = np.arange(256) + np.interp(np.arange(256), levels, median[used] - 255)
    return curve.clip(0, 255).astype(np.float32), np.bincount((source + 0.5).astype(int), None, 256)


def _clipped(levels: np.ndarray) -> int:
    return int(np.count_nonzero((levels < 4) | (levels > 251)))


def _resize(gray: np.ndarray, shape: np.ndarray) -> np.ndarray:
    height, width = (max(SMALLEST_SIDE, round(side)) for side in shape)
    image = Image.fromarray(gray).resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(image)
