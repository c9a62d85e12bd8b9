import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import linprog

from imgsom.color import FULL_SHARE, PALETTE_ENTRY, color_name, named_colors, parse_color, to_hex
from imgsom.errors import UsageError
from imgsom.images.decode import decode
from imgsom.palettes.matching import ColorQuery, move_shares
from imgsom.palettes.quantize import picture_palette
from imgsom.palettes.stored import stored_palette
from imgsom.palettes.wishes import parse_wishes
from tests.support import FIXTURES

STREET = "#77797a"


def query(wanted, unwanted=()):
    return ColorQuery(parse_wishes(wanted, {}), parse_wishes(unwanted, {}))


def scores(pictures, wanted, unwanted=()):
    """Each picture is {color: share}, and the rest of it is a gray street."""
    palettes = np.zeros((len(pictures), 16), PALETTE_ENTRY)
    for palette, picture in zip(palettes, pictures, strict=True):
        colors = {**picture, STREET: 1 - sum(picture.values())}
        for slot, (color, share) in enumerate(colors.items()):
            palette[slot] = (parse_color(color), round(share * FULL_SHARE))
    return query(wanted, unwanted).scores(palettes)


def is_best_first(values):
    return bool((np.diff(values) < 0).all())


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


def test_every_name_finds_its_own_value():
    for name in named_colors():
        assert scores([{name: 1}], [name])[0] > 0.8, name


def test_a_color_is_found_by_the_name_that_it_is_given():
    shades = {}
    for rgb in np.random.default_rng(0).integers(0, 256, (1000, 3)):
        shades.setdefault(color_name(rgb), []).append({to_hex(rgb): 1})
    for name, pictures in shades.items():
        assert scores(pictures, [name]).all(), name


def test_nearer_colors_and_more_of_them_come_first():
    assert is_best_first(scores([{"teal": share} for share in (1, 0.5, 0.1, 0.01, 0)], ["teal"]))
    away = ("#008080", "#10908a", "#20a090", "#40c040")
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


def test_a_picture_without_a_wanted_color_is_no_result():
    pictures = [{"teal": 1}, {"teal": 0.6, "orange": 0.0001}, {"teal": 0.6, "brown": 0.4}, {}]
    assert not scores(pictures, ["teal:60% orange:20%"]).any()
    assert not scores(pictures, ["teal orange"]).any()
    assert not scores(pictures, ["#ff00ff"]).any()
    assert scores([{"#f010e0": 0.002}], ["#ff00ff"]).all()


def test_no_part_of_a_picture_fills_two_wishes():
    enough, half = scores([{"#3070c0": 0.6}, {"#3070c0": 0.3}], ["#3070c0:30% #3272c2:30%"])
    assert enough > 0.9
    assert half < 0.7


def test_like_shades_are_no_surplus_when_each_was_asked_for():
    snow = {"#c6d2e0": 0.3, "#b8c6d8": 0.3, "#d4dde8": 0.2, "#aabad0": 0.2}
    assert scores([snow], [f"{color}:{share:.0%}" for color, share in snow.items()])[0] > 0.9


def test_shares_may_pass_the_whole_only_by_rounding():
    assert scores([{"red": 0.5, "blue": 0.5}], ["red:50.1% blue:50%"])[0] > 0.95
    with pytest.raises(UsageError, match="120%"):
        query(["red:60% blue:60%"])


def test_greedy_moves_come_close_to_the_best_transport():
    random = np.random.default_rng(0)
    likes = random.random((4, 16, 20), np.float32) ** 4
    wished = np.float32([[0.4], [0.2], [0.1], [0.05]])
    offered = random.dirichlet(np.ones(16), 20).T.astype(np.float32)
    filled, unused = move_shares(likes, wished, offered)
    limits = np.vstack([np.kron(np.eye(4), np.ones(16)), np.kron(np.ones(4), np.eye(16))])
    best = [
        -linprog(-likes[..., n].ravel(), limits, [*wished[:, 0], *offered[:, n]]).fun
        for n in range(20)
    ]
    assert (filled.sum(axis=0) <= np.add(best, 1e-5)).all()
    assert filled.sum() > 0.95 * sum(best)
    assert unused.sum(axis=0) == pytest.approx(0.25, abs=1e-5)


@pytest.mark.parametrize(
    ("wanted", "unwanted"),
    [
        (["gray"], []),
        (["gray:5%"], ["brown"]),
        (["#808080:30% #907060:10% charcoal"], []),
        ([f"{level},{level},{level}:5%" for level in range(80, 180, 10)], []),
    ],
)
def test_the_bounds_lose_none_of_the_best(wanted, unwanted):
    random = np.random.default_rng(0)
    palettes = np.zeros((12_000, 16), PALETTE_ENTRY)
    grays = random.integers(20, 235, (12_000, 16, 1))
    palettes["rgb"] = grays + random.integers(-12, 12, (12_000, 16, 3))
    palettes["share"] = FULL_SHARE * random.dirichlet(np.full(16, 0.5), 12_000)
    allowed = random.random(12_000) < 0.7
    colors = query(wanted, unwanted)
    everything = colors.scores(palettes, None) * allowed
    shortened = colors.scores(palettes, 20, allowed)
    assert np.count_nonzero(shortened) < np.count_nonzero(everything)
    assert np.sort(shortened)[-20:] == pytest.approx(np.sort(everything)[-20:])
    assert not shortened[~allowed].any()


def test_a_photo_s_own_five_colors_find_it_among_the_first():
    pictures = [decode(path, 128) for path in sorted(FIXTURES.glob("*.jpg"))]
    palettes = np.array([stored_palette(picture.square(128)) for picture in pictures])
    for number, picture in enumerate(pictures):
        main = picture_palette(picture).colors[:5]
        found = query([f"{color.hex}:{color.share:.1%}" for color in main]).scores(palettes)
        assert number in np.argsort(-found)[:4]  # as many as show one scene


def test_no_palettes_give_no_scores():
    assert scores([], ["red"]).shape == (0,)


def test_scoring_loads_no_numba():
    code = "import sys, imgsom.palettes.matching; print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
