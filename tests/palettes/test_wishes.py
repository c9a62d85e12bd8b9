import subprocess
import sys

import numpy as np
import pytest

from imgsom.color import FULL_SHARE, PALETTE_ENTRY, css_colors, parse_color
from imgsom.errors import UsageError
from imgsom.palettes.wishes import ColorWish, color_scorer, parse_wishes

STREET = "#77797a"


def scores(pictures, wanted, unwanted=()):
    """Each picture is {color: share}, and the rest of it is a gray street."""
    palettes = np.zeros((len(pictures), 16), PALETTE_ENTRY)
    for palette, picture in zip(palettes, pictures, strict=True):
        colors = {**picture, STREET: 1 - sum(picture.values())}
        for slot, (color, share) in enumerate(colors.items()):
            palette[slot] = (parse_color(color), round(share * FULL_SHARE))
    return color_scorer(parse_wishes(wanted, {}), parse_wishes(unwanted, {}))(palettes)


def is_best_first(values):
    return bool((np.diff(values) < 0).all())


def test_wishes_take_any_color_and_an_optional_share():
    assert parse_wishes(["teal:60% #f80:2.5%", "1, 2, 3", "Red"], {}) == [
        ColorWish((0, 128, 128), 0.6),
        ColorWish((255, 136, 0), 0.025),
        ColorWish((1, 2, 3)),
        ColorWish((255, 0, 0), family="red"),
    ]


def test_a_taught_name_means_its_own_color():
    taught = {"Red": (200, 0, 90), "ral:3020": (187, 30, 16)}
    assert parse_wishes(["red:5%", "RAL:3020"], taught) == [
        ColorWish((200, 0, 90), 0.05),
        ColorWish((187, 30, 16)),
    ]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["red:0%"], "not a share"),
        (["red:120%"], "not a share"),
        (["red:0.6"], "teal:60%"),
        (["red:nan%"], "not a share"),
        (["tael:20%"], "Did you mean 'teal'"),
        (["red:60%", "blue:60%"], "120%"),
        (["red"] * 17, "up to 16"),
    ],
)
def test_mistakes_are_explained(texts, message):
    with pytest.raises(UsageError, match=message):
        color_scorer(parse_wishes(texts, {}))


def test_a_small_red_car_in_shade_beats_large_things_of_other_colors():
    others = [{color: 0.9} for color in ("orange", "pink", "saddlebrown", "purple", "tan")]
    car, *rest = scores([{"#8f1018": 0.03}, *others], ["red"])
    assert car > max(rest)


@pytest.mark.parametrize(
    ("name", "shade"),
    [
        ("red", "#a01420"),
        ("orange", "#e8791a"),
        ("yellow", "#e3bd18"),
        ("green", "#4f7d32"),
        ("blue", "#4f93d8"),
        ("purple", "#6b3fa0"),
        ("pink", "#f08cb4"),
        ("brown", "#6b4423"),
        ("black", "#141518"),
        ("white", "#e9eaec"),
    ],
)
def test_everyday_names_cover_everyday_shades(name, shade):
    assert scores([{shade: 1}], [name])[0] > 0.9


def test_every_css_color_finds_itself():
    for name in css_colors().keys() - {"brown"}:  # which CSS makes a red
        assert scores([{name: 1}], [name])[0] > 0.9, name


def test_nearer_colors_and_more_of_them_come_first():
    assert is_best_first(scores([{"teal": share} for share in (1, 0.5, 0.1, 0.01, 0)], ["teal"]))
    away = ("#008080", "#10908a", "#20a080", "#40c040", "#ff00ff")
    assert is_best_first(scores([{color: 1} for color in away], ["#008080"]))


def test_shares_find_those_proportions():
    mixes = [(0.6, 0.2), (0.7, 0.25), (0.4, 0.4), (0.2, 0.6), (1, 0)]
    found = scores([{"teal": t, "orange": o} for t, o in mixes], ["teal:60%", "orange:20%"])
    assert is_best_first(found)
    assert found.dtype == np.float32
    assert 0.95 < found[0] <= 1


def test_several_colors_are_all_needed():
    assert is_best_first(scores([{"red": 0.05, "blue": 0.05}, {"red": 1}], ["red", "blue"]))


def test_an_unwanted_color_sinks_a_picture():
    pictures = [{"blue": 0.2}, {"blue": 0.9, "red": 0.1}]
    assert is_best_first(scores(pictures, ["blue"], ["red"]))
    assert is_best_first(scores(pictures, [], ["red"]))
    assert is_best_first(scores(pictures[::-1], ["blue"], ["red:30%"]))


def test_no_palettes_give_no_scores():
    assert scores([], ["red"]).shape == (0,)


def test_scoring_loads_no_numba():
    code = "import sys, imgsom.palettes.wishes; print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
