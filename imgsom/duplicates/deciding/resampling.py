"""Shrinking or enlarging a keeper as the program that made a copy did.

Each program has its own filter, but all lie close to some blend of the usual ones. One blend must
serve for the whole picture, and no blend sharpens, denoises or retouches.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageFilter
from PIL.Image import Resampling

from imgsom.duplicates.deciding.coefficients import coefficients

FITTED_PIXELS = 32_000
USUAL_STEP = 12.0  # of a codec that does not state it
# The share of a median filter in the best blend. Coding alone explains more at the same size.
DENOISED, SURELY_DENOISED = 0.3, 0.85
MOST_SHIFT = 0.3  # pixels by which rounding a side may move or stretch the frame
GAMMA = 2.2


def resampled_like(
    keeper: Image.Image, copy: np.ndarray, steps: np.ndarray | None
) -> np.ndarray | None:
    """Both are gray, and the copy was quantized by `steps`. None if it was denoised.

    That would pass for a soft filter, were a denoiser not offered too. It keeps edges.
    """
    from scipy.optimize import nnls  # slow to load, and most copies are matched without it

    size = copy.shape[1], len(copy)
    most = SURELY_DENOISED if steps is None or size == keeper.size else DENOISED
    steps = np.array(USUAL_STEP) if steps is None else steps
    images = [keeper] if size == keeper.size else [*_resizings(keeper, size)]
    tries = [np.asarray(one) for one in (*images, _median(keeper).resize(size, Resampling.BICUBIC))]
    shifts = list(_shifts(tries[0])) if images[1:] else []
    wanted = coefficients(copy, FITTED_PIXELS)
    terms = [coefficients(plane, FITTED_PIXELS) for plane in tries + shifts]
    # Weak coefficients are rounded to zero, which would pass for a softer filter.
    is_strong = abs(terms[0]) > steps
    is_strong[:, 0] = True
    columns = np.stack([(term / (steps + 1))[is_strong] for term in terms], axis=1)
    filters, moves = np.split(columns.astype(float), [len(tries)], axis=1)
    filters -= (wanted / (steps + 1))[is_strong][:, None]
    # The weights that leave the least error and add up to 1. The shifts may have either sign.
    errors = np.hstack([filters, moves, -moves])
    sums = np.arange(errors.shape[1]) < len(tries)
    weights, _ = nnls(np.vstack([errors, sums]), np.append(np.zeros(len(errors)), 1))
    blend, both_ways = np.split(weights / weights[sums].sum(), [len(tries)])
    if blend[-1] > most:
        return None
    if not shifts:
        return tries[0]
    forth, back = np.split(both_ways, 2)
    weights = np.append(blend, (forth - back).clip(-MOST_SHIFT, MOST_SHIFT)).astype(np.float32)
    planes = zip(weights, tries + shifts, strict=True)
    fitted = sum((weight * plane for weight, plane in planes if weight), np.float32(0.5))
    return np.asarray(fitted).clip(0, 255).astype(np.uint8)


def _resizings(image: Image.Image, size: tuple[int, int]) -> Iterator[Image.Image]:
    for method in (Resampling.LANCZOS, Resampling.BICUBIC, Resampling.BOX, Resampling.NEAREST):
        yield image.resize(size, method)
    yield (soft := image.resize(size, Resampling.BILINEAR))
    x, y = image.width / size[0], image.height / size[1]
    yield soft.filter(ImageFilter.GaussianBlur(0.4 / min(1, x)))
    # Without smoothing first, as phones and OpenCV do.
    for method in (Resampling.BILINEAR, Resampling.BICUBIC):
        yield image.transform(size, Image.Transform.AFFINE, (x, 0, 0, 0, y, 0), method)
    # By whole blocks, the last of which may be partial, as a JPEG decoder does.
    blocks = image.reduce(max(1, round(x)))
    if blocks.width - size[0] in (0, 1) and blocks.height - size[1] in (0, 1):
        yield blocks.crop((0, 0, *size))
    # In linear light, as GIMP does.
    light = image.point([level**GAMMA for level in range(256)], "F")
    for method in (Resampling.LANCZOS, Resampling.BILINEAR):
        levels = np.asarray(light.resize(size, method)).clip(0, 255**GAMMA) ** (1 / GAMMA)
        yield Image.fromarray((levels + 0.5).astype(np.uint8))


def _median(image: Image.Image) -> Image.Image:
    """Of three pixels down, and then across. Pillow's own takes many times as long."""
    plane = np.pad(np.asarray(image), 1, "edge")
    for _ in range(2):
        one, two, three = plane[:-2], plane[1:-1], plane[2:]
        plane = np.maximum(np.minimum(one, two), np.minimum(np.maximum(one, two), three)).T
    return Image.fromarray(plane)


def _shifts(plane: np.ndarray) -> Iterator[np.ndarray]:
    """How the picture changes if it is moved or stretched by a pixel, down or across."""
    padded = np.pad(plane.astype(np.float32), 1, "edge")
    slopes = padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]
    down, across = (np.linspace(-0.5, 0.5, length, dtype=np.float32) for length in plane.shape)
    for slope, places in zip(slopes, (down[:, None], across), strict=True):
        yield from (slope / 2, slope * places)
