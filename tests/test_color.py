import numpy as np
import pytest

from imgsom.color import FAMILIES, color_name, from_oklab, parse_color, to_hex, to_oklab
from imgsom.errors import UsageError


@pytest.mark.parametrize(
    ("rgb", "oklab"),
    [
        ((255, 255, 255), (1, 0, 0)),
        ((0, 0, 0), (0, 0, 0)),
        ((255, 0, 0), (0.628, 0.225, 0.126)),
        ((0, 0, 255), (0.452, -0.032, -0.312)),
    ],
)
def test_oklab_has_its_known_values(rgb, oklab):
    assert to_oklab(rgb) == pytest.approx(oklab, abs=1e-3)


def test_colors_survive_the_trip_through_oklab():
    rgb = np.random.default_rng(0).integers(0, 256, (200, 200, 3), dtype=np.uint8)
    assert to_oklab(rgb).dtype == np.float32
    assert np.array_equal(from_oklab(to_oklab(rgb)), rgb)


def test_colors_beyond_the_screen_are_clipped():
    assert from_oklab([[1.2, 0, 0], [-0.1, 0, 0]]).tolist() == [[255, 255, 255], [0, 0, 0]]


@pytest.mark.parametrize(
    "text", ["#f80", "F80", "#FF8800", "ff8800", "255,136,0", "255, 136, 0", " 255 136  0 "]
)
def test_every_spelling_gives_the_same_color(text):
    assert to_hex(parse_color(text)) == "#ff8800"


def test_color_names_ignore_case_and_spaces():
    assert parse_color("Dark Red") == parse_color("darkred") == (139, 0, 0)


def test_taught_names_come_first():
    taught = {"Red": (200, 10, 10), "bad": (1, 2, 3)}
    assert parse_color("red", taught) == (200, 10, 10)
    assert parse_color("BAD", taught) == (1, 2, 3)


def test_an_unknown_name_gets_suggestions():
    with pytest.raises(UsageError, match="Did you mean 'turquoise'"):
        parse_color("turqoise")
    with pytest.raises(UsageError, match="Did you mean 'brand blue'"):
        parse_color("brand blu", {"Brand Blue": (0, 0, 90)})


@pytest.mark.parametrize("text", ["", "#12", "#12345", "256,0,0", "-1,0,0", "1,2", "x" * 500])
def test_nonsense_is_refused_in_one_short_line(text):
    with pytest.raises(UsageError) as error:
        parse_color(text)
    assert len(str(error.value)) < 250


@pytest.mark.parametrize(
    ("color", "name"),
    [
        ("#fa0302", "red"),
        ("#ffffff", "white"),
        ("#00827d", "teal"),
        ("#1d1c1f", "black"),
        ("#2d4419", "green"),
        ("#a13931", "red"),
        ("#6b4423", "brown"),
        ("#d2b88f", "sand"),
        ("#bc8f8f", "rosybrown"),
    ],
)
def test_a_color_is_called_by_the_nearest_word(color, name):
    assert color_name(parse_color(color)) == name


@pytest.mark.parametrize("word", FAMILIES)
def test_an_everyday_word_names_its_own_value_and_its_typical_shade(word):
    assert color_name(parse_color(word)) == color_name(parse_color(FAMILIES[word].typical)) == word
