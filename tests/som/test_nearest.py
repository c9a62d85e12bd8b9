import numpy as np
import pytest
from scipy.spatial.distance import cdist

from imgsom.som.nearest import distances, nearest, two_nearest


@pytest.mark.parametrize("offset", [0, 1000])
def test_matching_agrees_with_scipy_across_chunks(offset):
    random = np.random.default_rng(0)
    samples = (random.random((12_000, 8)) + offset).astype(np.float32)
    weights = (random.random((100, 8)) + offset).astype(np.float32)
    expected = cdist(samples, weights)
    closest = np.sort(expected, axis=1)

    index, distance = nearest(samples, weights)
    _, second = two_nearest(samples, weights)

    rows = np.arange(len(samples))
    np.testing.assert_allclose(expected[rows, index], closest[:, 0], atol=1e-5)
    np.testing.assert_allclose(expected[rows, second], closest[:, 1], atol=1e-5)
    np.testing.assert_allclose(distance, closest[:, 0], atol=1e-5)
    np.testing.assert_allclose(distances(samples, weights), expected, atol=1e-5)


def test_small_integers_do_not_overflow():
    index, distance = nearest(np.int8([[-128], [127]]), np.int8([[100], [120]]))
    assert (index.tolist(), distance.tolist()) == ([0, 1], [228, 7])


def test_no_samples_give_no_matches():
    index, distance = nearest(np.empty((0, 3)), np.eye(3))
    assert index.shape == distance.shape == (0,)
