"""Whether a copy shows nothing but what resizing and compressing its keeper would give.

The keeper is brought to the copy's size and compressed as the copy was. That tells how much noise
to expect in each cell of 8×8 pixels. The copy must differ from the keeper by no more than that on
the whole, nowhere by much more than elsewhere, and not in tone. No kind of edit is looked for, so
one that nobody thought of fails too.
"""

from bisect import bisect
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageOps

from imgsom.duplicates.deciding.versions import USUAL_QUALITY, Version, through_jpeg
from imgsom.jit import summing_kernel

CELL = 8
BAND = 64 * CELL  # rows that are copied out of a picture at a time
SAME_SHAPE = 1.5  # pixels by which a program may round a side

# Errors are mean squares of 8-bit levels. Each of these is the most that the whole may show.
ROUNDING = 0.5  # between two decoders
ENCODER = 0.35  # between two JPEG encoders, as a share of the expected noise
RESAVED = 1.2  # the same, in a resized copy, which may have been saved twice on its way
OTHER_CODEC, MOST_OTHER_CODEC = 1.2, 4.0  # times the noise of a JPEG of equal size
PEER_BYTES = 0.8  # of the keeper's, above which a file in its format is no mere re-save
NOISE_BY_SIZE = 1.5  # noise falls with about this power of a file's size
RESAMPLING = 0.12  # between two resampling filters, as a share of the squared gradient

IMITATED = 0.8  # the share of cells that come out exact if we resize and code just as was done
EDGE_NOISE = 0.001  # what the keeper's own coding leaves along edges, by the squared gradient
PLAIN = 6.0  # the squared gradient below which rounding errors do not cancel out
TONE = 0.75  # levels by which the whole may be off on average
TONE_BINS, AREA = 8, 6  # ranges of levels; cells a side
QUALITIES = range(10, 100, 5)  # those that people choose
FEWEST_COLORS = 128  # with fewer, a palette is a look

_MEAN = np.full(3, 1 / 3, np.float32)  # of the channels
_SQUARES = np.arange(256) ** 2

Box = tuple[int, int, int, int]


class Cells(NamedTuple):
    """For each cell, how the copy and the expected copy differ from the keeper."""

    error: np.ndarray  # (rows, columns)
    noise: np.ndarray
    gradient: np.ndarray
    shift: np.ndarray  # (rows, columns, 3): the mean of the copy, less that of the keeper
    expected_shift: np.ndarray
    level: np.ndarray


class Leeway(NamedTuple):
    """How far a kind of coding strays from what is expected of it."""

    noise: float
    """The most error beyond the `sure` noise, on the whole, as a share of the expected noise."""
    gradient: float = 0.0
    """The same, as a share of the squared gradient."""
    sure: float = 1.0
    """The share of the expected noise that is certain to be there."""
    peak: float = 4.0
    """The most error in a cell, as a multiple of what is typical of such a cell."""
    mean_peak: float = 6.0
    """The same for the cell's mean."""
    floor: float = 0.4
    """The error below which no cell stands out."""
    tone: float = TONE
    """The levels by which an area or a range of tones may be off."""
    rounding: float = 0.0
    """The further levels by which a plain area may be off, if both files were made from a third."""

    def for_resizing(self) -> "Leeway":
        return self._replace(gradient=RESAMPLING, floor=max(self.floor, 2 * ROUNDING))


# These spend their bits less evenly than JPEG, and round plain areas by a level or two.
_OTHER_CODEC = Leeway(1.0, 0.005, sure=0.0, peak=14, mean_peak=10, floor=4, tone=2.2)
_PALETTE = _OTHER_CODEC._replace(noise=RESAVED, sure=1.0)


def has_same_shape(one: tuple[int, int], other: tuple[int, int]) -> bool:
    (width, height), (larger_width, larger_height) = sorted([one, other])
    off = abs(width * larger_height - height * larger_width) / max(larger_width, larger_height)
    return off <= SAME_SHAPE


def is_rendition(copy: Version, keeper: Version) -> bool:
    size = copy.image.size
    if not has_same_shape(size, keeper.image.size) or not _has_same_alpha(copy, keeper):
        return False
    is_resized = size != keeper.image.size
    source = _closest(keeper.resized(size), copy.image) if is_resized else keeper.image
    if not is_resized and {copy.coding, keeper.coding} <= {"lossless", "palette"}:
        if ImageChops.difference(source, copy.image).getbbox() is None:
            return True
        if copy.coding == "lossless" or keeper.coding == "palette":
            return False
    source, shown = copy.as_stored(source), copy.as_stored(copy.image)
    if _fits(source, source, shown, copy, keeper):
        return True
    if is_resized:
        others = [*keeper.resized(size), *_other_resizings(keeper.image, size)]
        source = copy.as_stored(_closest(others, copy.image))
    saved = source if copy.coding == "lossy" else earlier_save(source, shown, copy)
    return (is_resized or saved is not source) and _fits(source, saved, shown, copy, keeper)


def _fits(
    source: Image.Image, saved: Image.Image, shown: Image.Image, copy: Version, keeper: Version
) -> bool:
    """`saved` is the `source` as it was just before the copy's own coding."""
    is_resized = copy.image.size != keeper.image.size
    leeway, share = Leeway(RESAVED if is_resized else ENCODER), 1.0
    if copy.coding == "lossy":
        # A JPEG of the keeper stands in. It is moved off the blocks on which the keeper may lie.
        moved, size = through_jpeg(ImageChops.offset(source, 3), quality=USUAL_QUALITY)
        expected = ImageChops.offset(moved, -3)
        is_peer = copy.picture.format == keeper.picture.format and keeper.coding == "lossy"
        if is_peer and not is_resized and copy.bytes > PEER_BYTES * keeper.bytes:
            expected = source  # two shots from one camera differ by just such noise
        else:
            leeway = _OTHER_CODEC
            share = min(OTHER_CODEC * (size / copy.bytes) ** NOISE_BY_SIZE, MOST_OTHER_CODEC)
    elif copy.coding == "palette" and len(colors := shown.getcolors() or []) >= FEWEST_COLORS:
        palette = Image.new("P", (1, 1))
        palette.putpalette(np.array([color for _, color in colors], np.uint8).tobytes())
        leeway, expected = _PALETTE, source.quantize(palette=palette).convert("RGB")
    else:
        expected = copy.encode(saved)
    cells = measure(source, shown, expected)
    leeway = leeway.for_resizing() if is_resized else leeway
    leeway = leeway._replace(rounding=keeper.rounding + copy.rounding)
    return _is_noise(cells._replace(noise=share * cells.noise), leeway)


def _is_noise(cells: Cells, leeway: Leeway) -> bool:
    room = leeway.noise * cells.noise + leeway.gradient * cells.gradient + ROUNDING
    excess = cells.error - leeway.sure * cells.noise
    if excess.sum() > room.sum():
        return False
    # Noise is alike all over, so the typical cell tells how much of the room is really in use.
    busy = room >= room.mean()
    in_use = np.clip(np.median(excess[busy] / room[busy]), 0, 1)
    typical = _widened(leeway.sure * cells.noise + in_use * room)
    if np.mean(excess[busy] == 0) > IMITATED:  # so the noise of each single cell is known
        most, rounding = 1.25 * cells.noise + typical / 4, np.zeros_like(typical)
    else:
        rounding = leeway.rounding * (cells.gradient < PLAIN)
        most = leeway.peak * (typical + EDGE_NOISE * cells.gradient) + rounding**2
    return (
        bool((cells.error <= most + leeway.floor).all())
        and _has_same_means(cells, leeway, typical, rounding)
        and _has_same_tone(cells, leeway.tone + rounding, typical)
    )


def _has_same_means(
    cells: Cells, leeway: Leeway, typical: np.ndarray, rounding: np.ndarray
) -> bool:
    """Codecs and filters blur a cell but keep its mean. Retouching seldom does."""
    moved, coded = (np.square(shift) @ _MEAN for shift in (cells.shift, cells.expected_shift))
    usual = typical / (2 * CELL) + coded.mean() + _widened(coded) / 2 + ROUNDING / 3
    return bool((moved <= leeway.mean_peak * usual + leeway.floor + rounding**2).all())


def _has_same_tone(cells: Cells, tolerance: np.ndarray, typical: np.ndarray) -> bool:
    """Noise cancels out over many cells. A curve, a tint, a shadow or a faint mark does not."""
    off, coded = (abs(shift.mean(axis=(0, 1)) @ _MEAN) for shift in cells[3:5])
    if off > TONE + coded:
        return False
    rows, columns = np.indices(typical.shape) // AREA
    areas = (rows * (columns.max() + 1) + columns).ravel()
    for channel in range(3):
        shift, expected, level = (
            values[..., channel].ravel()
            for values in (cells.shift, cells.expected_shift, cells.level)
        )
        color = level - cells.level[..., (channel + 1) % 3].ravel()
        tones, tints = level * (TONE_BINS / 256), (color + 256) * (TONE_BINS / 256)
        for bins in (areas, tones.astype(int), tints.astype(int)):
            allowed = np.bincount(bins, tolerance.ravel())
            off, coded = abs(np.bincount(bins, shift)), abs(np.bincount(bins, expected))
            chance = np.sqrt(np.bincount(bins, typical.ravel()))
            if (off > allowed + 1.5 * coded + chance).any():
                return False
    return True


def _has_same_alpha(copy: Version, keeper: Version) -> bool:
    own, kept = copy.picture.alpha, keeper.picture.alpha
    if own is None or kept is None:
        return own is None
    if own.size == kept.size:
        return own.tobytes() == kept.tobytes()
    source = kept.resize(own.size, Image.Resampling.LANCZOS).convert("RGB")
    return _is_noise(measure(source, own.convert("RGB"), source), Leeway(0).for_resizing())


def _closest(tries: list[Image.Image], wanted: Image.Image) -> Image.Image:
    return min(tries, key=lambda image: mean_square(image, wanted))


def _other_resizings(image: Image.Image, size: tuple[int, int]) -> Iterator[Image.Image]:
    """As programs do it that do not smooth, trim the frame, or average whole blocks."""
    width, height = size
    scales = image.width / width, 0, 0, 0, image.height / height, 0
    yield image.transform(size, Image.Transform.AFFINE, scales, Image.Resampling.BILINEAR)
    yield image.resize(size, Image.Resampling.NEAREST)
    yield ImageOps.fit(image, size, Image.Resampling.BICUBIC)
    blocks = image.reduce(max(1, round(image.width / width)))
    if blocks.width - width in (0, 1) and blocks.height - height in (0, 1):
        yield blocks.crop((0, 0, width, height))


def earlier_save(source: Image.Image, shown: Image.Image, copy: Version) -> Image.Image:
    """The source as a coarser JPEG, if the copy was plainly made from one. Else the source."""
    box = sample_box(source)
    part, wanted = source.crop(box), shown.crop(box)
    observed = mean_square(part, wanted)

    @cache
    def saved(quality: int) -> Image.Image:
        return through_jpeg(part, quality=quality)[0]

    # Only a quality that causes about the error that is seen can explain it.
    at = bisect(QUALITIES, -observed, key=lambda quality: -mean_square(saved(quality), part))
    errors = {one: mean_square(saved(one), wanted) for one in QUALITIES[max(0, at - 2) : at + 2]}
    quality = min(errors, key=errors.__getitem__)
    once, twice = (mean_square(copy.encode(one), wanted) for one in (part, saved(quality)))
    if twice >= once / 2:
        return source
    return through_jpeg(source, quality=quality)[0]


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


def _widened(values: np.ndarray) -> np.ndarray:
    """The largest of each cell and its neighbors: ringing and blocks reach across cells."""
    padded = np.pad(values, 1, "edge")
    rows = np.maximum(np.maximum(padded[:-2], padded[1:-1]), padded[2:])
    return np.maximum(np.maximum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def measure(source: Image.Image, shown: Image.Image, expected: Image.Image) -> Cells:
    def band(image: Image.Image, top: int) -> np.ndarray:
        if image.height > BAND:
            image = image.crop((0, top, image.width, min(top + BAND, image.height)))
        return np.asarray(image).reshape(image.height, -1)

    bands = [
        _cell_means(band(source, top), band(shown, top), band(expected, top))
        for top in range(0, source.height, BAND)
    ]
    means = np.concatenate(bands, axis=1)
    return Cells(*(means[:3] @ _MEAN), *means[3:])


@summing_kernel
def _cell_means(source: np.ndarray, shown: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """From (height, 3 × width) uint8 to (6, rows, columns, 3) float32, in the order of `Cells`."""
    height, length = source.shape
    width = length // 3
    means = np.zeros((6, -(-height // CELL), -(-width // CELL), 3), np.float32)
    sums = np.empty((6, length), np.int32)
    for top in range(0, height, CELL):
        sums[:] = 0
        error, noise, gradient = sums[0], sums[1], sums[2]
        shift, expected_shift, level = sums[3], sums[4], sums[5]
        bottom = min(top + CELL, height)
        for y in range(top, bottom):
            row, below, right = source[y], source[min(y + 1, height - 1)], source[y, 3:]
            copy, coded = shown[y], expected[y]
            for x in range(length):
                step = np.int32(copy[x]) - np.int32(row[x])
                error[x] += step * step
                shift[x] += step
            for x in range(length):
                step = np.int32(coded[x]) - np.int32(row[x])
                noise[x] += step * step
                expected_shift[x] += step
            for x in range(length):
                step = np.int32(below[x]) - np.int32(row[x])
                gradient[x] += step * step
                level[x] += row[x]
            for x in range(length - 3):
                step = np.int32(right[x]) - np.int32(row[x])
                gradient[x] += step * step
        for kind in range(6):
            for left in range(0, width, CELL):
                end = min(left + CELL, width)
                for channel in range(3):
                    total = 0
                    for x in range(left, end):
                        total += sums[kind, 3 * x + channel]
                    pixels = (end - left) * (bottom - top)
                    means[kind, top // CELL, left // CELL, channel] = total / pixels
    return means
