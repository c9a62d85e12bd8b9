"""From a description's thousand numbers to the short vectors that are searched and mapped."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from imgsom.errors import ModelError, UsageError
from imgsom.features.blocks import WEIGHTS, Blocks, lengths, unit
from imgsom.records import Description, Space

GENERATION5 = "generation5"


class Recipe(NamedTuple):
    blocks: Mapping[str, float]
    dimensions: int
    whitening: float = 0
    """From 0 to 1: how far the rare directions are raised to the level of the common ones."""


RECIPES = {
    "look": Recipe(WEIGHTS["look"], 128, whitening=0.1),
    "layout": Recipe(WEIGHTS["layout"], 64),
    "color": Recipe(WEIGHTS["color"], 64),
}
MODEL_RECIPES = {
    "subject": Recipe(WEIGHTS["subject"], 128),
    # The model tells the kind of thing, so beside it `look` serves best for what is particular.
    "particulars": Recipe(WEIGHTS["look"], 128, whitening=0.6),
}

# What `--by` and `--features` offer: each is the weighted mean of its spaces' cosines.
DESCRIPTORS: Mapping[str, Mapping[str, float]] = {
    **{name: {name: 1.0} for name in (*RECIPES, "subject", GENERATION5)},
    "blend": {"subject": 0.6, "particulars": 0.4},
}

# Centered on their own mean, two pictures would be exact opposites, however alike they are.
# So the mean is taken as if a few pictures of all zeros were there too.
_BLANK_PICTURES = 2
_POWER_STEPS = 3


class Projected(NamedTuple):
    """Pictures in one space, a row each."""

    codes: np.ndarray
    """The direction, as int8; for Generation5, the numbers themselves."""
    inside: np.ndarray
    """The length of the part that the space holds."""
    length: np.ndarray
    """The distance from the library's mean."""


def choose(descriptor: str | None, spaces: Mapping[str, Space]) -> str:
    """Check a descriptor's name against an index's spaces, or pick that index's default."""
    if descriptor is None:
        return "blend" if "subject" in spaces else "look"
    if descriptor not in DESCRIPTORS:
        raise UsageError(f"There is no descriptor {descriptor!r}. Use {', '.join(DESCRIPTORS)}.")
    if not is_available(descriptor, spaces):
        raise ModelError("This index has no model. Add one with: imgsom index --model mobilenet")
    return descriptor


def is_available(descriptor: str, spaces: Mapping[str, Space]) -> bool:
    return "subject" in spaces or "subject" not in DESCRIPTORS[descriptor]


def fit_spaces(sample: Blocks) -> dict[str, Space]:
    """Fit every space that the sample has numbers for."""
    seen = sample.descriptions.subject.any(axis=1)  # by the model
    spaces = {}
    for name, recipe in (RECIPES | MODEL_RECIPES if seen.any() else RECIPES).items():
        matrix = sample.joined(recipe.blocks)
        matrix = matrix[seen] if name == "subject" else matrix
        spaces[name] = fit_space(matrix, recipe.dimensions, recipe.whitening)
    return spaces


def fit_space(matrix: np.ndarray, dimensions: int, whitening: float = 0) -> Space:
    """The principal subspace of the rows, found by subspace iteration."""
    count, width = matrix.shape
    dimensions = min(dimensions, width)
    mean = matrix.sum(axis=0) / np.float32(count + _BLANK_PICTURES)
    centered = matrix - mean
    variance = np.vdot(centered, centered)
    random = np.random.default_rng(0)
    basis = random.standard_normal((width, dimensions), np.float32)
    for _ in range(_POWER_STEPS):
        # The small term keeps the directions that the rows leave open random.
        basis = np.linalg.qr(centered.T @ (centered @ basis) + 1e-5 * variance * basis)[0]
    if count < dimensions:
        # Those stand for all the open directions, so that a picture unlike the few known ones
        # keeps its length and does not seem to match one.
        basis[:, count:] *= np.sqrt((width - count) / max(dimensions - count, dimensions / 2))
    elif whitening:
        coordinates = centered @ basis
        variances, axes = np.linalg.eigh(coordinates.T @ coordinates)
        variances = np.maximum(variances, 0.02 * variances.mean())
        gains = variances ** (-whitening / 2)
        basis = basis @ axes * gains * np.sqrt(variances.sum() / (variances * gains**2).sum())
    # A rotation spreads the variance evenly, so that every byte of a code is well used.
    rotation = np.linalg.qr(random.standard_normal((dimensions, dimensions), np.float32))[0]
    return Space(mean, basis @ rotation)


def project(blocks: Blocks, name: str, spaces: Mapping[str, Space]) -> Projected:
    if name == GENERATION5:
        length = lengths(blocks.descriptions.generation5.astype(np.float32))
        return Projected(blocks.descriptions.generation5, length, length)
    mean, projection = spaces[name]
    centered = blocks.joined((RECIPES | MODEL_RECIPES)[name].blocks)
    if name == "subject":  # a picture that the model has not seen stays at zero
        seen = centered.any(axis=1, keepdims=True)
        centered = (centered - mean if seen.any() else np.zeros_like(mean)) * seen
    else:
        centered -= mean
    vectors = centered @ projection
    return Projected(encode(vectors), lengths(vectors), lengths(centered))


def encode(vectors: np.ndarray) -> np.ndarray:
    """Only a vector's direction matters, so each can fill the range of a byte."""
    peaks = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    return np.rint(vectors * (127 / peaks)).astype(np.int8)


def map_vectors(descriptor: str, codes: Callable[[str], np.ndarray]) -> np.ndarray:
    """Float vectors whose distances rank as the descriptor does. `codes` gives a space's codes."""
    if descriptor == GENERATION5:
        return codes(GENERATION5).astype(np.float32)
    shares = DESCRIPTORS[descriptor].items()
    return np.concatenate([unit(codes(name)) * share**0.5 for name, share in shares], axis=1)


def stacked(*descriptions: Description) -> Blocks:
    """The blocks of single descriptions, a row for each."""
    return Blocks(Description(*map(np.stack, zip(*descriptions, strict=True))))
