import pytest

from imgsom.color import parse_color
from imgsom.errors import UsageError
from imgsom.palettes.wishes import ColorWish, parse_wishes


def test_wishes_take_any_color_and_an_optional_share():
    assert parse_wishes(["teal:60% #f80:2.5%", "1, 2, 3", "Red"], {}) == [
        ColorWish((0, 128, 128), 0.6, "teal"),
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
        (["teal, tael, red"], "'tael' is not a color"),
        ([""], "not a color"),
        (["red:"], "not a share"),
        (["-1,0,0"], "not a color"),
        (["teal 300,0,0"], "from 0 to 255"),
        (["red " * 100_000], "up to 16"),
        (["red"] * 17, "up to 16"),
    ],
)
def test_mistakes_are_explained(texts, message):
    with pytest.raises(UsageError, match=message):
        parse_wishes(texts, {})


@pytest.mark.parametrize(
    "text",
    [
        "#264653 #2a9d8f #ff8800",
        "#264653, #2A9D8F,#f80",
        "264653\n2a9d8f\nff8800\n",
        """["#264653", '#2a9d8f', "#f80"]""",
        "https://example.com/palette/264653-2a9d8f-ff8800",
        "rgb(38, 70, 83); rgb(42 157 143) | rgb(255,136,0)",
        "38,70,83 42,157,143 255 136 0",
    ],
)
def test_a_pasted_list_is_read_whatever_parts_it(text):
    assert parse_wishes([text], {}) == parse_wishes(["#264653", "#2a9d8f", "#ff8800"], {})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("sky blue dark red olive drab", ["skyblue", "darkred", "olivedrab"]),
        ("red yellow green", ["red", "yellow", "green"]),
        ("yellow, green", ["yellow", "green"]),
        ("yellow green", ["yellowgreen"]),
        ("teal brand blue red", ["teal", "brand blue", "red"]),
    ],
)
def test_names_of_several_words_stay_whole_in_a_list(text, names):
    taught = {"Brand Blue": (0, 0, 90), "brand": (1, 1, 1)}
    assert [w.rgb for w in parse_wishes([text], taught)] == [parse_color(n, taught) for n in names]


def test_shares_may_be_written_in_several_ways():
    wishes = parse_wishes(["teal 60%, #f80 (2.5%) rgb(1, 2, 3): 4 % sand"], {})
    assert [wish.share for wish in wishes] == [0.6, 0.025, 0.04, None]
