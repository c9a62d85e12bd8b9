"""Whether a copy shows nothing but what resizing and compressing its keeper would give.

The keeper is brought to the copy's size. All that may then set the two apart is the quantization of
the copy, so an edit that nobody thought of fails too.
"""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageChops

from imgsom.duplicates.deciding.coefficients import (
    LOW,
    SAMPLE,
    coefficients,
    contrast,
    earlier_quality,
    is_ghost,
)
from imgsom.duplicates.deciding.quantization import ROUNDING, Channel, is_quantized
from imgsom.duplicates.deciding.resampling import resampled_like
from imgsom.duplicates.deciding.versions import UNQUANTIZED, Version, through_jpeg

SAME_SHAPE = 1.5  # pixels by which a program may round a side
GRAY_BLUR, COLOR_BLUR = 0.3, 1.0  # see `Channel.blur`
FEATURELESS = 6.0  # the contrast that no block exceeds
OTHER_CODEC = 3.0  # its most noise, as a multiple of a usual JPEG's
OTHER_WEBP = 1.6  # the same, for a WebP and ours of as many bytes
RATE = 1.5  # the power of the bytes by which noise falls
PEER_BYTES = 0.8  # of the keeper's, above which a file in its format is no mere re-save
FEWEST_COLORS = 128  # with fewer, a palette is a look

_SQUARES = np.arange(256) ** 2


def has_same_shape(one: tuple[int, int], other: tuple[int, int]) -> bool:
    (width, height), (larger_width, larger_height) = sorted([one, other])
    off = abs(width * larger_height - height * larger_width) / max(larger_width, larger_height)
    return off <= SAME_SHAPE


def is_rendition(copy: Version, keeper: Version) -> bool:
    if not has_same_shape(copy.image.size, keeper.image.size) or not _has_same_alpha(copy, keeper):
        return False
    return copy.image == keeper.image or _Rendition(copy, keeper).is_faithful()


class _Rendition:
    def __init__(self, copy: Version, keeper: Version) -> None:
        self._copy, self._keeper, size = copy, keeper, copy.image.size
        self._scale, self._is_resized = size[0] / keeper.image.width, size != keeper.image.size
        source = keeper.image
        if self._is_resized:
            source = min(keeper.resized(size), key=lambda one: mean_square(one, copy.image))
        self._source, self._shown = copy.as_stored(source), copy.as_stored(copy.image)
        self._gray = np.asarray(self._shown.convert("L"))
        self._blocks = coefficients(self._gray, SAMPLE)

    def is_faithful(self) -> bool:
        copy, keeper = self._copy, self._keeper
        # Without detail, nothing tells a copy from the original of a faint edit.
        if contrast(self._blocks).max() < FEATURELESS:
            return False
        coded = copy.encode(self._source)
        if ImageChops.difference(coded, self._shown).getbbox() is None:
            return True
        is_unrounded = copy.coding in ("lossless", keeper.coding) and not self._is_resized
        if is_unrounded and keeper.coding in ("lossless", "palette"):
            return False
        steps = self._steps()
        whole = copy.as_stored(keeper.image.convert("L"))
        fitted = resampled_like(whole, self._gray, None if steps is None else steps[0])
        if fitted is None:
            return False
        if steps is None:
            return self._has_usual_noise(fitted) and self._fits(fitted, coded, None)
        made, own = coefficients(fitted, SAMPLE), keeper.steps[0] * (not self._is_resized)
        if self._scale <= 1 and is_ghost(made, self._blocks, copy.steps[0], own):
            return False
        if self._fits(fitted, self._in_palette() if copy.coding == "palette" else coded, steps):
            return True
        # A messenger may have compressed what another program had compressed before.
        quality = copy.coding != "lossy" and earlier_quality(made, self._blocks, copy.steps[0])
        if not quality:
            return False
        earlier = through_jpeg(self._source, quality=quality)
        return self._fits(fitted, copy.encode(earlier), steps + earlier.steps())

    def _steps(self) -> np.ndarray | None:
        """(3, 64): the steps by which the copy may be rounded, or None if its codec hides them."""
        copy, keeper = self._copy, self._keeper
        if copy.coding == "lossless":  # decoders of one JPEG differ, but by less than its steps
            return keeper.steps / 2 * min(1, self._scale)
        # Two shots from one camera differ by no more than its codec's noise, so they get none.
        is_peer = (
            (copy.picture.format, copy.coding) == (keeper.picture.format, keeper.coding)
            and not self._is_resized
            and copy.path.stat().st_size > PEER_BYTES * keeper.path.stat().st_size
        )
        return None if copy.coding == "lossy" and not is_peer else copy.steps

    def _fits(self, fitted: np.ndarray, coded: Image.Image, steps: np.ndarray | None) -> bool:
        tables = [None] * 3 if steps is None else steps
        return all(map(is_quantized, self._channels(fitted, coded), tables))

    def _channels(self, fitted: np.ndarray, coded: Image.Image) -> Iterator[Channel]:
        """Gray, and color at half the size, as most codings keep it."""
        # A file that is smaller or coarser than the keeper may have been exported beside it.
        kept, own = (one.steps[0, LOW].mean() for one in (self._keeper, self._copy))
        noise = (self._scale * kept if self._scale < 1 else min(kept, own)) / 12**0.5
        before, after = (np.asarray(one.convert("L")) for one in (self._source, coded))
        yield Channel(fitted, self._gray, (before, after), GRAY_BLUR * self._is_resized, noise)
        pictures = self._source, self._shown, coded
        colors = (one.reduce(2).convert("YCbCr").split()[1:] for one in pictures)
        for planes in zip(*colors, strict=True):
            before, shown, after = map(np.asarray, planes)
            yield Channel(before, shown, (before, after), COLOR_BLUR, is_color=True)

    def _has_usual_noise(self, fitted: np.ndarray) -> bool:
        noise = np.square(fitted - self._gray.astype(np.float32)).mean()
        source, length = self._source.convert("L"), self._copy.inventory.webp_bytes
        if length and not self._is_resized:  # grain costs both bytes and fidelity
            self._source.save(trial := io.BytesIO(), "WEBP", quality=80, method=2)
            allowed = OTHER_WEBP * (trial.tell() / length) ** RATE
            if noise > allowed * mean_square(source, Image.open(trial).convert("L")) + ROUNDING:
                return False
        return noise <= most_noise(source) + ROUNDING

    def _in_palette(self) -> Image.Image:
        colors = [color for _, color in self._shown.getcolors() or []]
        if len(colors) < FEWEST_COLORS:
            return self._source
        palette = Image.new("P", (1, 1))
        palette.putpalette(np.array(colors, np.uint8).tobytes())
        return self._source.quantize(palette=palette).convert("RGB")


def _has_same_alpha(copy: Version, keeper: Version) -> bool:
    own, kept = copy.picture.alpha, keeper.picture.alpha
    if own is None or kept is None:
        return own is None
    if own.size == kept.size:
        return own.tobytes() == kept.tobytes()
    shown, steps = np.asarray(own), UNQUANTIZED[0]
    if (fitted := resampled_like(kept, shown, steps)) is None:
        return False
    return is_quantized(Channel(fitted, shown, (shown, shown), GRAY_BLUR), steps)


def most_noise(image: Image.Image) -> float:
    """The mean square error that a codec which we do not imitate may leave in a picture."""
    moved = ImageChops.offset(image, 3)  # off the blocks on which it may lie
    return OTHER_CODEC * mean_square(moved, through_jpeg(moved, quality=75))


def mean_square(one: Image.Image, other: Image.Image) -> float:
    counts = np.reshape(ImageChops.difference(one, other).histogram(), (-1, 256))
    return float((counts @ _SQUARES).sum() / counts.sum())
