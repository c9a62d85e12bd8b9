"""Which of two files of one picture came first, as far as their pixels tell.

Size tells little, since an enlargement or a conversion has more pixels and more bytes. So we try to
make each file from the other, on a sample, and see which way round that works.
"""

from enum import IntEnum

import numpy as np
from PIL import Image, ImageFilter

from imgsom.duplicates.deciding.coefficients import (
    LOW,
    came_from,
    coefficients,
    earlier_quality,
    is_ghost,
    roughness,
    steps_at,
)
from imgsom.duplicates.deciding.enhancement import has_real_detail
from imgsom.duplicates.deciding.rendition import mean_square, most_noise
from imgsom.duplicates.deciding.versions import FILTERS, Version, through_jpeg
from imgsom.system import cached_property

SAMPLE, WIDE_SAMPLE, CELL = 128, 320, 64  # pixels a side
MITCHELL = 1 / 3  # pixels by which ImageMagick's enlargements are softer than bicubic ones
# Errors are mean squares of 8-bit levels.
EXACT, ROUNDING = 0.02, 0.3
CLEARLY, FAR = 1.1, 1.4  # times
EXPLAINED, EDITED = 1.5, 5.0  # times the noise that the coding causes
BLURRED = 8.0  # times less fine detail; sharpening adds less than that
GHOST = 0.6  # the noise of coding again on the same blocks, as a share of that on others
FAINTEST_GHOST, FAINTEST_DETAIL = 1.0, 0.1
FINE = 0.35  # cycles a pixel of the smaller file
MOST_ZOOM = 4  # a far larger file is reduced to about this many times the smaller
CRISPER = 1.2  # times; an enlargement by even the sharpest usual filter loses more
# The share of a JPEG's values that must come out equal. Grain that changes fewer leaves its ghost.
SAME_LEVELS, RESIZED_LEVELS = 5 / 6, 2 / 3
JAGGED = 2.0  # times as well as any smooth filter, that dropping pixels must fit

_INVERSE = {
    Image.Transpose.ROTATE_90: Image.Transpose.ROTATE_270,
    Image.Transpose.ROTATE_270: Image.Transpose.ROTATE_90,
}

Box = tuple[int, int, int, int]


class Lead(IntEnum):
    """How far one file is ahead of another. Negative values mean that it is behind."""

    NONE = 0
    PERHAPS = 1  # either could have been made from the other
    EARLIER = 2  # the other was made from it, and lost nothing that shows
    MORE_DETAIL = 3


def lead(first: Version, second: Version, turn: Image.Transpose | None = None) -> int:
    """The `Lead` of the first over the second, which shows it mirrored or turned by `turn`."""
    back = turn if turn is None else _INVERSE.get(turn, turn)
    if max(first.image.size) < max(second.image.size):
        return -lead(second, first, back)
    forward = _Remake(second, first, turn)
    is_shrunk_exactly = forward.is_resized and second.coding == "jpeg" and forward.is_exact
    if is_shrunk_exactly and not forward.crowds_steps:
        return Lead.MORE_DETAIL
    if forward.is_resized and forward.is_crisper:
        return -Lead.EARLIER
    backward = _Remake(first, second, back)
    direction = (
        backward.crowds_steps - forward.crowds_steps
        or forward.is_exact - backward.is_exact
        or backward.shows_ghost - forward.shows_ghost
        or forward.is_saved_twice - backward.is_saved_twice
        or forward.is_explained - backward.is_explained
    )
    if forward.is_resized and not direction:
        # A soft photo passes for an enlargement, but shrinking it fits better.
        return -Lead.PERHAPS if FAR * (backward.left + EXACT) < forward.left else Lead.PERHAPS
    direction = (
        direction
        or _by_closeness(forward, backward)
        or _is_proven(forward, backward) - _is_proven(backward, forward)
    )
    likely, unlikely = (forward, backward) if direction > 0 else (backward, forward)
    if direction and not _is_proven(likely, unlikely):
        return direction * Lead.PERHAPS
    return direction * (Lead.EARLIER if unlikely.is_explained else Lead.MORE_DETAIL)


def _is_proven(likely: "_Remake", unlikely: "_Remake") -> bool:
    """That the leader cannot be made from the other is not enough: nor can a grainy edit."""
    if likely.is_enlarged or likely.is_reproduced:
        return True
    if likely.is_explained and (unlikely.crowds_steps or unlikely.shows_foreign_ghost):
        return True
    if unlikely.left_by_detour < likely.left_by_detour:  # a coarse JPEG's noise passes for detail
        return False
    return likely.is_saved_twice or unlikely.lacks_real_detail


def _by_closeness(forward: "_Remake", backward: "_Remake") -> int:
    """Where each file could have been made from the other, or neither."""
    if min(forward.excess, backward.excess) > EDITED:
        return _clearly(backward.fine_energy, forward.fine_energy, BLURRED)
    if forward.shares_blocks and backward.shares_blocks:
        found = _clearly(forward.roughness, backward.roughness, FAR)
        found = found or _clearly(backward.excess, forward.excess)
        if found or not forward.is_exact:
            return found
    # If they hold the same, the finer coding was spent on copying the coarser one.
    return _clearly(backward.coarseness, forward.coarseness) if forward.is_explained else 0


def _clearly(one: float, other: float, factor: float = CLEARLY) -> int:
    return (one > factor * other) - (other > factor * one)


class _Remake:
    """An attempt to make a sample of `target` from `source`."""

    def __init__(self, target: Version, source: Version, turn: Image.Transpose | None) -> None:
        whole = target.as_stored(target.image)
        start = target.as_stored(source.image if turn is None else source.image.transpose(turn))
        self.is_resized, self._is_shrunk = start.size != whole.size, start.width > whole.width
        self.is_enlarged = self.is_resized and not self._is_shrunk
        self.shares_blocks = source.coding == "jpeg" and not self.is_resized
        box = _sample_box(whole)
        self._source, self._target, self._wanted = source, target, whole.crop(box)
        self._start, self._whole, self._size, self._box = start, whole, whole.size, box
        tries = [(mean_square(one, self._wanted), one) for one in _samples(start, whole.size, box)]
        self._error, self._resampled = min(tries, key=lambda pair: pair[0])
        self._coded = target.encode(self._resampled)
        self._blocks = [
            coefficients(np.asarray(one.convert("L"))) for one in (self._resampled, self._wanted)
        ]

    @property
    def left(self) -> float:
        """The error that is left after coding it as the target was."""
        return _gray_error(self._coded, self._wanted)

    @cached_property
    def coarseness(self) -> float:
        """The noise that the target's coding adds to a picture that has not been through it."""
        width, height = self._wanted.size
        moved = self._resampled.crop((min(3, width - 1), min(3, height - 1), width, height))
        return _gray_error(moved, self._target.encode(moved))

    @cached_property
    def excess(self) -> float:
        """The error, as a multiple of what the target's coding would cause."""
        if self._target.coding in ("lossy", "palette"):
            return self._error / (most_noise(self._resampled) + ROUNDING)
        return self._error / (mean_square(self._resampled, self._coded) + ROUNDING)

    @cached_property
    def crowds_steps(self) -> bool:
        """Whether the source has been through the target's JPEG coding, and perhaps an edit."""
        (made, shown), own = self._blocks, self._source.steps[0] * self.shares_blocks
        steps, is_same_size = self._target.steps[0], not self.is_resized
        return not self.is_enlarged and is_ghost(made, shown, steps, own, plainly=is_same_size)

    @property
    def roughness(self) -> float:
        """Of the whole target, since a sample has too few coefficients to count."""
        gray = np.asarray(self._target.as_stored(self._target.image).convert("L"))
        return roughness(gray, self._target.steps[0])

    @property
    def fine_energy(self) -> float:
        return _fine_energy(self._wanted, self._wanted.size)

    @property
    def is_crisper(self) -> bool:
        """Whether the smaller target has more fine detail, so that the source is its enlargement.

        Resizing loses some, either way and by any filter. Coding or dropping pixels may add some.
        """
        size, area = self._wanted.size, self._start.crop(_area(self._start, self._size, self._box))
        jagged = self._start.resize(self._size, Image.Resampling.NEAREST).crop(self._box)
        is_jagged = JAGGED * mean_square(jagged, self._wanted) < self._error
        area = area.convert("L").reduce(max(1, area.width // (MOST_ZOOM * size[0])))
        source, coded = (_fine_energy(one, size) for one in (area, self._coded))
        explained = max(CRISPER * source, CLEARLY * coded, FAINTEST_DETAIL)
        return self.fine_energy > explained and not is_jagged

    @cached_property
    def is_exact(self) -> bool:
        # Color is blended across the sample's edge.
        inner = 2, 2, max(3, self._wanted.width - 2), max(3, self._wanted.height - 2)
        return mean_square(self._coded.crop(inner), self._wanted.crop(inner)) <= EXACT

    @property
    def is_reproduced(self) -> bool:
        """Whether the target is what its coding makes of the source, as encoders and filters go."""
        if self._target.coding != "jpeg":  # shrinking may take back an enlargement exactly
            return self.is_exact and not self.is_resized
        made, shown = (np.rint(one / self._target.steps[0])[:, LOW] for one in self._blocks)
        least = RESIZED_LEVELS if self.is_resized else SAME_LEVELS
        is_near = (made == shown).sum(where=shown != 0) > least * (shown != 0).sum()
        return self.is_exact or bool(is_near and self.is_explained)

    @property
    def shows_ghost(self) -> bool:
        """Whether the target's coding hardly changes the source, whatever the target shows."""
        # Two JPEGs on the same blocks look like each other's ghosts, whichever came first.
        if self.shares_blocks or self.is_enlarged or self.coarseness < FAINTEST_GHOST:
            return False
        return _gray_error(self._resampled, self._coded) < GHOST * self.coarseness

    @property
    def shows_foreign_ghost(self) -> bool:
        """HEIC and AVIF have blocks like a JPEG's, and may look like its ghost by themselves."""
        return self._source.picture.format not in ("HEIC", "AVIF") and self.shows_ghost

    @cached_property
    def _detour(self) -> int | None:
        """The quality of a coarser JPEG of the source which, coded again, is like the target."""
        if self.is_resized or self._target.coding == "lossy" or self.is_explained:
            return None
        made, shown = self._blocks
        quality = earlier_quality(made, shown, self._target.steps[0])
        is_coarser = quality and steps_at(quality).sum() >= CLEARLY * self._source.steps[0].sum()
        return quality if is_coarser else None

    @property
    def left_by_detour(self) -> float:
        if self._detour is None:
            return float("inf")
        earlier = through_jpeg(self._resampled, quality=self._detour)
        return _gray_error(self._target.encode(earlier), self._wanted)

    @cached_property
    def is_saved_twice(self) -> bool:
        """Whether there is a detour, and its JPEG is not the parent of both."""
        made, own = self._blocks[0], self._source.steps[0]
        return self._detour is not None and not came_from(made, own, made, self._detour)

    @property
    def is_explained(self) -> bool:
        """Whether the target holds nothing but what the source and its own coding account for."""
        return self._is_shrunk or self.excess <= EXPLAINED

    @cached_property
    def lacks_real_detail(self) -> bool:
        """Whether the source does: then the target is more than an enhancement of it."""
        box = _sample_box(self._whole, WIDE_SAMPLE)
        tries = _samples(self._start, self._size, box)
        return has_real_detail(self._target, self._whole.crop(box), tries)


def _gray_error(one: Image.Image, other: Image.Image) -> float:
    """Color is left out: most codings halve it on the same grid."""
    return mean_square(one.convert("L"), other.convert("L"))


def _fine_energy(image: Image.Image, size: tuple[int, int]) -> float:
    """The mean square of the detail that `size` could barely show, or not at all."""
    gray = np.asarray(image.convert("L"), np.float32)
    window = np.outer(*map(np.hanning, gray.shape))
    power = abs(np.fft.fft2((gray - gray.mean()) * window, norm="forward")) ** 2
    down, across = (
        abs(np.fft.fftfreq(n, 1 / n)) / side for n, side in zip(gray.shape, size[::-1], strict=True)
    )
    return float(power[np.maximum.outer(down, across) >= FINE].sum())


def _sample_box(image: Image.Image, side: int = SAMPLE) -> Box:
    """A square about the picture's busiest part, which starts where a JPEG's blocks do."""
    zoom = max(1, min(image.size) // (4 * SAMPLE))
    gray = np.asarray(image.reduce(zoom).convert("L"), np.float32)
    cells = np.asarray(Image.fromarray(abs(np.diff(gray, prepend=gray[:, :1]))).reduce(CELL))
    middle = np.add(np.unravel_index(cells.argmax(), cells.shape)[::-1], 0.5) * CELL * zoom
    corner = np.minimum(middle - side / 2, np.subtract(image.size, side)).clip(0)
    left, top = (int(at) // 16 * 16 for at in corner)
    return left, top, min(left + side, image.width), min(top + side, image.height)


def _area(image: Image.Image, size: tuple[int, int], box: Box) -> tuple[float, float, float, float]:
    """Where a `box` of the image at another size lies in it."""
    left, top, right, bottom = box
    x, y = image.width / size[0], image.height / size[1]
    return left * x, top * y, min(right * x, image.width), min(bottom * y, image.height)


def _samples(image: Image.Image, size: tuple[int, int], box: Box) -> list[Image.Image]:
    """The `box` of the image at another size, by each of the usual filters."""
    if image.size == size:
        return [image.crop(box)]
    (left, top, right, bottom), area, x = box, _area(image, size, box), image.width / size[0]
    tries = [image.resize((right - left, bottom - top), method, area) for method in FILTERS]
    if x < 1:
        tries.append(tries[1].filter(ImageFilter.GaussianBlur(MITCHELL / x)))
    if x < 1 and size[0] % image.width == 0:  # as pixel art is enlarged
        tries.append(image.resize(tries[0].size, Image.Resampling.NEAREST, area))
    return tries
