"""Laying one picture over another.

A transform is a 3 x 3 affine matrix. It takes (x, y, 1) in one picture to the same spot in the
other, both counted from 0 to 1 across the picture, so it holds at any resolution.
"""

import numpy as np

from imgsom.jit import summing_kernel

TEXTURE_UNIT = 32  # what one standard deviation counts in an int8 texture
SETTLED = 0.02  # pixels
SMALLEST_OVERLAP = 0.3

# Faint areas count less than this share of the mean power, so that noise is not amplified.
FAINT_POWER = 0.1


def box_transform(box: np.ndarray) -> np.ndarray:
    """Take a part into its whole, for (..., 4) boxes of left, top, right, bottom."""
    transform = np.zeros((*box.shape[:-1], 3, 3))
    transform[..., [0, 1], [0, 1]] = box[..., 2:] - box[..., :2]
    transform[..., :2, 2] = box[..., :2]
    transform[..., 2, 2] = 1
    return transform


def in_pixels(transform: np.ndarray, source: tuple, target: tuple) -> np.ndarray:
    """The transform between the pixel centers of arrays with these (height, width) shapes."""
    (from_height, from_width), (to_height, to_width) = source, target
    to_shares = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]) / [[from_width], [from_height], [1]]
    to_pixels = np.array([[to_width, 0, -0.5], [0, to_height, -0.5], [0, 0, 1]])
    return to_pixels @ transform @ to_shares


def distortion(transform: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """By what share one direction is stretched more than another, between (width, height) sizes."""
    linear = target[..., :, None] * transform[..., :2, :2] / source[..., None, :]
    # The ratio r of its singular values, from (r + 1 / r) / 2.
    mean = (linear**2).sum(axis=(-2, -1)) / (2 * abs(np.linalg.det(linear)) + 1e-12)
    return mean + np.sqrt(np.maximum(mean**2 - 1, 0)) - 1


def refine(
    parts: np.ndarray, wholes: np.ndarray, transforms: np.ndarray, steps: int, outlier: float = 2.0
) -> tuple[np.ndarray, np.ndarray]:
    """Improve where each int8 texture in `parts` lies in its partner in `wholes`.

    A difference of `outlier` standard deviations has a quarter of the say, and a larger one soon
    none. Returns the (pairs, 3, 3) transforms, and the correlation that each one reaches.
    """
    transforms = np.array(transforms, np.float64, order="C")
    correlations = np.empty(len(transforms))
    parts, wholes = (np.require(stack, np.int8, ["C", "W", "E"]) for stack in (parts, wholes))
    limit = np.float32((outlier * TEXTURE_UNIT) ** 2)
    _refine_all(parts, wholes, transforms, steps, limit, correlations)
    return transforms, correlations


@summing_kernel
def _refine_all(
    parts: np.ndarray,
    wholes: np.ndarray,
    transforms: np.ndarray,
    steps: int,
    limit: np.float32,
    correlations: np.ndarray,
) -> None:
    """Lucas-Kanade: Gauss-Newton steps on the six numbers of each transform."""
    _, rows, columns = parts.shape
    samples = np.empty((6, rows * columns), np.float32)
    terms = np.empty((8, rows * columns), np.float32)
    equations = np.empty((6, 7))
    for pair in range(len(parts)):
        transform = transforms[pair]
        for _ in range(steps):
            count = _sample(parts[pair], wholes[pair], transform, samples)
            correlations[pair] = _linearize(samples, count, limit, terms, equations)
            if count < SMALLEST_OVERLAP * rows * columns:
                correlations[pair] = 0
                break
            _solve(equations)
            moved = 0.0
            for unknown in range(6):
                transform[unknown // 3, unknown % 3] += equations[unknown, 6]
                moved = max(moved, abs(equations[unknown, 6]))
            if moved * wholes.shape[2] < SETTLED:
                break


@summing_kernel
def _sample(part: np.ndarray, whole: np.ndarray, transform: np.ndarray, samples: np.ndarray) -> int:
    """List each spot of the overlap: where it lies, both values, and the slopes of the whole."""
    rows, columns = part.shape
    height, width = whole.shape
    step_x, step_y = transform[0, 0] * width / columns, transform[1, 0] * height / columns
    count = np.uint64(0)  # unsigned indices spare numba's checks for negative ones
    for row in range(rows):
        v = (row + 0.5) / rows
        start_x = (transform[0, 1] * v + transform[0, 2]) * width + 0.5 * step_x - 0.5
        start_y = (transform[1, 1] * v + transform[1, 2]) * height + 0.5 * step_y - 0.5
        for column in range(columns):
            x, y = start_x + column * step_x, start_y + column * step_y
            if not (0 <= x < width - 1 and 0 <= y < height - 1):
                continue
            left, top = np.uint32(x), np.uint32(y)
            right, bottom = left + np.uint32(1), top + np.uint32(1)
            upper_rise = whole[top, right] - whole[top, left]
            lower_rise = whole[bottom, right] - whole[bottom, left]
            upper = whole[top, left] + (x - left) * upper_rise
            lower = whole[bottom, left] + (x - left) * lower_rise
            samples[0, count], samples[1, count] = (column + 0.5) * (1 / columns), v
            samples[2, count] = part[row, column]
            samples[3, count] = upper + (y - top) * (lower - upper)
            samples[4, count] = (upper_rise + (y - top) * (lower_rise - upper_rise)) * width
            samples[5, count] = (lower - upper) * height
            count += np.uint64(1)
    return int(count)


@summing_kernel
def _linearize(
    samples: np.ndarray, count: int, limit: np.float32, terms: np.ndarray, equations: np.ndarray
) -> float:
    """Fill in the normal equations, and return the correlation of the samples."""
    u, v, wanted, found = samples[0], samples[1], samples[2], samples[3]
    product = wanted_power = found_power = np.float32(0)
    error, weight = terms[6], terms[7]
    for spot in range(count):
        product += wanted[spot] * found[spot]
        wanted_power += wanted[spot] * wanted[spot]
        found_power += found[spot] * found[spot]
        difference = wanted[spot] - found[spot]
        weight[spot] = limit / (limit + difference * difference)
        error[spot] = weight[spot] * difference
    for axis in range(2):
        slope, first = samples[4 + axis], 3 * axis
        by_u, by_v, by_one = terms[first], terms[first + 1], terms[first + 2]
        for spot in range(count):
            by_one[spot] = weight[spot] * slope[spot]
        for spot in range(count):
            by_u[spot], by_v[spot] = by_one[spot] * u[spot], by_one[spot] * v[spot]
    for i in range(6):
        for j in range(i, 7):
            total = np.float32(0)
            for spot in range(count):
                total += terms[i, spot] * terms[j, spot]
            equations[i, j] = total
    return product / np.sqrt(wanted_power * found_power + 1.0)


@summing_kernel
def _solve(equations: np.ndarray) -> None:
    """Solve the symmetric system given by its upper triangle, into its last column."""
    for i in range(6):
        # Damping keeps a picture of plain stripes from sliding along them.
        equations[i, i] = equations[i, i] * 1.0001 + 1.0
    for i in range(6):
        for j in range(i + 1, 6):
            factor = equations[i, j] / equations[i, i]
            for k in range(j, 7):
                equations[j, k] -= factor * equations[i, k]
    for i in range(5, -1, -1):
        for j in range(i + 1, 6):
            equations[i, 6] -= equations[i, j] * equations[j, 6]
        equations[i, 6] /= equations[i, i]


def smooth(gray: np.ndarray, *reaches: int) -> np.ndarray:
    """Blur (..., height, width) by 1-2-1 once for each reach, the distance between the taps.

    Reaches of 1, 2, 4 come close to a Gaussian, whose variance is half the sum of their squares.
    """
    stack = np.require(gray, np.float32, ["C", "W", "E"]).reshape(-1, *gray.shape[-2:])
    for reach in reaches:
        stack, source = np.empty_like(stack), stack
        _smooth(source, reach, stack)
    return stack.reshape(gray.shape)


def texture(gray: np.ndarray) -> np.ndarray:
    """Structure without brightness or contrast, as int8: what edits to the tone leave alone."""
    gray = smooth(gray, 1)
    detail = gray - smooth(gray, 1, 2, 3)
    power = smooth(detail * detail, 1, 2, 3)
    power += FAINT_POWER * power.mean(axis=(-2, -1), keepdims=True) + 1
    return np.clip(np.rint(TEXTURE_UNIT * detail / np.sqrt(power)), -127, 127).astype(np.int8)


def warp(gray: np.ndarray, transform: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Draw a picture of `shape` from the spots of `gray` to which `transform` takes its pixels."""
    return _warped(gray[None], transform[None, None], shape)[0, 0]


def warp_each(grays: np.ndarray, transforms: np.ndarray, side: int) -> np.ndarray:
    """Draw (pictures, views, side, side) from a stack, by (pictures, views, 3, 3) transforms."""
    return _warped(grays, transforms, (side, side))


def _warped(grays: np.ndarray, transforms: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    warped = np.empty((*transforms.shape[:2], *shape), np.float32)
    matrices = np.require(in_pixels(transforms, shape, grays.shape[1:]), np.float32, ["C", "W"])
    _warp(np.require(grays, np.float32, ["C", "W"]), matrices, warped)
    return warped


@summing_kernel
def _smooth(source: np.ndarray, reach: int, target: np.ndarray) -> None:
    count, height, width = source.shape
    padded = np.empty(width + 2 * reach, np.float32)
    middle, right = padded[reach:], padded[2 * reach :]
    for index in range(count):
        for y in range(height):
            above, here = source[index, max(y - reach, 0)], source[index, y]
            below, out = source[index, min(y + reach, height - 1)], target[index, y]
            for x in range(width):
                middle[x] = above[x] + here[x] + here[x] + below[x]
            for x in range(reach):
                padded[x], middle[width + x] = middle[0], middle[width - 1]
            for x in range(width):
                out[x] = (padded[x] + middle[x] + middle[x] + right[x]) * np.float32(1 / 16)


@summing_kernel
def _warp(sources: np.ndarray, matrices: np.ndarray, targets: np.ndarray) -> None:
    _, height, width = sources.shape
    count, views, rows, columns = targets.shape
    zero, last_x, last_y = np.float32(0), np.float32(width - 1.01), np.float32(height - 1.01)
    across, down = np.empty(columns, np.float32), np.empty(columns, np.float32)
    corners, one, line = np.empty(columns, np.uint32), np.uint32(1), np.uint32(width)
    for index in range(count * views):
        source, matrix = sources[index // views].ravel(), matrices[index // views, index % views]
        x_step, y_step = matrix[0, 0], matrix[1, 0]
        for row in range(rows):
            out = targets[index // views, index % views, row]
            x_start = matrix[0, 1] * np.float32(row) + matrix[0, 2]
            y_start = matrix[1, 1] * np.float32(row) + matrix[1, 2]
            for column in range(columns):  # apart from the look-ups, so that it runs in SIMD
                x = min(max(x_start + x_step * np.float32(column), zero), last_x)
                y = min(max(y_start + y_step * np.float32(column), zero), last_y)
                left, top = np.int32(x), np.int32(y)
                across[column], down[column] = x - np.float32(left), y - np.float32(top)
                corners[column] = top * width + left
            for column in range(columns):
                at, x = corners[column], across[column]
                upper = source[at] + x * (source[at + one] - source[at])
                lower = source[at + line] + x * (source[at + line + one] - source[at + line])
                out[column] = upper + down[column] * (lower - upper)
