"""Two pictures brought to one frame, one sharpness and one tone, so that only content differs."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

import numpy as np

from imgsom.duplicates.alignment import box_transform, in_pixels, refine, smooth, texture, warp
from imgsom.duplicates.verifying.detail import SMALLEST_SIDE, Detail

# How far the pictures are shrunk, and the steps and outlier size of `refine`.
ALIGNMENT_LEVELS = (4, 20, 0.6), (2, 10, 0.35)
SMALLEST_LEVEL = 48  # pixels a side
LOWEST_CORRELATION = 0.4
MARGIN = 3  # pixels at the edge of the overlap, where resizing and borders bleed in
SMALLEST_OVERLAY = 100  # pixels
SAMPLES = 4000  # pixels, on which tone and blur are matched
TONE_SAMPLES, TONE_SPREAD = 12, 24  # the least pixels of a band of levels, and their most spread
BACKDROP_LEVELS, SAME_BACKDROP = 15, 2  # around the commonest level, and by which that may shift
EQUAL_LEVELS, MOSTLY_EQUAL = 4, 0.55
BLUR_REACHES = (1, 1, 1, 1, 2, 2, 2, 3, 4, 5)
BLUR_GAIN = 0.975  # more blur must shrink the difference to this share


@dataclass(frozen=True)
class Overlay:
    """Both pictures as (height, width) float32 in the frame of the first."""

    first: np.ndarray  # with the tones of the second
    second: np.ndarray
    shared: np.ndarray  # where both show something
    cut: tuple[slice, ...]  # the rows and columns of the first picture that these arrays hold
    blur: int  # steps by which the second was the blurrier; negative if the first was
    retoning: float  # by how many gray levels their tones differed, apart from the backdrop
    same_backdrop: bool  # whether the commonest shade had one tone in both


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
    for shrinking, steps, outlier in reversed(ALIGNMENT_LEVELS):
        level = min(1, max(1 / shrinking, SMALLEST_LEVEL / coarser))
        part, whole = _shrink(part, level * sizes[0]), _shrink(whole, level * sizes[1])
        pyramid.append((part, whole, steps, outlier))
    for part, whole, steps, outlier in reversed(pyramid):
        parts, wholes = texture(part[None]), texture(whole[None])
        (transform,), (score,) = refine(parts, wholes, transform[None], steps, outlier)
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
    finer = _without_detail(second.gray, pixel_scale(transform, first.gray, second.gray))
    down, across = np.flatnonzero(shared.any(axis=1)), np.flatnonzero(shared.any(axis=0))
    cut = np.s_[down[0] : down[-1] + 1, across[0] : across[-1] + 1]
    one, other = smooth(first.gray, 1), smooth(warp(finer, transform, shape), 1)
    yield (matched := _match(one, other, shared, cut))
    is_equal = abs(one - other)[shared] <= EQUAL_LEVELS
    if (matched.blur or matched.retoning) and is_equal.mean() >= MOSTLY_EQUAL:
        yield Overlay(one[cut], other[cut], shared[cut], cut, 0, 0, same_backdrop=True)


def _match(first: np.ndarray, second: np.ndarray, shared: np.ndarray, cut: tuple) -> Overlay:
    spots = np.flatnonzero(shared)
    spots = spots[:: len(spots) // SAMPLES | 1]
    curve = _tone_curve(first.take(spots), second.take(spots))
    first, second, blur = _match_blur(first, second, curve, spots)
    if blur:
        curve = _tone_curve(first.take(spots), second.take(spots))
    levels = _levels(first.take(spots))
    backdrop, shifts = np.bincount(levels).argmax(), abs(curve - np.arange(256))
    subject = levels[abs(levels - backdrop) > BACKDROP_LEVELS]
    retoning = float(shifts[subject if len(subject) else backdrop].mean())
    retoned, is_same = curve.take(_levels(first[cut])), shifts[backdrop] <= SAME_BACKDROP
    return Overlay(retoned, second[cut], shared[cut], cut, blur, retoning, is_same)


def _levels(gray: np.ndarray) -> np.ndarray:
    return (gray + 0.5).astype(np.intp)


def _match_blur(
    first: np.ndarray, second: np.ndarray, curve: np.ndarray, spots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Blur the sharper picture for as long as that makes their edges more alike."""
    pictures = [first, second]

    def mismatch(one: np.ndarray, other: np.ndarray) -> float:
        return abs(curve.take(_levels(one.take(spots))) - other.take(spots)).mean()

    least = mismatch(first, second)
    for side in (0, 1):
        steps = 0
        for reach in BLUR_REACHES:
            trial = pictures.copy()
            trial[side] = smooth(trial[side], reach)
            if not (found := mismatch(*trial)) < BLUR_GAIN * least:
                break
            pictures, least, steps = trial, found, steps + 1
        if steps:
            return pictures[0], pictures[1], -steps if side else steps
    return first, second, 0


def _tone_curve(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each gray level of the source the target's, by medians, which a caption cannot sway."""
    bands = (source * (1 / 16)).astype(np.intp)
    shifts = (target - source + 255.5).astype(np.intp)
    below = np.bincount(bands * 512 + shifts, None, 16 * 512).reshape(16, 512).cumsum(axis=1)
    counts = below[:, -1]
    low, median, high = ((4 * below >= quarter * below[:, -1:]).argmax(1) for quarter in (1, 2, 3))
    # A shade that occurs mostly in a caption maps to anything, and says nothing about tone.
    used = (counts >= TONE_SAMPLES) & (high - low <= TONE_SPREAD)
    used[counts.argmax()] = True
    levels = np.bincount(bands, source, 16)[used] / counts[used]
    curve = np.arange(256) + np.interp(np.arange(256), levels, median[used] - 255)
    return curve.clip(0, 255).astype(np.float32)


def _without_detail(gray: np.ndarray, shrinking: float) -> np.ndarray:
    """Blur a picture enough that shrinking it by this factor does not alias."""
    return smooth(gray, *(reach for reach in (1, 2, 4, 8) if shrinking > 1.3 * reach))


def _shrink(gray: np.ndarray, shape: np.ndarray) -> np.ndarray:
    height, width = (max(SMALLEST_SIDE, round(side)) for side in shape)
    return warp(_without_detail(gray, len(gray) / height), np.eye(3), (height, width))
