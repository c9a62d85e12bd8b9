"""Settle a palette on a color cloud: Lloyd steps, and room for small vivid accents.

`weights` is (nodes, 3) float32, RGB in 0..1, and changes in place. Distances are in that RGB.
"""

import numpy as np

from imgsom.jit import summing_kernel

BLOCK = 1024  # points that stay in the fastest cache while all nodes pass over them
OVERSHOOT = 1.6  # moving past the mean of its points, a node converges in about half the steps

VIVID = 0.4  # a color's highest channel less its lowest
UNSERVED = 0.09  # from the nearest node: about 0.05 in Oklab, a plainly different color
ACCENT_RADIUS = 0.08
SMALLEST_ACCENT = 0.0006  # of the picture; shrinking blurs away the rim of a larger patch
VIVID_WORTH = 0.05  # of the picture: what a vivid node counts for at least, when one must go


@summing_kernel
def settle(cloud: np.ndarray, weights: np.ndarray, steps: int, accents: int) -> np.ndarray:
    """Take `steps` Lloyd steps, pin up to `accents` nodes on vivid spots, and take a last step.

    Returns the number of pixels that each node stood for in that last step.
    """
    owners, gaps = np.empty(cloud.shape[1], np.int32), np.empty(cloud.shape[1], np.float32)
    sums = np.empty((len(weights), 4), np.float32)
    pinned = np.zeros(len(weights), np.int32)
    for step in range(steps + accents + 1):
        if steps <= step < steps + accents and not _pin_accent(cloud, gaps, weights, sums, pinned):
            continue
        assign(cloud, weights, owners, gaps)
        _sum_cells(cloud, owners, sums)
        reach = OVERSHOOT if step < steps + accents else 1.0
        for node in range(len(weights)):
            if sums[node, 3] == 0:
                _revive(cloud, gaps, weights, node)
            elif not pinned[node]:
                for channel in range(3):
                    mean = sums[node, channel] / sums[node, 3]
                    weights[node, channel] += reach * (mean - weights[node, channel])
    return sums[:, 3]


@summing_kernel
def assign(cloud: np.ndarray, weights: np.ndarray, owners: np.ndarray, gaps: np.ndarray) -> None:
    """Fill in each point's nearest node (int32) and the squared distance to it (float32)."""
    for start in range(0, len(gaps), BLOCK):
        stop = start + BLOCK
        reds, greens, blues = cloud[0, start:stop], cloud[1, start:stop], cloud[2, start:stop]
        owner, gap = owners[start:stop], gaps[start:stop]
        for node in range(len(weights)):
            red, green, blue = weights[node, 0], weights[node, 1], weights[node, 2]
            for i in range(len(gap)):
                r, g, b = reds[i] - red, greens[i] - green, blues[i] - blue
                new = r * r + g * g + b * b
                nearer = (node == 0) | (new < gap[i])
                owner[i] = np.int32(node) if nearer else owner[i]
                gap[i] = new if nearer else gap[i]


@summing_kernel
def _sum_cells(cloud: np.ndarray, owners: np.ndarray, sums: np.ndarray) -> None:
    """For each node, the sums of its pixels' red, green and blue, and their number."""
    for node in range(len(sums)):
        sums[node, 0] = sums[node, 1] = sums[node, 2] = sums[node, 3] = 0
    for i in range(len(owners)):
        owner, count = np.uint32(owners[i]), cloud[3, i]
        sums[owner, 0] += count * cloud[0, i]
        sums[owner, 1] += count * cloud[1, i]
        sums[owner, 2] += count * cloud[2, i]
        sums[owner, 3] += count


@summing_kernel
def _revive(cloud: np.ndarray, gaps: np.ndarray, weights: np.ndarray, node: int) -> None:
    """Move a node that stands for nothing to the point that is served worst."""
    worst = 0
    for i in range(len(gaps)):
        if cloud[3, i] * gaps[i] > cloud[3, worst] * gaps[worst]:
            worst = i
    gaps[worst] = 0
    for channel in range(3):
        weights[node, channel] = cloud[channel, worst]


@summing_kernel
def _pin_accent(
    cloud: np.ndarray, gaps: np.ndarray, weights: np.ndarray, sums: np.ndarray, pinned: np.ndarray
) -> bool:
    """Give the most striking unserved spot a node of its own, if it is more than stray pixels."""
    spot, strongest = 0, 0.0
    for i in range(len(gaps)):
        if gaps[i] > UNSERVED**2:
            chroma = _chroma(cloud[0, i], cloud[1, i], cloud[2, i])
            strength = cloud[3, i] * gaps[i] * chroma * chroma * chroma
            if chroma > VIVID and strength > strongest:
                spot, strongest = i, strength
    if strongest == 0:
        return False
    red, green, blue = cloud[0, spot], cloud[1, spot], cloud[2, spot]
    for _ in range(2):  # mean shift, to the middle of a shaded patch
        reds = greens = blues = inside = pixels = np.float32(0)
        for i in range(len(gaps)):
            r, g, b = cloud[0, i] - red, cloud[1, i] - green, cloud[2, i] - blue
            gap = r * r + g * g + b * b
            count = cloud[3, i] * ((gap < np.float32(ACCENT_RADIUS**2)) & (gap < gaps[i]))
            reds, greens, blues = reds + count * r, greens + count * g, blues + count * b
            inside, pixels = inside + count, pixels + cloud[3, i]
        if inside == 0:
            return False
        red, green, blue = red + reds / inside, green + greens / inside, blue + blues / inside
    if inside < SMALLEST_ACCENT * pixels:
        return False
    node = _merge_closest(weights, sums, pinned, pixels)
    weights[node, 0], weights[node, 1], weights[node, 2], pinned[node] = red, green, blue, 1
    return True


@summing_kernel
def _merge_closest(weights: np.ndarray, sums: np.ndarray, pinned: np.ndarray, pixels: float) -> int:
    """Merge the two nodes that add the least error as one (Ward), and return the one now free."""
    for node in range(len(weights)):
        vivid = _chroma(weights[node, 0], weights[node, 1], weights[node, 2]) > VIVID
        if vivid and SMALLEST_ACCENT * pixels < sums[node, 3] < VIVID_WORTH * pixels:
            sums[node, 3] = VIVID_WORTH * pixels
    freed, kept, cheapest = 0, 0, np.inf
    for a in range(len(weights)):
        for b in range(a):
            gap = 0.0
            for channel in range(3):
                difference = weights[a, channel] - weights[b, channel]
                gap += difference * difference
            cost = gap / (1 / sums[a, 3] + 1 / sums[b, 3])
            if cost < cheapest and not (pinned[a] or pinned[b]):
                freed, kept, cheapest = a, b, cost
    if sums[freed, 3] > 0:
        part = sums[freed, 3] / (sums[freed, 3] + sums[kept, 3])
        for channel in range(3):
            weights[kept, channel] += part * (weights[freed, channel] - weights[kept, channel])
    return freed


@summing_kernel
def _chroma(red: float, green: float, blue: float) -> float:
    return (abs(red - green) + abs(green - blue) + abs(blue - red)) / 2
