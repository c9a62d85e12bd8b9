import numpy as np
import pytest
from scipy import fft, ndimage
from skimage.transform import AffineTransform
from skimage.transform import warp as reference_warp

from imgsom.duplicates.alignment import distortion, in_pixels, refine, smooth, texture, warp
from imgsom.duplicates.finding.hashing import HashTable
from imgsom.duplicates.finding.windows import COMMON, INSETS, Windows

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
    np.testing.assert_allclose(warp(gray, TRANSFORM, (40, 50)), expected, atol=0.5)


def test_a_known_transform_is_recovered(gray):
    part = texture(0.6 * warp(gray, TRANSFORM, (52, 76)) + 40)
    start = np.array([[[0.83, 0, 0.1], [0, 0.83, 0.09], [0, 0, 1]]])
    (transform,), (correlation,) = refine(part[None], texture(gray)[None], start, 20)
    np.testing.assert_allclose(transform, TRANSFORM, atol=0.005)
    assert correlation > 0.95


def test_distortion_is_the_ratio_of_the_singular_values():
    transforms = np.random.default_rng(0).normal(size=(20, 3, 3))
    stretches = np.linalg.svd(transforms[:, :2, :2], compute_uv=False)
    expected = stretches[:, 0] / stretches[:, 1] - 1
    np.testing.assert_allclose(distortion(transforms, np.ones(2), np.ones(2)), expected, 1e-6)


def bits_of(words):
    return np.unpackbits(words[..., None].copy().view(np.uint8), axis=-1).astype(int)


def hashes_of(windows, thumbnails):
    return windows.hashes(thumbnails, np.tile(np.eye(3), (len(thumbnails), 1, 1)), 6)


def test_two_hashes_differ_in_the_signs_of_scipys_cosine_terms():
    thumbnails = np.random.default_rng(0).integers(0, 256, (10, 32, 32))
    signs = bits_of(hashes_of(Windows([([(0.25, 0.75)], [(0, 1)])]), thumbnails)[0, :, 0])
    expected = fft.dctn(thumbnails[:, 8:24], axes=(1, 2))[:, :8, :8].reshape(10, -1)[:, 1:] > 0
    np.testing.assert_array_equal(signs @ signs.T, expected.astype(int) @ expected.T)


def test_the_table_finds_what_comparing_all_hashes_finds():
    random = np.random.default_rng(0)
    filed = random.normal(size=(600, 32, 32))
    queries = filed[:100] + 0.3 * random.normal(size=(100, 32, 32))
    whole, shapes = Windows([([(0, 1)], [(0, 1)])]), np.zeros((600, 1), np.float32)
    filed, queries = hashes_of(whole, filed), hashes_of(whole, queries)
    table = HashTable(np.arange(600), filed[:2], shapes, 6)
    hits = table.search(600 + np.arange(100), queries, shapes[:100], 1, 0.6)
    one, other = (
        (2 * bits_of(h[0, :, 0]) - 1) * (1 + bits_of(h[1, :, 0])) for h in (queries, filed)
    )
    likeness = one @ other.T / np.outer(*(np.linalg.norm(v, axis=1) for v in (one, other)))
    assert len(hits.query) >= 97
    np.testing.assert_array_equal(hits.filed, likeness.argmax(axis=1)[hits.query - 600])


@pytest.mark.parametrize(
    ("sweep", "window", "view"), [*((COMMON, 34, turn) for turn in range(8)), (INSETS, 400, 1)]
)
def test_a_hit_tells_the_window_and_the_orientation(gray, sweep, window, view):
    middle, square = np.eye(3)[None], np.ones((1, 2))
    into_whole = sweep.queries.transforms(np.array([window]), middle)
    into_part = sweep.filed.transforms(np.array([view]), middle)
    part = warp(smooth(gray, 1), (into_whole @ np.linalg.inv(into_part))[0], (32, 32))
    whole = warp(smooth(gray, 1), np.eye(3), (32, 32))
    filed = hashes_of(sweep.filed, part[None])[:2]
    table = HashTable(np.array([0]), filed, sweep.filed.shapes(square), 6)
    queries = hashes_of(sweep.queries, whole[None])
    hits = table.search(np.array([1]), queries, sweep.queries.shapes(square), 1, 0.6)
    assert (hits.query_window.tolist(), hits.filed_window.tolist()) == ([window], [view])
