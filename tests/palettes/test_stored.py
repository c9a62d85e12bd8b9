from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.cluster.vq import kmeans, vq

from imgsom.color import FULL_SHARE, PALETTE_ENTRY, to_oklab
from imgsom.images.decode import decode
from imgsom.palettes import cloud as color_cloud
from imgsom.palettes.stored import foreground_palette, stored_palette

PHOTOS = sorted((Path(__file__).parents[2] / "fixtures").glob("*.jpg"))


def shares(palette):
    return {tuple(e["rgb"].tolist()): e["share"] / FULL_SHARE for e in palette if e["share"]}


def test_a_palette_has_sixteen_entries_largest_first_and_never_varies():
    pixels = decode(PHOTOS[0]).square(128)
    palette = stored_palette(pixels)
    assert (palette.shape, palette.dtype) == ((16,), PALETTE_ENTRY)
    assert abs(int(palette["share"].sum()) - FULL_SHARE) <= 8
    assert palette["share"].tolist() == sorted(palette["share"], reverse=True)
    assert np.array_equal(palette, stored_palette(pixels.copy()))


@pytest.mark.parametrize("count", [1, 2, 4, 8, 16])
def test_flat_colors_come_back_exactly(count):
    random = np.random.default_rng(count)
    for _ in range(20):
        colors = random.integers(0, 256, (count, 3), dtype=np.uint8)
        pixels = colors.repeat(128 * 128 // count, axis=0).reshape(128, 128, 3)
        expected = {tuple(color): 1 / count for color in colors.tolist()}
        assert shares(stored_palette(pixels)) == pytest.approx(expected, abs=0.001)


def test_transparent_pixels_do_not_count_unless_all_are():
    pixels, opaque = np.full((128, 128, 3), 255, np.uint8), np.zeros((128, 128), bool)
    assert shares(stored_palette(pixels, opaque)) == {(255, 255, 255): 1}
    pixels[:9], opaque[:9] = (0, 0, 200), True
    assert shares(stored_palette(pixels, opaque)) == {(0, 0, 200): 1}


@pytest.mark.parametrize("color", [(255, 0, 200), (20, 230, 40), (230, 20, 20), (250, 220, 0)])
def test_a_vivid_patch_of_two_thousandths_is_kept(color):
    kept = 0
    for path in PHOTOS:
        pixels = decode(path).square(400)
        pixels[101:119, 250:268] = color
        found = list(shares(stored_palette(decode(pixels).square(128))))
        kept += np.linalg.norm(to_oklab(found) - to_oklab(color), axis=1).min() <= 0.05
    assert kept >= 0.97 * len(PHOTOS)


def test_the_error_is_within_half_a_decibel_of_k_means():
    losses = []
    for path in PHOTOS[::4]:
        pixels = decode(path).square(128)
        points = pixels.reshape(-1, 3).astype(float)
        ours = stored_palette(pixels)["rgb"].astype(float)
        theirs, _ = kmeans(points, 16, iter=1, thresh=1e-3, seed=0)
        errors = [np.mean(vq(points, colors)[1] ** 2) for colors in (ours, theirs)]
        losses.append(10 * np.log10(errors[0] / errors[1]))
    assert np.mean(losses) < 0.5


def test_the_foreground_s_shares_agree_with_numpy():
    pixels = decode(PHOTOS[0]).square(96)
    palette = stored_palette(pixels)
    owners = vq(pixels[2::4, 2::4].reshape(-1, 3).astype(float), palette["rgb"].astype(float))[0]
    offsets = (np.indices((24, 24)).reshape(2, -1) + 0.5) / 24 - 0.5
    bell, on_rim = np.exp(-np.square(offsets / 0.18).sum(0) / 2), np.abs(offsets).max(0) > 0.42
    center, rim = (np.bincount(owners, w / w.sum(), 16) for w in (bell, on_rim))
    weights, areas = center**2 / (center + rim + 1e-9), palette["share"] / FULL_SHARE
    expected = np.maximum(0.85 * weights / weights.sum() + 0.15 * areas, areas.clip(max=0.005))
    foreground = foreground_palette(pixels, palette)
    assert np.array_equal(foreground["rgb"], palette["rgb"])
    assert foreground["share"] / FULL_SHARE == pytest.approx(expected, abs=0.005)


def test_what_is_transparent_is_no_foreground():
    pixels, opaque = np.full((128, 128, 3), 255, np.uint8), np.zeros((128, 128), bool)
    pixels[:30], pixels[:9], opaque[:30] = (200, 0, 0), (230, 230, 230), True
    palette = stored_palette(pixels, opaque)
    assert shares(foreground_palette(pixels, palette, opaque))[200, 0, 0] > 0.9


def random_cloud(points):
    random = np.random.default_rng(0)
    return color_cloud.distinct(random.integers(0, 256, (points, 3)), random.integers(1, 9, points))


def test_binning_agrees_with_numpy():
    rgb = np.random.default_rng(0).integers(0, 256, (3000, 3), dtype=np.uint8)
    counts = np.arange(1000) % 4
    cloud = color_cloud.binned(rgb, 3, counts, 2)
    pixels = rgb[::3].repeat(counts, axis=0)
    cells = (pixels // 64) @ [16, 4, 1]
    expected = [(*pixels[cells == c].mean(0) / 255, np.sum(cells == c)) for c in np.unique(cells)]
    np.testing.assert_allclose(sorted(cloud.T.tolist()), sorted(expected), rtol=1e-6)


def test_each_start_weight_is_the_farthest_from_those_before():
    cloud = random_cloud(500)
    weights = color_cloud.spread_out(cloud, 10)
    for count in range(1, 10):
        claims = np.sqrt(cloud[3]) * vq(cloud[:3].T, weights[:count])[1] ** 2
        assert weights[count].tolist() == cloud[:3, claims.argmax()].tolist()


def test_drawing_as_many_samples_as_pixels_gives_every_pixel():
    cloud = random_cloud(50)
    pixels = cloud[:3].T.repeat(cloud[3].astype(int), axis=0)
    assert np.array_equal(color_cloud.evenly_drawn(cloud, len(pixels)), pixels)


def test_a_lloyd_step_agrees_with_scipy():
    cloud = random_cloud(2500)
    points = cloud[:3].T.copy()
    weights = points[:7].copy()
    owners, _ = vq(points, weights)
    sizes = color_cloud.settle(cloud, weights, 7, 0, 0)
    means = [np.average(points[owners == n], 0, cloud[3, owners == n]) for n in range(7)]
    np.testing.assert_allclose(weights, means, atol=1e-5)
    assert sizes.tolist() == np.bincount(owners, cloud[3]).tolist()


def test_merging_agrees_with_scipy_s_ward():
    cloud = random_cloud(60)
    weights = cloud[:3].T.copy()
    pixels = weights.repeat(cloud[3].astype(int), axis=0)
    groups = fcluster(linkage(pixels, "ward"), 9, "maxclust")
    color_cloud.settle(cloud, weights, 9, 0, 0)
    means = [pixels[groups == group].mean(axis=0).tolist() for group in range(1, 10)]
    np.testing.assert_allclose(sorted(weights[:9].tolist()), sorted(means), atol=1e-5)
