"""From a descriptor's thousand numbers to the short vectors that are searched and mapped."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imgsom.descriptors import APPEARANCE, GENERATION5, Descriptor, Recipe
from imgsom.features.blocks import lengths, unit
from imgsom.search.estimates import Estimator
from imgsom.store import contents, packed
from imgsom.store.database import Store
from imgsom.store.maps import Fit
from imgsom.store.packed import Packed
from imgsom.system import cached_property

AVERSION = 0.5  # how far the examples to avoid push, against the pull of the others

# Centered on their own mean, two pictures would be exact opposites, however alike they are.
# So the mean is taken as if a few pictures of all zeros were there too.
_BLANK_PICTURES = 2
_POWER_STEPS = 3
_NEIGHBORS = 3
_COPY = 0.97  # a neighbor with a higher cosine shows nothing of how a kind varies
_TINY = 1e-6  # all pictures may be alike
_USUAL_LENGTH = 0.8  # a generous one, for a unit vector less the mean of its kind
_CODE_RANGE = 4  # standard deviations that a byte spans each way


class Projected(NamedTuple):
    """Pictures in one space, a row each. One that has no description there is all zeros."""

    codes: np.ndarray
    lengths: np.ndarray
    """Its distance from the library's mean: within the space, and in all."""


@dataclass(frozen=True)
class FittedSpace:
    """The principal directions of a library, in which a picture is a short vector of int8."""

    recipe: Recipe
    fit: Fit

    @property
    def descriptor(self) -> Descriptor:
        return self.recipe.descriptor

    @cached_property
    def arrays(self) -> tuple[Packed, ...]:
        """Where the parts of `Projected` are kept."""
        kind, dimensions = f"space {self.fit.id}", self.fit.matrix.shape[1] - 1
        codes = Packed(kind, np.dtype(("i1", dimensions)))
        return codes, Packed(f"{kind} lengths", np.dtype(("<f4", 2)), optional=True)

    @property
    def estimator(self) -> Estimator | None:
        return Estimator(*self.fit.estimator) if self.fit.estimator else None

    def project(self, records: np.ndarray) -> Projected:
        centered = self.recipe.numbers(records)
        centered -= self.fit.matrix[:, 0]
        vectors = centered @ self.fit.matrix[:, 1:]
        return self._coded(vectors, lengths(centered))

    def stored(self, store: Store, ids: np.ndarray) -> Projected:
        return Projected(*(packed.rows(store, array, ids) for array in self.arrays))

    def estimate(self, records: np.ndarray) -> Projected:
        """The same from the records of the descriptor's forerunner."""
        assert self.estimator is not None
        vectors = self.estimator(unit(records))
        return self._coded(vectors, lengths(vectors))

    def unproject(self, vectors: np.ndarray) -> np.ndarray:
        return self.fit.matrix[:, 0] + vectors @ self.fit.matrix[:, 1:].T

    def floats(self, codes: np.ndarray) -> np.ndarray:
        if self.recipe.keeps_length:
            return codes * np.float32(_USUAL_LENGTH / _code_length(codes))
        return unit(codes)

    def _coded(self, vectors: np.ndarray, whole: np.ndarray) -> Projected:
        codes = encode(vectors, _USUAL_LENGTH if self.recipe.keeps_length else None)
        return Projected(codes, np.column_stack([lengths(vectors), whole]))

    def target(self, like: np.ndarray, unlike: np.ndarray) -> np.ndarray:
        push = AVERSION * unlike.mean(axis=0) if len(unlike) else 0
        return unit(like.mean(axis=0) - push)

    def scores(self, target: np.ndarray, floats: np.ndarray) -> np.ndarray:
        return floats @ target


@dataclass(frozen=True)
class Generation5Space:
    """The article's numbers as they are, compared by Euclidean distance."""

    descriptor = APPEARANCE
    arrays = (Packed(GENERATION5, np.dtype(("i1", APPEARANCE.dtype[GENERATION5].shape))),)
    """The numbers rounded, which only a scan reads."""

    @staticmethod
    def rounded(numbers: np.ndarray) -> np.ndarray:
        return np.rint(127 * numbers.astype(np.float32)).clip(-127, 127).astype(np.int8)

    def project(self, records: np.ndarray) -> Projected:
        return Projected(records[GENERATION5], np.zeros((len(records), 2), np.float32))

    def stored(self, store: Store, ids: np.ndarray) -> Projected:
        found, records = contents.read(store, self.descriptor, ids)
        rows, is_found = np.zeros(len(ids), records.dtype), np.isin(ids, found)
        if packed.rows(store, self.arrays[0], ids[~is_found]).any():  # their rows were there once
            raise contents.damaged(store, self.descriptor)
        rows[is_found] = records[found.searchsorted(ids[is_found])]
        return self.project(rows)

    def floats(self, codes: np.ndarray) -> np.ndarray:
        return codes / np.float32(127) if codes.dtype == np.int8 else codes.astype(np.float32)

    def target(self, like: np.ndarray, unlike: np.ndarray) -> np.ndarray:
        target = like.mean(axis=0)
        return target + AVERSION * (target - unlike.mean(axis=0)) if len(unlike) else target

    def scores(self, target: np.ndarray, floats: np.ndarray) -> np.ndarray:
        return 1 / (1 + lengths(floats - target))


Space = FittedSpace | Generation5Space


def field_array(descriptor: Descriptor, field: str) -> Packed:
    """One of the descriptor's `scanned` fields, for every content."""
    return Packed(f"field {descriptor.name} {descriptor.version} {field}", descriptor.dtype[field])


def exact_array(descriptor: Descriptor) -> Packed:
    """Which contents have a deferred descriptor, and not just an estimate of it."""
    return Packed(f"field {descriptor.name} {descriptor.version}", np.dtype("?"), optional=True)


def encode(vectors: np.ndarray, usual_length: float | None = None) -> np.ndarray:
    """Vectors as int8. By default all get one length, so that a dot product ranks as the cosine."""
    scaled = unit(vectors) if usual_length is None else vectors / usual_length
    return np.rint(scaled * _code_length(vectors)).clip(-127, 127).astype(np.int8)


def _code_length(vectors: np.ndarray) -> float:
    return 127 * vectors.shape[-1] ** 0.5 / _CODE_RANGE


def principal_subspace(numbers: np.ndarray, dimensions: int, whitening: float = 0) -> np.ndarray:
    """The rows' mean and projection, as `Fit.matrix` holds them, found by subspace iteration."""
    count, width = numbers.shape
    dimensions = min(dimensions, width)
    mean = numbers.sum(axis=0) / np.float32(count + _BLANK_PICTURES)
    centered = numbers - mean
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
    return np.column_stack([mean, basis @ rotation])


def discriminant_subspace(numbers: np.ndarray, dimensions: int, whitening: float = 0) -> np.ndarray:
    """As `principal_subspace`, but a direction in which near neighbors differ counts less.

    Neighbors mostly show one kind of thing, so this is Fisher's discriminant without labels.
    """
    if len(numbers) < 2 * dimensions:
        return principal_subspace(numbers, dimensions, whitening)
    wide = principal_subspace(numbers, 2 * dimensions)
    coordinates = (numbers - wide[:, 0]) @ wide[:, 1:]
    differences = _differences_to_neighbors(coordinates)
    variances, axes = np.linalg.eigh(differences.T @ differences)
    gains = axes / np.sqrt(variances + variances.mean() + _TINY)
    gains *= np.linalg.norm(coordinates) / (np.linalg.norm(coordinates @ gains) + _TINY)
    narrow = principal_subspace(coordinates @ gains, dimensions, whitening)
    return np.column_stack([wide[:, 0], wide[:, 1:] @ gains @ narrow[:, 1:]])


def _differences_to_neighbors(vectors: np.ndarray) -> np.ndarray:
    """From each row to its nearest few. A nearer one is likelier of its kind, and weighs more."""
    directions, differences = unit(vectors), []
    cosines = directions @ directions.T
    cosines[cosines > _COPY] = 0
    for _ in range(_NEIGHBORS):
        pairs = np.arange(len(vectors)), cosines.argmax(axis=1)
        differences.append((vectors[pairs[1]] - vectors) * cosines[pairs][:, None] ** 2)
        cosines[pairs] = 0
    return np.vstack(differences)
