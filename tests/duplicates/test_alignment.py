import numpy as np
import pytest
from scipy import fft, ndimage
from skimage.transform import AffineTransform
from skimage.transform import warp as reference_warp

from imgsom.duplicates.alignment import distortion, in_pixels, refine, smooth, texture, warp
from imgsom.duplicates.finding.sweeps import COMMON, INSETS
from imgsom.duplicates.finding.table import HashTable
from imgsom.duplicates.finding.thumbnails import Thumbnails
from imgsom.duplicates.finding.windows import Windows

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


def squares(grays):
    return Thumbnails(grays, np.tile([0, 0, 1, 1], (len(grays), 1)), np.ones((len(grays), 2), "f4"))


def search(filed, grays, queries, others):
    """The likest of `grays` for each of the `others`, which are numbered after them."""
    filed_hashes = filed.hashes(squares(grays), 8)[:2].transpose(1, 2, 0)
    table = HashTable(np.arange(len(grays)), filed_hashes, filed.shapes(squares(grays)), 8)
    windows = queries.hashes(squares(others), 8), queries.shapes(squares(others))
    return table.search(len(grays) + np.arange(len(others)), *windows, 1, 0.6, probes=20)


def test_a_hash_has_the_signs_of_scipys_cosine_terms():
    """The taper is half a pixel long here, so that only a term close to zero may differ."""
    grays = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 32, 32)), (0, 1, 1))
    signs = bits_of(Windows([([(0.25, 0.75)], [(0, 1)])]).hashes(squares(grays), 8)[0, :, 0])
    expected = fft.dctn(grays[:, 8:24], axes=(1, 2))[:, :8, :8].reshape(200, -1)[:, 1:] > 0
    agreements = (signs[:, None] == expected[:, :, None]).mean(axis=0)
    assert agreements.max(axis=1).min() > 0.85
    assert len(set(agreements.argmax(axis=1))) == 63


def test_the_table_finds_what_comparing_all_hashes_finds():
    random, whole = np.random.default_rng(0), Windows([([(0, 1)], [(0, 1)])])
    filed = random.normal(size=(600, 32, 32))
    queries = filed[:100] + 0.3 * random.normal(size=(100, 32, 32))
    hits = search(whole, filed, whole, queries)
    hashes = (whole.hashes(squares(grays), 8) for grays in (queries, filed))
    one, other = ((2 * bits_of(h[0, :, 0]) - 1) * (1 + bits_of(h[1, :, 0])) for h in hashes)
    likeness = one @ other.T / np.outer(*(np.linalg.norm(v, axis=1) for v in (one, other)))
    assert len(hits.query) >= 97
    np.testing.assert_array_equal(hits.filed, likeness.argmax(axis=1)[hits.query - 600])


@pytest.mark.parametrize(
    ("sweep", "window", "view"), [*((COMMON, 34, turn) for turn in range(8)), (INSETS, 400, 1)]
)
def test_a_hit_tells_the_window_and_the_orientation(gray, sweep, window, view):
    whole = warp(smooth(gray, 1), np.eye(3), (32, 32))[None]
    into_whole = sweep.queries.transforms(squares(whole), np.array([window]))
    into_part = sweep.filed.transforms(squares(whole), np.array([view]))
    part = warp(smooth(gray, 1), (into_whole @ np.linalg.inv(into_part))[0], (32, 32))[None]
    hits = search(sweep.filed, part, sweep.queries, whole)
    assert (hits.query_window.tolist(), hits.filed_window.tolist()) == ([window], [view])
