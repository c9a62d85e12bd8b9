"""A picture's colors as a cloud of weighted points, and where a map starts on it.

A cloud is (4, n) float32: rows of red, green and blue in 0..1, and a row of pixel counts.
A few thousand points stand for any number of pixels, and whole rows suit SIMD.
"""

import numpy as np

from imgsom.jit import summing_kernel

FINEST_BITS = 7  # at 8, the table of bins would take 64 MB


def distinct(rgb: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The cloud with one point for each of the colors (n, 3) uint8."""
    cloud = np.empty((4, len(rgb)), np.float32)
    cloud[:3], cloud[3] = rgb.T / 255, counts
    return cloud


def at_most(points: int, rgb: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The finest cloud of colors (n, 3) uint8 that has no more than `points` points."""
    if len(rgb) <= points:
        return distinct(rgb[counts > 0], counts[counts > 0])
    rgb, counts = np.require(rgb, np.uint8, ["C", "W"]), np.require(counts, np.int64, ["C", "W"])
    clouds = (binned(rgb, 1, counts, bits) for bits in range(FINEST_BITS, -1, -1))
    return next(cloud for cloud in clouds if cloud.shape[1] <= points)


@summing_kernel
def binned(rgb: np.ndarray, stride: int, counts: np.ndarray, bits: int) -> np.ndarray:
    """The cloud of `rgb[::stride]`, (n, 3) uint8, in which each occurs `counts` (n,) int64 times.

    Colors that agree in their top `bits` bits become one point, at their mean.
    """
    slots = np.zeros(1 << 3 * bits, np.int32)
    sums = np.empty((min(len(counts), len(slots)) + 1, 4), np.int64)
    drop, used = 8 - bits, 0
    for i in range(len(counts)):
        at, count = np.uint64(i * stride), counts[i]
        if count == 0:
            continue
        red, green, blue = rgb[at, 0], rgb[at, 1], rgb[at, 2]
        cell = np.uint32(((red >> drop << bits | green >> drop) << bits) | blue >> drop)
        if slots[cell] == 0:
            used += 1
            slots[cell] = used
            sums[used, 0] = sums[used, 1] = sums[used, 2] = sums[used, 3] = 0
        slot = np.uint32(slots[cell])
        sums[slot, 0] += count * red
        sums[slot, 1] += count * green
        sums[slot, 2] += count * blue
        sums[slot, 3] += count
    cloud = np.empty((4, used), np.float32)
    for point in range(used):
        count = sums[point + 1, 3]
        for channel in range(3):
            cloud[channel, point] = sums[point + 1, channel] * (1 / (255 * count))
        cloud[3, point] = count
    return cloud


@summing_kernel
def spread_out(cloud: np.ndarray, nodes: int) -> np.ndarray:
    """Start weights (nodes, 3): each the point with the most √count × distance² to those before."""
    weights = np.empty((nodes, 3), np.float32)
    claims = np.empty((2, cloud.shape[1]), np.float32)
    roots, claim = claims[0], claims[1]
    for i in range(len(claim)):
        roots[i] = np.sqrt(cloud[3, i])
        claim[i] = 3 * roots[i]
    # Floats from 0 up sort as their bits do, and only an integer maximum is vectorized.
    bits = claim.view(np.int32)
    for node in range(nodes):
        best = np.int64(0)
        for i in range(len(bits)):
            key = np.int64(bits[i]) << 32 | i
            best = key if key > best else best
        pick = best & 0xFFFFFFFF
        red, green, blue = cloud[0, pick], cloud[1, pick], cloud[2, pick]
        weights[node, 0], weights[node, 1], weights[node, 2] = red, green, blue
        for i in range(len(claim)):
            r, g, b = cloud[0, i] - red, cloud[1, i] - green, cloud[2, i] - blue
            new = roots[i] * (r * r + g * g + b * b)
            claim[i] = new if new < claim[i] else claim[i]
    return weights


@summing_kernel
def evenly_drawn(cloud: np.ndarray, count: int) -> np.ndarray:
    """Samples (count, 3) at equal steps through the cloud's pixels."""
    samples = np.empty((count, 3), np.float32)
    spacing = 0.0
    for i in range(cloud.shape[1]):
        spacing += cloud[3, i]
    spacing /= count
    point, passed = 0, 0.0
    for sample in range(count):
        while passed + cloud[3, point] < (sample + 0.5) * spacing:
            passed += cloud[3, point]
            point += 1
        for channel in range(3):
            samples[sample, channel] = cloud[channel, point]
    return samples
