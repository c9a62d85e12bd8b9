"""Whether a file has real detail that another lacks, or may be a mere enhancement of it.

Enlarging, sharpening and grain all pass for detail. So we enhance the other file as well as they
could, and look at what is still missing.
"""

import numpy as np
from PIL import Image, ImageFilter

from imgsom.duplicates.deciding.coefficients import (
    CERTAIN,
    FLAT,
    MOST,
    SIDE,
    coefficients,
    contrast,
    rms,
    rounded,
    steps_at,
)
from imgsom.duplicates.deciding.versions import Version

BLURS = (0.5, 1, 2)  # pixels; with negative weights they sharpen
BUSIEST, QUIETEST = 6, 4  # one block in so many
MID_TONES, FEWEST_BLOCKS = 90, 8  # levels from mid-gray; and blocks that are enough to tell
MOST_GRAIN = 40.0  # a variance
MISFIT = 0.05  # of a block's contrast, since sharpening clips and filters vary
DETAILED = 2.0  # times what all these and coding account for
USUAL_QUALITY = 50  # of a JPEG that is no better than a codec which hides its steps
BLOCK = 4  # pixels a side, of the smallest transform in WebP, AVIF and HEIC


def has_real_detail(version: Version, shown: Image.Image, others: list[Image.Image]) -> bool:
    """`shown` is a sample of the version. `others` show the other file's, by several filters."""
    gray, tries = np.asarray(shown.convert("L")), [one.convert("L") for one in others]
    enhanced = _best_blend(gray, tries)
    is_imitated = version.coding in ("jpeg", "lossless")
    steps = version.steps[0] if is_imitated else steps_at(USUAL_QUALITY)
    if _follows_the_picture(coefficients(gray), coefficients(enhanced), steps):
        return True
    # Resizing mends blocks too, as codecs do.
    if len(tries) > 1 or not is_imitated or min(gray.shape) < SIDE:
        return False
    coded = np.asarray(version.encode(Image.fromarray(enhanced)).convert("L"), np.float32)
    return _mends_blocks(np.asarray(tries[0], np.float32), gray - coded)


def _best_blend(wanted: np.ndarray, tries: list[Image.Image]) -> np.ndarray:
    tries = tries + [tries[0].filter(ImageFilter.GaussianBlur(blur)) for blur in BLURS]
    planes = np.dstack([*map(np.asarray, tries), np.ones_like(wanted)]).astype(float)
    weights = np.linalg.lstsq(planes[::3, ::3].reshape(-1, len(tries) + 1), wanted[::3, ::3].flat)
    return (planes @ weights[0]).round().clip(0, 255).astype(np.uint8)


def _follows_the_picture(blocks: np.ndarray, enhanced: np.ndarray, steps: np.ndarray) -> bool:
    """Lost detail is missed where the picture is busy. Grain is missed everywhere alike."""
    busyness = contrast(enhanced)[:, 0]
    order, filled = np.argsort(busyness), np.count_nonzero(busyness > FLAT)
    busy, quiet = order[-1 - filled // BUSIEST :], order[: 1 + len(order) // QUIETEST]
    is_mid_tone = abs(enhanced[quiet, 0] / SIDE - 128) < MID_TONES
    if is_mid_tone.sum() >= FEWEST_BLOCKS:  # grain fades toward black and white
        quiet = quiet[is_mid_tone]
    missing, noise = (
        rms((one - enhanced)[:, MOST]) ** 2 for one in (blocks, rounded(enhanced, steps))
    )
    explained = np.median(noise[busy]) + min(np.median(missing[quiet]), MOST_GRAIN) + 1
    explained += (MISFIT * np.median(busyness[busy])) ** 2
    return bool(np.median(missing[busy]) > DETAILED * explained)


def _mends_blocks(plane: np.ndarray, missing: np.ndarray) -> bool:
    """Whether adding what is missing hides a codec's blocks better than subtracting it does.

    Grain does neither. A codec leaves smaller coefficients on its own grid than off it.
    """
    height, width = ((side - BLOCK // 2) // BLOCK * BLOCK for side in plane.shape)

    def strength(image: np.ndarray, start: int) -> np.ndarray:
        part = image[start : start + height, start : start + width]
        return abs(coefficients(part, side=BLOCK)[:, 1:]).sum(axis=1)

    more, less = (
        strength(one, 0) - strength(one, BLOCK // 2) for one in (plane + missing, plane - missing)
    )
    return bool((more - less).sum() > CERTAIN * np.linalg.norm(more - less))
