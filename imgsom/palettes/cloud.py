"""A picture's colors as a cloud of weighted points, and how a palette settles on it.

A cloud is (4, n) float32: rows of red, green and blue in 0..1, and a row of pixel counts.
A few thousand points stand for any number of pixels, and whole rows suit SIMD.

A palette's `weights` are (nodes, 3) float32 in the same RGB, where distances are measured too.
Lloyd steps, merging and making room for small vivid accents change them in place.
"""

import numpy as np

from imgsom.jit import summing_kernel

FINEST_BITS = 7  # at 8, the table of bins would take 64 MB
BLOCK = 1024  # points that stay in the fastest cache while all nodes pass over them
OVERSHOOT = 1.6  # moving past the mean of its points, a node converges in about half the steps
EMPTY_SIZE = 1e-6  # at 0, one empty node would be every node's best partner, and merging slow

VIVID = 0.4  # a color's highest channel less its lowest
DULLED, UNSERVED = 0.06, 0.08  # from the nearest node; the second is about 0.05 in Oklab
SMALL_NODE = 0.01  # of the picture
DULLED_URGENCY = 6
ACCENT_RADIUS = 0.08
SMALLEST_ACCENT = 0.0006  # of the picture; shrinking blurs away the rim of a larger patch
SMALLEST_SPREAD = 0.001  # or, for many shades such as a flower bed's, this much around the spot
VIVID_WORTH = 0.05  # of the picture: what a vivid node counts for at least, when one must go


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
    channels, drop = rgb.ravel(), 8 - bits
    slots, points = np.zeros(1 << 3 * bits, np.uint32), np.empty(len(counts), np.uint32)
    used = 0
    for i in range(len(counts)):  # without a branch, which would be guessed wrong all the time
        cell = 0
        for channel in range(3):
            cell = cell << bits | channels[np.uint64(3 * i * stride + channel)] >> drop
        slot = slots[np.uint32(cell)]
        is_new = (slot == 0) & (counts[i] > 0)
        used += is_new
        points[i] = slots[np.uint32(cell)] = slot + used * is_new
    sums = np.zeros((used + 1, 4), np.int64)
    for i in range(len(counts)):
        point, count = points[i], counts[i]
        for channel in range(3):
            sums[point, channel] += count * channels[np.uint64(3 * i * stride + channel)]
        sums[point, 3] += count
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


def match(cloud: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest node, and the squared error of all its pixels."""
    owners, gaps = np.empty(cloud.shape[1], np.int32), np.empty(cloud.shape[1], np.float32)
    _assign(cloud, weights, owners, gaps)
    return owners, np.multiply(gaps, cloud[3], dtype=np.float64)


@summing_kernel
def settle(
    cloud: np.ndarray, weights: np.ndarray, keep: int, steps: int, accents: int
) -> np.ndarray:
    """Merge `weights` into their first `keep` rows, improve those, and return their pixel counts.

    `steps` Lloyd steps come first, the merging after the first of them. Then up to `accents`
    nodes are pinned on vivid spots, and a last step puts every other node at its pixels' mean.
    """
    owners, gaps = np.empty(cloud.shape[1], np.int32), np.empty(cloud.shape[1], np.float32)
    sums = np.empty((len(weights), 4), np.float64)
    pinned = np.zeros(len(weights), np.int32)
    last = steps + accents
    for step in range(last + 1):
        if steps <= step < last and not _pin_accent(cloud, owners, gaps, weights, sums, pinned):
            continue
        _assign(cloud, weights, owners, gaps)
        _sum_cells(cloud, owners, sums)
        reach = OVERSHOOT if 0 < step < last else 1.0
        for node in range(len(weights)):
            if sums[node, 3] == 0:
                _revive(cloud, gaps, weights, node)
            elif not pinned[node]:
                for channel in range(3):
                    mean = sums[node, channel] / sums[node, 3]
                    weights[node, channel] += reach * (mean - weights[node, channel])
        if len(weights) > keep:
            _merge(weights, sums, pinned, keep)
            weights = weights[:keep]
    return sums[:keep, 3]


@summing_kernel
def _assign(cloud: np.ndarray, weights: np.ndarray, owners: np.ndarray, gaps: np.ndarray) -> None:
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
    cloud: np.ndarray,
    owners: np.ndarray,
    gaps: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    pinned: np.ndarray,
) -> bool:
    """Give the most striking unserved spot a node of its own, if it is more than stray pixels."""
    pixels = 0.0
    for node in range(len(weights)):
        pixels += sums[node, 3]
    spot = _most_striking(cloud, owners, gaps, sums, SMALL_NODE * pixels)
    if spot < 0:
        return False
    red, green, blue = cloud[0, spot], cloud[1, spot], cloud[2, spot]
    for _ in range(2):  # mean shift, to the middle of a shaded patch
        reds = greens = blues = inside = around = np.float32(0)
        for i in range(len(gaps)):
            r, g, b = cloud[0, i] - red, cloud[1, i] - green, cloud[2, i] - blue
            gap = r * r + g * g + b * b
            count = cloud[3, i] * ((gap < np.float32(ACCENT_RADIUS**2)) & (gap < gaps[i]))
            reds, greens, blues = reds + count * r, greens + count * g, blues + count * b
            inside += count
            around += cloud[3, i] * (gap + gap < gaps[i])
        if inside == 0:
            return False
        red, green, blue = red + reds / inside, green + greens / inside, blue + blues / inside
    if inside < SMALLEST_ACCENT * pixels and around < SMALLEST_SPREAD * pixels:
        return False
    node = owners[spot]
    if pinned[node] or sums[node, 3] > SMALL_NODE * pixels:
        for node in range(len(weights)):
            vivid = _chroma(weights[node, 0], weights[node, 1], weights[node, 2]) > VIVID
            if vivid and SMALLEST_ACCENT * pixels < sums[node, 3] < VIVID_WORTH * pixels:
                sums[node, 3] = VIVID_WORTH * pixels
        node = len(weights) - 1
        _merge(weights, sums, pinned, node)
    weights[node, 0], weights[node, 1], weights[node, 2], pinned[node] = red, green, blue, 1
    return True


@summing_kernel
def _most_striking(
    cloud: np.ndarray, owners: np.ndarray, gaps: np.ndarray, sums: np.ndarray, small: float
) -> int:
    """The vivid point that the palette wrongs most, or -1.

    A small node nearby is likely the accent's own, dulled by a blurred rim. Moving it costs little.
    """
    f32 = np.float32
    strengths = np.empty(len(gaps), f32)
    for i in range(len(gaps)):
        chroma = _chroma(cloud[0, i], cloud[1, i], cloud[2, i])
        is_wronged = (gaps[i] > f32(DULLED**2)) & (chroma > f32(VIVID))
        strengths[i] = cloud[3, i] * gaps[i] * chroma * chroma * chroma if is_wronged else f32(0)
    spot, strongest = -1, 0.0
    for i in range(len(gaps)):
        if DULLED_URGENCY * strengths[i] > strongest:
            urgency = DULLED_URGENCY if sums[owners[i], 3] <= small else gaps[i] > UNSERVED**2
            if urgency * strengths[i] > strongest:
                spot, strongest = i, urgency * strengths[i]
    return spot


@summing_kernel
def _merge(weights: np.ndarray, sums: np.ndarray, pinned: np.ndarray, keep: int) -> None:
    """Merge the pair that adds the least error (Ward), until only the first `keep` rows count."""
    partners, costs = np.zeros(len(weights), np.int32), np.empty(len(weights), np.float32)
    gone = kept = 0
    for last in range(len(weights) - 1, keep - 1, -1):
        cheapest = 0
        for a in range(last + 1):
            partner = partners[a]  # it stays the best one unless the last merge touched the pair
            if (a == gone) | (a == kept) | (partner == gone) | (partner == kept) | (partner > last):
                least = np.inf
                for b in range(last + 1):
                    cost = _merging_cost(weights, sums, a, b)
                    is_better = (cost < least) & (a != b) & ((pinned[a] | pinned[b]) == 0)
                    partner, least = b if is_better else partner, cost if is_better else least
                partners[a], costs[a] = partner, least
            if costs[a] < costs[cheapest]:
                cheapest = a
        gone, kept = cheapest, partners[cheapest]
        sums[kept, 3] += sums[gone, 3]
        part = sums[gone, 3] / sums[kept, 3] if sums[gone, 3] else 0.0
        for channel in range(3):
            weights[kept, channel] += part * (weights[gone, channel] - weights[kept, channel])
            weights[gone, channel] = weights[last, channel]
        sums[gone, 3], pinned[gone], pinned[last] = sums[last, 3], pinned[last], 0


@summing_kernel
def _merging_cost(weights: np.ndarray, sums: np.ndarray, a: int, b: int) -> float:
    gap = 0.0
    for channel in range(3):
        difference = weights[a, channel] - weights[b, channel]
        gap += difference * difference
    one, other = sums[a, 3] + EMPTY_SIZE, sums[b, 3] + EMPTY_SIZE
    return gap * one * other / (one + other)


@summing_kernel
def _chroma(red: float, green: float, blue: float) -> np.float32:
    return np.float32(abs(red - green) + abs(green - blue) + abs(blue - red)) / np.float32(2)
