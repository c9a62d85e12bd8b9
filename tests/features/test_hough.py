import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.transform import hough_line

from imgsom import features
from imgsom.images.decode import decode
from tests.support import FIXTURES

WHOLE = np.array([[0, 0, 128, 128]])
ANGLES = np.deg2rad(np.arange(180))


def drawn_line(theta, zoom=4):
    """A line through the middle whose normal has this angle."""
    image = Image.new("RGB", (128 * zoom,) * 2)
    along = 200 * np.array([-np.sin(np.deg2rad(theta)), np.cos(np.deg2rad(theta))])
    ends = [tuple(zoom * (64 + sign * along)) for sign in (-1, 1)]
    ImageDraw.Draw(image).line(ends, "white", 3 * zoom)
    return np.array(image.reduce(zoom))


def turn_between(first, second):
    return abs((first - second + 90) % 180 - 90)


@pytest.mark.parametrize("zoom", [4, 2], ids=["smooth", "jagged"])
def test_recovers_a_drawn_line_at_every_angle(zoom):
    for theta in range(180):
        ((found, _),) = features.strongest_lines(features.sobel(drawn_line(theta, zoom)), WHOLE)
        assert turn_between(found, theta) <= 2, theta


@pytest.mark.parametrize("photo", sorted(FIXTURES.glob("*-1.jpg")), ids=lambda path: path.stem)
def test_classic_voting_finds_the_peak_of_scikit_image(photo):
    edges = features.sobel(decode(photo).square(128))
    for box in ([0, 0, 128, 128], [40, 20, 67, 47]):
        ((theta, rho),) = features.strongest_lines(edges, np.array([box]), spread=90)
        votes, _, distances = hough_line(
            edges.strength[box[0] : box[2], box[1] : box[3]] >= 128, ANGLES
        )
        if votes.any():
            assert votes[np.searchsorted(distances, rho), theta] >= 0.97 * votes.max() - 1
        else:
            assert theta == -1


def test_voting_near_the_gradient_agrees_with_scikit_image_on_drawn_lines():
    for theta in range(0, 180, 7):
        edges = features.sobel(drawn_line(theta))
        votes = hough_line(edges.strength >= 128, ANGLES)[0]
        found = features.strongest_lines(edges, WHOLE)[0, 0]
        assert votes[:, found].max() >= 0.95 * votes.max()


def test_sobel_agrees_with_scipy():
    pixels = decode(FIXTURES / "astronaut-1.jpg").square(128)
    edges, inner = features.sobel(pixels), np.s_[1:-1, 1:-1]
    assert np.abs(edges.gray - pixels @ [0.299, 0.587, 0.114]).max() < 1.1
    gy, gx = (ndimage.sobel(edges.gray.astype(float), axis)[inner] for axis in (0, 1))
    assert np.abs(edges.strength[inner] - np.hypot(gx, gy)).max() <= 1
    assert turn_between(edges.direction[inner], np.rad2deg(np.arctan2(gy, gx))).max() < 0.7


def test_refuses_a_box_outside_the_picture():
    with pytest.raises(ValueError, match="inside the picture"):
        features.strongest_lines(features.sobel(drawn_line(0)), np.array([[0, 0, 129, 10]]))
