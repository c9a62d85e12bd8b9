import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imgsom import features


def noise(seed, height=128, width=128):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def statistics(pixels):
    return np.concatenate([pixels.mean(axis=(0, 1)), pixels.std(axis=(0, 1))]) / 255


@pytest.mark.parametrize("overlap", [0, 3, 10])
def test_means_and_deviations_agree_with_numpy_in_the_articles_order(overlap):
    pixels = noise(0, 120, 180) // np.arange(1, 181, dtype=np.uint8)[:, None]
    vector = features.generation5(pixels, overlap=overlap)
    assert vector.shape == (296,)
    np.testing.assert_allclose(vector[:6], statistics(pixels), atol=1e-6)
    for index, (row, col) in enumerate(np.ndindex(6, 6)):
        rows = slice(max(20 * row - overlap, 0), 20 * (row + 1) + overlap)
        cols = slice(max(30 * col - overlap, 0), 30 * (col + 1) + overlap)
        np.testing.assert_allclose(
            vector[6 + 8 * index :][:6], statistics(pixels[rows, cols]), atol=1e-6
        )


def test_a_vertical_line_is_0_1_a_horizontal_one_1_0_and_no_line_0_0():
    pixels = np.zeros((128, 128, 3), np.uint8)
    pixels[:, 52:55] = 255
    for picture, expected, crossed in ((pixels, [0, 1], 2), (pixels.swapaxes(0, 1), [1, 0], 12)):
        vector = features.generation5(picture)
        lines = vector[6:-2].reshape(36, 8)[:, 6:]
        np.testing.assert_allclose(
            [vector[-2:], lines[crossed], lines[0]], [expected, expected, [0, 0]], atol=1e-6
        )


def test_line_segments_lie_on_the_drawn_line():
    pixels = np.zeros((128, 128, 3), np.uint8)
    pixels[:, 53:] = 255
    segments = np.array(features.line_segments(pixels))
    assert len(segments) == 6
    np.testing.assert_allclose(segments[:, [0, 2]], 53 / 128, atol=0.01)
    assert (segments[:, [1, 3]].min(), segments[:, [1, 3]].max()) == pytest.approx((0, 1))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 70), st.integers(1, 70))
def test_any_size_gives_296_numbers_in_range(height, width):
    vector = features.generation5(noise(height, height, width))
    assert vector.shape == (296,)
    assert np.abs(vector).max() <= 1


def test_refuses_what_is_not_rgb_bytes():
    with pytest.raises(ValueError, match="uint8"):
        features.generation5(np.zeros((8, 8, 3)))
