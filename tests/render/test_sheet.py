import numpy as np
import pytest
from PIL import Image

from imgsom.errors import UsageError
from imgsom.render.sheet import Shown, draw_board, draw_sheet

COLORS = [(250, 20 * n, 0) for n in range(12)]


def box(image, color):
    rows, columns = np.nonzero((np.asarray(image) == color).all(axis=2))
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_every_example_stands_left_of_the_matches():
    shown = [Shown(Image.new("RGB", (40, 30), color), "name", "0.50") for color in COLORS]
    sheet = draw_sheet([(shown[:5], shown[5:])])
    boxes = [box(sheet, color) for color in COLORS]
    assert max(right for _, _, right, _ in boxes[:5]) < min(left for left, *_ in boxes[5:])
    assert {(right - left, bottom - top) for left, top, right, bottom in boxes} == {(220, 165)}


@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_a_board_keeps_order_and_proportions_and_has_no_text(count):
    sizes = [(60 + 25 * (n % 4), 90) for n in range(count)]
    board = draw_board([Image.new("RGB", *pair) for pair in zip(sizes, COLORS, strict=False)])
    boxes = [box(board, color) for color in COLORS[:count]]
    assert len(board.getcolors()) == count + 1
    assert boxes == sorted(boxes, key=lambda box: (box[1], box[0]))
    aspects = [(right - left) / (bottom - top) for left, top, right, bottom in boxes]
    assert aspects == pytest.approx([width / height for width, height in sizes], rel=0.02)


def test_a_board_takes_strips_and_files_that_are_gone():
    board = draw_board([Image.new("RGB", (5000, 1)), "gone.jpg", Image.new("RGB", (1, 5000))])
    assert max(board.size) < 2000


def test_too_many_pictures_are_refused_before_any_is_read():
    with pytest.raises(UsageError, match="-k"):
        draw_board(["gone.jpg"] * 1001)
    with pytest.raises(UsageError, match="-k"):
        draw_sheet([(None, [Shown("gone.jpg")] * 1001)])
