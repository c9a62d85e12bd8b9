import numpy as np
import pytest
from scipy import ndimage
from skimage.transform import AffineTransform
from skimage.transform import warp as reference_warp

from imgsom.duplicates.alignment import in_pixels, refine, smooth, texture, warp
from imgsom.duplicates.finding.proposals import (
    ORIENTATIONS,
    WINDOWS,
    whole_signatures,
    window_signatures,
)

TRANSFORM = np.array([[0.8, 0.03, 0.1], [-0.03, 0.8, 0.12], [0, 0, 1]])


@pytest.fixture
def gray(photo):
    return np.asarray(photo("cat-1").convert("L").resize((96, 64)), np.float32)


@pytest.mark.parametrize("reach", [1, 3, 100])
def test_smoothing_agrees_with_scipy(gray, reach):
    taps = np.zeros(2 * reach + 1)
    taps[[0, reach, -1]] = 0.25, 0.5, 0.25
    expected = gray
    for axis in (0, 1):
        expected = ndimage.correlate1d(expected, taps, axis, mode="nearest")
    np.testing.assert_allclose(smooth(gray, reach), expected, atol=1e-3)


def test_warping_agrees_with_scikit_image(gray):
    transform = AffineTransform(in_pixels(TRANSFORM, (40, 50), gray.shape))
    expected = reference_warp(gray, transform, output_shape=(40, 50), order=1, mode="edge")
    np.testing.assert_allclose(warp(gray, TRANSFORM, (40, 50)), expected, atol=0.1)


def test_a_known_transform_is_recovered(gray):
    part = texture(0.6 * warp(gray, TRANSFORM, (52, 76)) + 40)
    start = np.array([[[0.83, 0, 0.1], [0, 0.83, 0.09], [0, 0, 1]]])
    (transform,), (correlation,) = refine(part[None], texture(gray)[None], start, 20)
    np.testing.assert_allclose(transform, TRANSFORM, atol=0.005)
    assert correlation > 0.95


@pytest.mark.parametrize("orientation", range(8))
def test_a_signature_tells_the_window_and_the_orientation(gray, orientation):
    window = 34
    whole = texture(warp(gray, np.eye(3), (32, 32)))
    part = texture(warp(smooth(gray, 1), WINDOWS[window] @ ORIENTATIONS[orientation], (32, 32)))
    likeness = window_signatures(whole[None])[0] @ whole_signatures(part[None])[0].T
    assert np.unravel_index(likeness.argmax(), likeness.shape) == (window, orientation)
