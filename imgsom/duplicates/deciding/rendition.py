"""Whether a copy shows nothing but what resizing and compressing its keeper would give.

The keeper is brought to the copy's size. All that may then set the two apart is the quantization of
the copy. No kind of edit is looked for, so one that nobody thought of fails too.
"""

from bisect import bisect
from functools import cache

import numpy as np
from PIL import Image, ImageChops

from imgsom.duplicates.deciding.coefficients import (
    BAND,
    ROUNDING,
    Channel,
    coefficients,
    is_ghost,
    is_quantized,
)
from imgsom.duplicates.deciding.resampling import resampled_like
from imgsom.duplicates.deciding.versions import UNQUANTIZED, Version, steps_of, through_jpeg

SAME_SHAPE = 1.5  # pixels by which a program may round a side
GRAY_BLUR, COLOR_BLUR = 0.3, 1.0  # see `Channel.blur`
USUAL_QUALITY = 75
USUAL_STEP = 12.0  # of a codec that does not state it
OTHER_CODEC = 3.0  # its most noise, as a multiple of a usual JPEG's
PEER_BYTES = 0.8  # of the keeper's, above which a file in its format is no mere re-save
QUALITIES = range(10, 100, 5)  # those that people choose
FEWEST_COLORS = 128  # with fewer, a palette is a look

_SQUARES = np.arange(256) ** 2

Box = tuple[int, int, int, int]


def has_same_shape(one: tuple[int, int], other: tuple[int, int]) -> bool:
    (width, height), (larger_width, larger_height) = sorted([one, other])
    off = abs(width * larger_height - height * larger_width) / max(larger_width, larger_height)
    return off <= SAME_SHAPE


def is_rendition(copy: Version, keeper: Version) -> bool:
    size = copy.image.size
    if not has_same_shape(size, keeper.image.size) or not _has_same_alpha(copy, keeper):
        return False
    is_resized = size != keeper.image.size
    tries = keeper.resized(size) if is_resized else [keeper.image]
    source = copy.as_stored(min(tries, key=lambda image: mean_square(image, copy.image)))
    shown = copy.as_stored(copy.image)
    if ImageChops.difference(coded := copy.encode(source), shown).getbbox() is None:
        return True
    is_unrounded = copy.coding in ("lossless", keeper.coding) and not is_resized
    if is_unrounded and keeper.coding in ("lossless", "palette"):
        return False

    coded = _in_palette_of(shown, source) if copy.coding == "palette" else coded
    steps = _steps(copy, keeper)
    gray, *colors = _channels(source, shown, coded, is_resized)
    if copy.coding == "jpeg":
        gray = gray._replace(kept_steps=keeper.steps[0] * (not is_resized))
    if steps is not None and _fits([gray, *colors], steps):
        return True
    if is_resized:  # by another filter than ours, perhaps
        whole = copy.as_stored(keeper.image.convert("L"))
        step = USUAL_STEP if steps is None else steps[0]
        gray = gray._replace(source=resampled_like(whole, gray.copy, step))
    if steps is None:
        noise = np.square(gray.source - gray.copy.astype(np.float32)).mean()
        is_usual = noise <= most_noise(source.convert("L")) + ROUNDING
        return is_usual and all(map(is_quantized, [gray, *colors]))
    if is_resized and _fits([gray, *colors], steps):
        return True
    # A messenger may have compressed what another program had compressed before.
    if copy.coding == "lossy" or (earlier := earlier_save(source, shown, copy)) is source:
        return False
    again, *colors = _channels(source, shown, copy.encode(earlier), is_resized)
    return _fits([again._replace(source=gray.source), *colors], steps + steps_of(earlier))


def _fits(channels: list[Channel], steps: np.ndarray) -> bool:
    return all(map(is_quantized, channels, steps))


def _steps(copy: Version, keeper: Version) -> np.ndarray | None:
    """(3, 64): the steps by which the copy may be rounded, or None for a codec that hides them."""
    if copy.coding == "lossless":  # decoders of one JPEG differ, but by less than its steps
        return keeper.steps / 2 * min(1, copy.image.width / keeper.image.width)
    # Two shots from one camera differ by no more than its codec's noise, so they are allowed none.
    is_peer = (
        (copy.picture.format, copy.coding) == (keeper.picture.format, keeper.coding)
        and copy.image.size == keeper.image.size
        and copy.path.stat().st_size > PEER_BYTES * keeper.path.stat().st_size
    )
    return None if copy.coding == "lossy" and not is_peer else copy.steps


def _channels(
    source: Image.Image, shown: Image.Image, coded: Image.Image, is_resized: bool
) -> list[Channel]:
    """Gray, and color at half the size, as most codings keep it."""
    pictures = source, shown, coded
    before, copy, after = (np.asarray(one.convert("L")) for one in pictures)
    channels = [Channel(before, copy, (before, after), GRAY_BLUR * is_resized)]
    colors = [np.asarray(one.reduce(2).convert("YCbCr")) for one in pictures]
    for at in (1, 2):
        before, copy, after = (one[..., at] for one in colors)
        channels.append(Channel(before, copy, (before, after), COLOR_BLUR, is_color=True))
    return channels


def most_noise(image: Image.Image) -> float:
    """The mean square error that a codec which we do not imitate may leave in a picture."""
    moved = ImageChops.offset(image, 3)  # off the blocks on which it may lie
    return OTHER_CODEC * mean_square(moved, through_jpeg(moved, quality=USUAL_QUALITY))


def _in_palette_of(shown: Image.Image, source: Image.Image) -> Image.Image:
    colors = [color for _, color in shown.getcolors() or []]
    if len(colors) < FEWEST_COLORS:
        return source
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.array(colors, np.uint8).tobytes())
    return source.quantize(palette=palette).convert("RGB")


def _has_same_alpha(copy: Version, keeper: Version) -> bool:
    own, kept = copy.picture.alpha, keeper.picture.alpha
    if own is None or kept is None:
        return own is None
    if own.size == kept.size:
        return own.tobytes() == kept.tobytes()
    shown = np.asarray(own)
    channel = Channel(resampled_like(kept, shown, 0), shown, (shown, shown), GRAY_BLUR)
    return is_quantized(channel, UNQUANTIZED[0])


def earlier_save(source: Image.Image, shown: Image.Image, copy: Version) -> Image.Image:
    """The source as a coarser JPEG, if the copy was plainly made from one. Else the source."""
    box = sample_box(source)
    part, wanted = source.crop(box), shown.crop(box)
    observed = mean_square(part, wanted)

    @cache
    def saved(quality: int) -> Image.Image:
        return through_jpeg(part, quality=quality)

    # Only a quality that causes about the error that is seen can explain it.
    at = bisect(QUALITIES, -observed, key=lambda quality: -mean_square(saved(quality), part))
    errors = {one: mean_square(saved(one), wanted) for one in QUALITIES[max(0, at - 2) : at + 2]}
    quality = min(errors, key=errors.__getitem__)
    once, twice = (mean_square(copy.encode(one), wanted) for one in (part, saved(quality)))
    if twice >= once / 2:
        return source
    earlier = through_jpeg(source, quality=quality)
    steps, own = steps_of(earlier)[0], copy.steps[0]
    # A much coarser save would also explain away grain, so it must have left its mark.
    made, coded = (coefficients(np.asarray(one.convert("L")), BAND) for one in (shown, earlier))
    is_shown = steps[0] <= 2 * own[0] or is_ghost(made, coded, steps, own)
    return earlier if is_shown else source


def sample_box(image: Image.Image, side: int = 160) -> Box:
    """A square that starts where a JPEG's blocks do: the middle, or a part with more detail."""
    width, height = image.size
    places = (2, 1, 3) if min(image.size) > 4 * side else (2,)
    lefts, tops = (
        [max(0, length - side) * at // 64 * 16 for at in places] for length in image.size
    )
    boxes = [(x, y, min(x + side, width), min(y + side, height)) for x in lefts for y in tops]

    def detail(box: Box) -> float:
        return mean_square(image.crop(box), image.crop((box[0] + 1, box[1], box[2] + 1, box[3])))

    return max(boxes, key=detail) if boxes[1:] else boxes[0]


def mean_square(one: Image.Image, other: Image.Image) -> float:
    counts = np.reshape(ImageChops.difference(one, other).histogram(), (-1, 256))
    return float((counts @ _SQUARES).sum() / counts.sum())
