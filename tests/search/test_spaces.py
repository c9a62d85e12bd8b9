import numpy as np

from imgsom.features.blocks import unit
from imgsom.search.spaces import encode, principal_subspace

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
