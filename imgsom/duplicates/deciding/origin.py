"""Which of two files of one picture came first, as far as their pixels tell.

Size tells little, since an enlargement or a conversion has more pixels and more bytes. So we try to
make each file from the other, on a sample, and see which way round that works.
"""

from enum import IntEnum
from functools import cached_property

from PIL import Image

from imgsom.duplicates.deciding.rendition import Box, earlier_save, mean_square, sample_box
from imgsom.duplicates.deciding.versions import FILTERS, USUAL_QUALITY, Version, through_jpeg

SAMPLE = 128  # pixels a side
# Errors are mean squares of 8-bit levels.
EXACT = 0.02
ROUNDING = 0.3
REPRODUCED = 0.4  # the share of the error that is left after coding
OTHER_CODEC = 3.0  # the most noise of another codec, as a multiple of a usual JPEG's
CLEARLY, FAR = 1.1, 2.0  # times
EXPLAINED = 1.5  # times the noise that the coding causes
GHOST = 0.6  # the noise of coding again on the same blocks, as a share of that on others
FAINTEST_GHOST, COARSE = 1.0, 3.0

_INVERSE = {
    Image.Transpose.ROTATE_90: Image.Transpose.ROTATE_270,
    Image.Transpose.ROTATE_270: Image.Transpose.ROTATE_90,
}


class Lead(IntEnum):
    """How far one file is ahead of another. Negative values mean that it is behind."""

    NONE = 0
    EARLIER = 1  # the other was made from it, and lost nothing that shows
    MORE_DETAIL = 2


def lead(first: Version, second: Version, turn: Image.Transpose | None = None) -> int:
    """The `Lead` of the first over the second, which shows it mirrored or turned by `turn`."""
    forward = _Remake(second, first, turn)
    backward = _Remake(first, second, turn if turn is None else _INVERSE.get(turn, turn))
    direction = (
        forward.is_exact - backward.is_exact
        or backward.shows_ghost - forward.shows_ghost
        or forward.is_saved_twice - backward.is_saved_twice
        or forward.is_explained - backward.is_explained
        or forward.is_reproduced - backward.is_reproduced
        or _by_simplicity(forward, backward)
    )
    is_even = (backward if direction > 0 else forward).is_explained
    return direction * (Lead.EARLIER if is_even else Lead.MORE_DETAIL)


def _by_simplicity(forward: "_Remake", backward: "_Remake") -> int:
    """Where each file could have been made from the other."""
    if not forward.is_explained:
        return 0
    if forward.is_enlarged:  # a soft photo fits too, but then shrinking it fits as well
        return (
            1 if forward.misfit < backward.misfit and FAR * forward.error < backward.error else -1
        )
    if backward.is_enlarged:
        return -_by_simplicity(backward, forward)
    # They hold the same, so the finer coding was spent on copying the coarser one.
    one, other = forward.coarseness, backward.coarseness
    return (other > CLEARLY * one) - (one > CLEARLY * other)


class _Remake:
    """An attempt to make a sample of `target` from `source`."""

    def __init__(self, target: Version, source: Version, turn: Image.Transpose | None) -> None:
        whole = target.as_stored(target.image)
        start = target.as_stored(source.image if turn is None else source.image.transpose(turn))
        self.is_resized, self._is_shrunk = start.size != whole.size, start.width > whole.width
        self.is_enlarged = self.is_resized and not self._is_shrunk
        # Two JPEGs on the same blocks look like each other's ghosts, whichever came first.
        self._shares_blocks = source.coding == "jpeg" and not self.is_resized
        box = sample_box(whole, SAMPLE)
        self._source, self._target, self._wanted = source, target, whole.crop(box)
        tries = [(mean_square(one, self._wanted), one) for one in _samples(start, whole.size, box)]
        self.error, self._resampled = min(tries, key=lambda pair: pair[0])
        width, height = self._wanted.size
        self._moved = self._resampled.crop((min(3, width - 1), min(3, height - 1), width, height))
        self._coded = target.encode(self._resampled)
        self._noise = mean_square(self._resampled, self._coded)

    @cached_property
    def coarseness(self) -> float:
        """The noise that the target's coding adds to a picture that has not been through it."""
        return _gray_error(self._moved, self._target.encode(self._moved))

    @property
    def is_exact(self) -> bool:
        if self._source.coding == "lossy" and self.coarseness > COARSE and self.shows_ghost:
            return False  # coding again only undoes what a later conversion did
        # Color is blended across the sample's edge.
        inner = 2, 2, max(3, self._wanted.width - 2), max(3, self._wanted.height - 2)
        return mean_square(self._coded.crop(inner), self._wanted.crop(inner)) <= EXACT

    @property
    def is_saved_twice(self) -> bool:
        """Whether a coarser JPEG of the source, coded again as the target, gives the target."""
        if self.is_resized or self._target.coding == "lossy" or self.misfit <= EXPLAINED:
            return False
        earlier = earlier_save(self._resampled, self._wanted, self._target)
        return mean_square(self._target.encode(earlier), self._wanted) < REPRODUCED * self.error

    @property
    def is_reproduced(self) -> bool:
        """Whether the target's coding accounts for most of what sets it apart from the source."""
        error = mean_square(self._coded, self._wanted)
        return not self._shares_blocks and error < REPRODUCED * self.error

    @property
    def shows_ghost(self) -> bool:
        """Whether the source has been through the target's JPEG coding: it hardly changes now."""
        if self._shares_blocks or self.is_enlarged or self.coarseness < FAINTEST_GHOST:
            return False
        return _gray_error(self._resampled, self._coded) < GHOST * self.coarseness

    @cached_property
    def misfit(self) -> float:
        """The error, as a multiple of what the target's coding would cause."""
        noise = self._noise
        if self._target.coding in ("lossy", "palette"):
            moved = self._moved
            noise = OTHER_CODEC * mean_square(moved, through_jpeg(moved, quality=USUAL_QUALITY)[0])
        return self.error / (noise + ROUNDING)

    @property
    def is_explained(self) -> bool:
        """Whether the target holds nothing but what the source and its own coding account for."""
        return self._is_shrunk or self.misfit <= EXPLAINED


def _gray_error(one: Image.Image, other: Image.Image) -> float:
    """Color is left out: most codings halve it on the same grid."""
    return mean_square(one.convert("L"), other.convert("L"))


def _samples(image: Image.Image, size: tuple[int, int], box: Box) -> list[Image.Image]:
    """The `box` of the image at another size, by each of the usual filters."""
    if image.size == size:
        return [image.crop(box)]
    left, top, right, bottom = box
    x, y = image.width / size[0], image.height / size[1]
    area = left * x, top * y, min(right * x, image.width), min(bottom * y, image.height)
    return [image.resize((right - left, bottom - top), method, area) for method in FILTERS]
