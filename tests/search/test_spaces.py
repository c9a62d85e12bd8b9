import numpy as np
import pytest

from imgsom.features.blocks import unit
from imgsom.search.spaces import discriminant_subspace, encode, principal_subspace

RANDOM = np.random.default_rng(0)
MATRIX = (RANDOM.standard_normal((600, 300)) / np.arange(1, 301)).astype(np.float32)


def fit_space(matrix, dimensions):
    fitted = principal_subspace(matrix, dimensions)
    return fitted[:, 0], fitted[:, 1:]


def test_a_space_holds_as_much_variance_as_exact_principal_components():
    mean, projection = fit_space(MATRIX, 32)
    best = np.square(np.linalg.svd(MATRIX - mean, compute_uv=False)[:32]).sum()
    assert np.square((MATRIX - mean) @ projection).sum() > 0.999 * best


def test_bytes_keep_the_cosines():
    mean, projection = fit_space(MATRIX, 128)
    vectors = (MATRIX - mean) @ projection
    exact, stored = unit(vectors), unit(encode(vectors))
    assert np.abs(exact @ exact.T - stored @ stored.T).max() < 0.005


@pytest.mark.parametrize("copies", [1, 4])
def test_a_discriminant_tells_kinds_apart_better_also_among_new_pictures(copies):
    random, kinds = np.random.default_rng(0), np.arange(800) % 50
    matrix = random.normal(0, 0.1, (800, 64)) + random.normal(0, 0.5, (50, 64))[kinds]
    matrix[:, :8] = random.normal(0, 1, (800, 8))  # as light and background do, within a kind

    def right_among_nearest(subspace_of):
        fitted = subspace_of(matrix[:400].repeat(copies, axis=0).astype(np.float32), 16)
        new = unit((matrix[400:] - fitted[:, 0]) @ fitted[:, 1:])
        return np.mean(kinds[np.argsort(-new @ new.T)[:, 1:8]] == kinds[:400, None])

    assert right_among_nearest(principal_subspace) < 0.5
    assert right_among_nearest(discriminant_subspace) > 0.95


@pytest.mark.parametrize("rows", [np.zeros((1, 300), np.float32), MATRIX[:1], MATRIX[:5]])
def test_a_discriminant_of_mere_copies_keeps_their_lengths(rows):
    fitted = discriminant_subspace(rows.repeat(100, axis=0), 16)
    centered = rows - fitted[:, 0]
    assert np.linalg.norm(centered @ fitted[:, 1:]) == pytest.approx(np.linalg.norm(centered), 0.01)
