"""The learning rules, as kernels that show samples to a map and move its weights in place.

`weights` (nodes, dims) and `samples` (n, dims) are writable C-contiguous float32, `order` lists
the samples to show, `walk` is the lattice's, and `rate` and `radius` are pairs of floats: the
values at the first and the last step. The two map rules return how many nodes they moved.
"""

import numpy as np

from imgsom.jit import summing_kernel
from imgsom.som.lattice import Walk
from imgsom.som.schedule import Span

GAUSSIAN_REACH = 3.0  # in radii; a node farther out would move 1% as much as the winner
COLOR_DIMS = 3  # too short for a SIMD loop to pay, so these rows are written out


@summing_kernel
def kohonen(
    weights: np.ndarray,
    samples: np.ndarray,
    order: np.ndarray,
    walk: Walk,
    rate: Span,
    radius: Span,
    gaussian: bool,
) -> int:
    """The winner and its neighbors all move toward the sample (equations 2 and 3)."""
    tiles, homes, steps, _, distances = walk
    moved = 0
    for step in range(len(order)):
        sample, done = order[step], step / len(order)
        alpha = rate[0] + (rate[1] - rate[0]) * done
        sigma = radius[0] + (radius[1] - radius[0]) * done
        home = homes[_winner(weights, samples, sample)]
        for k in range(len(steps)):
            node = tiles[home + steps[k]]
            if node < 0:
                continue
            closeness = _closeness(distances[k], sigma, gaussian)
            if closeness <= 0:
                break
            _pull(weights, node, samples, sample, alpha * closeness)
            moved += 1
    return moved


@summing_kernel
def mfd(
    weights: np.ndarray,
    samples: np.ndarray,
    order: np.ndarray,
    walk: Walk,
    rate: Span,
    radius: Span,
    gaussian: bool,
    epsilon: float,
    k: float,
) -> int:
    """The winner moves toward the sample, and each neighbor toward the next node inward.

    A node that is already close to its target learns up to `epsilon` less, and a winner that is
    close disturbs a smaller neighborhood (equations 6 to 11, as docs/mfd-som.md reads them).
    """
    tiles, homes, steps, inward_steps, distances = walk
    sharpness = k / weights.shape[1]
    moved = 0
    for step in range(len(order)):
        sample, done = order[step], step / len(order)
        alpha = rate[0] + (rate[1] - rate[0]) * done
        winner = _winner(weights, samples, sample)
        novelty = 1 - epsilon * np.exp(-sharpness * _gap(weights, winner, samples, sample))
        sigma = (radius[0] + (radius[1] - radius[0]) * done) * novelty
        _pull(weights, winner, samples, sample, alpha * novelty)
        moved += 1
        for place in range(1, len(steps)):
            node = tiles[homes[winner] + steps[place]]
            if node < 0:
                continue
            closeness = _closeness(distances[place], sigma, gaussian)
            if closeness <= 0:
                break
            leader = tiles[homes[winner] + inward_steps[place]]
            novelty = 1 - epsilon * np.exp(-sharpness * _gap(weights, node, weights, leader))
            _pull(weights, node, weights, leader, alpha * closeness * novelty)
            moved += 1
    return moved


@summing_kernel
def lvq(
    weights: np.ndarray,
    samples: np.ndarray,
    order: np.ndarray,
    node_classes: np.ndarray,
    sample_classes: np.ndarray,
    fixed: np.ndarray,
    rate: Span,
) -> None:
    """LVQ1: the winner moves toward a sample of its own class, and away from any other."""
    for step in range(len(order)):
        sample = order[step]
        winner = _winner(weights, samples, sample)
        if not fixed[winner]:
            alpha = rate[0] + (rate[1] - rate[0]) * step / len(order)
            agrees = node_classes[winner] == sample_classes[sample]
            _pull(weights, winner, samples, sample, alpha if agrees else -alpha)


@summing_kernel
def _closeness(distance: float, sigma: float, gaussian: bool) -> float:
    """The neighborhood function: 1 at the winner, and 0 or less where its influence ends."""
    if distance == 0:
        return 1.0
    ratio = distance / sigma
    if gaussian:
        return np.exp(-0.5 * ratio * ratio) if ratio <= GAUSSIAN_REACH else 0.0
    return 1 - ratio


@summing_kernel
def _winner(weights: np.ndarray, samples: np.ndarray, sample: int) -> int:
    winner, smallest = 0, np.float32(np.inf)
    for node in range(len(weights)):
        gap = _gap(weights, node, samples, sample)
        if gap < smallest:
            winner, smallest = node, gap
    return winner


@summing_kernel
def _gap(first: np.ndarray, i: int, second: np.ndarray, j: int) -> np.float32:
    """The squared distance between two rows."""
    if first.shape[1] == COLOR_DIMS:
        x, y, z = first[i, 0] - second[j, 0], first[i, 1] - second[j, 1], first[i, 2] - second[j, 2]
        return x * x + y * y + z * z
    total = np.float32(0)
    for dim in range(first.shape[1]):
        difference = first[i, dim] - second[j, dim]
        total += difference * difference
    return total


@summing_kernel
def _pull(weights: np.ndarray, node: int, targets: np.ndarray, target: int, rate: float) -> None:
    fraction = np.float32(rate)
    for dim in range(weights.shape[1]):
        weights[node, dim] += fraction * (targets[target, dim] - weights[node, dim])
