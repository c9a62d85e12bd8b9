import numpy as np
import pytest
from PIL import ImageChops

from imgsom.render.color_map import draw_color_map


def rainbow(count):
    return [((place % 256, 255 - place % 256, 40), None) for place in range(0, 5 * count, 5)]


@pytest.mark.parametrize("count", [1, 11, 48])
def test_every_node_shows_as_a_patch_of_its_color(count):
    nodes = rainbow(count)
    picture = draw_color_map(nodes)
    areas = {rgb: area for area, rgb in picture.getcolors(picture.width * picture.height)}
    assert min(areas[rgb] for rgb, _ in nodes) > 1000


def test_a_large_map_stays_about_square():
    width, height = draw_color_map(rainbow(200)).size
    assert 0.5 < width / height < 2


@pytest.mark.parametrize("name", ["teal", "a very long name\nover two lines " * 50, "青绿色"])
def test_a_name_is_written_within_its_own_column(name):
    first, (rgb, _), last = rainbow(3)
    named, other = (draw_color_map([first, (rgb, text), last]) for text in (name, "x"))
    left, _, right, _ = ImageChops.difference(named, other).getbbox()
    assert np.abs(np.array([left, right]) - named.width / 2).max() <= 54
