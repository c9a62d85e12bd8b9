import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imgsom.color import to_oklab
from imgsom.names.color_map import ColorNode, first_nodes, recognize, teach, unteach

EXTREMES = {
    (0, 0, 0): "black",
    (255, 255, 255): "white",
    (128, 128, 128): "gray",
    (255, 0, 0): "red",
    (0, 255, 0): "green",
    (0, 0, 255): "blue",
    (0, 255, 255): "cyan",
    (255, 0, 255): "magenta",
    (255, 255, 0): "yellow",
}

# Half of the colors crowd into one corner, where lessons get in each other's way.
colors = st.tuples(*[st.integers(0, 255)] * 3) | st.tuples(*[st.integers(100, 110)] * 3)
lessons = st.lists(st.tuples(colors, st.sampled_from("abcd")), max_size=15)


@pytest.fixture(scope="module")
def fresh():
    return first_nodes()


def after(nodes, *lessons):
    taught = {}
    for rgb, name in lessons:
        nodes = teach(nodes, taught, rgb, name)
        taught[rgb] = name
    return nodes, taught


def answer(nodes, taught, rgb):
    recognition = recognize(nodes, taught, rgb)
    return recognition.name, recognition.certainty


def test_the_first_map_is_a_nameless_line_of_like_colors(fresh):
    oklab = to_oklab([node.rgb for node in fresh])
    steps = np.linalg.norm(np.diff(oklab, axis=0), axis=1)
    assert steps.mean() < np.linalg.norm(oklab - oklab[:, None], axis=2).mean() / 3
    assert fresh == first_nodes(0) != first_nodes(1)
    assert answer(fresh, {}, (0, 0, 128)) == (None, "unknown")


def test_certainty_falls_with_distance_as_in_the_articles_example(fresh):
    nodes, taught = after(fresh, ((0, 0, 128), "navy"))
    assert answer(nodes, taught, (5, 5, 140)) == ("navy", "sure")
    assert answer(nodes, taught, (0, 0, 230)) == ("navy", "maybe")
    for other in [(0, 0, 0), (0, 128, 0), (128, 0, 0), (128, 0, 128), (135, 206, 235)]:
        assert answer(nodes, taught, other) == (None, "unknown")


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.permutations(list(EXTREMES.items())))
def test_extreme_colors_and_those_near_them_are_named_right_in_any_order(fresh, order):
    nodes, taught = after(fresh, *order)
    for rgb, name in EXTREMES.items():
        assert answer(nodes, taught, rgb) == (name, "sure")
        for step in itertools.product((-25, 25), repeat=3):
            near = tuple(np.clip(np.add(rgb, step), 0, 255).tolist())
            assert recognize(nodes, taught, near).name == name


@settings(derandomize=True, deadline=None, max_examples=40)
@given(lessons)
def test_a_lesson_never_changes_the_answer_for_another_taught_color(fresh, lessons):
    nodes, taught = fresh, {}
    for rgb, name in lessons:
        nodes = teach(nodes, taught, rgb, name)
        taught[rgb] = name
        for known, known_name in taught.items():
            recognition = recognize(nodes, taught, known)
            assert (recognition.name, recognition.certainty) == (known_name, "sure")
            assert nodes[recognition.node].name == known_name


def test_a_near_color_names_its_node_and_a_far_one_gets_its_own():
    line = [ColorNode((0, 0, 0)), ColorNode((255, 255, 255))]
    assert teach(line, {}, (250, 250, 250), "white") == [line[0], ColorNode(line[1].rgb, "white")]
    assert teach(line, {}, (99, 99, 99), "gray")[1] == ColorNode((99, 99, 99), "gray")


def test_a_second_name_on_one_node_gets_a_new_node_and_the_border_is_unsure():
    line = [ColorNode((200, 0, 0))]
    nodes, taught = after(line, ((200, 0, 0), "red"), ((190, 0, 0), "brick"))
    assert sorted(node.name for node in nodes) == ["brick", "red"]
    assert recognize(nodes, taught, (195, 0, 0)).certainty == "maybe"


def test_close_nodes_of_one_name_merge_unless_another_name_lies_between():
    line = [ColorNode((100, 100, 100)), ColorNode((124, 124, 124))]
    grays = [(node.rgb, "gray") for node in line]
    assert after(line, *grays)[0] == [ColorNode((112, 112, 112), "gray")]
    nodes, _ = after(line, grays[0], ((111, 111, 111), "slate"), grays[1])
    assert [node.name for node in nodes] == ["gray", "slate", "gray"]


def test_teaching_a_color_again_replaces_its_name(fresh):
    nodes, taught = after(fresh, ((0, 0, 128), "red"), ((0, 0, 128), "navy"))
    assert [node.name for node in nodes if node.name] == ["navy"]
    assert recognize(nodes, taught, (0, 0, 135)).name == "navy"


def test_forgetting_names_restores_the_map(fresh):
    nodes, taught = after(fresh, *EXTREMES.items())
    assert "red" not in {node.name for node in unteach(nodes, taught, "red")}
    assert "blue" in {node.name for node in unteach(nodes, taught, "red")}
    for name in EXTREMES.values():
        nodes = unteach(nodes, taught, name)
    assert nodes == fresh


@pytest.mark.parametrize(
    ("rgb", "tone", "css_name"),
    [
        ((0, 0, 128), "dark, vivid", "navy"),
        ((255, 255, 0), "light, vivid", "yellow"),
        ((255, 192, 203), "light, muted", "pink"),
        ((188, 143, 143), "medium, muted", "rosybrown"),
        ((0, 0, 0), "dark, neutral", "black"),
    ],
)
def test_even_an_unknown_color_has_a_tone_and_a_css_name(fresh, rgb, tone, css_name):
    recognition = recognize(fresh, {}, rgb)
    assert (recognition.tone, recognition.css_name) == (tone, css_name)


def test_only_training_loads_numba():
    script = """if True:
        import sys
        from imgsom.names.color_map import ColorNode, recognize, teach
        recognize(teach([ColorNode((0, 0, 0))], {}, (9, 9, 99), "blue"), {}, (9, 9, 90))
        sys.exit("numba" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
