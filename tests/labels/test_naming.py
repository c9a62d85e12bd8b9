import numpy as np
import pytest
from PIL import Image

from imgsom.errors import LabelError, UsageError
from tests.support import FIXTURES, group, names, save_crops


def share_right(library):
    return np.mean([match.label == group(match.path) for match in library.search()])


def test_a_named_map_names_outside_pictures(named):
    for path in FIXTURES.glob("*-1.jpg"):
        assert named.whatis(path).name in (group(path), None)
    assert named.whatis(Image.open(FIXTURES / "cat-1.jpg")).name == "cat"
    assert {group(match.path) for match in named.search(label="CAT")} == {"cat"}


def test_a_picture_far_from_everything_is_unknown(named):
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    for picture in (noise, Image.new("RGB", (50, 50), "magenta")):
        answer = named.whatis(picture)
        assert (answer.name, answer.certainty) == (None, "unknown")


def test_teaching_a_picture_names_its_unnamed_neuron(library, photos):
    assert library.whatis(photos / "cat-1.jpg").certainty == "unknown"
    answer = library.whatis(photos / "cat-1.jpg", teach="  my   cat ")
    assert (answer.name, answer.certainty) == ("my cat", "sure")
    assert [cell.neuron for cell in library.map() if cell.label] == [answer.neuron]


def test_a_correction_moves_the_border_but_does_not_rename_the_neuron(empty_library, crops):
    library = empty_library
    library.index(crops)
    library.train(size=(1, 1))
    library.label((0, 0), "things")
    library.whatis(crops / "cat-0x3.jpg", teach="cat")
    for _ in range(2):
        cats = [group(name) for name in names(library.search(label="cat"))]
        assert cats.count("cat") == 10
        assert library.whatis(FIXTURES / "cat-1.jpg").name == "cat"
        assert library.map()[0].label == "things"
        assert len(library.search(label="things")) == 120 - len(cats) >= 95
        library.train(seed=1)
    library.unlabel(crops / "cat-0x3.jpg")
    assert library.names() == ["things"]


def test_an_outside_picture_keeps_its_name_without_joining_the_library(named):
    odd = Image.new("RGB", (50, 50), "magenta")
    named.whatis(odd, teach="test card")
    named.train(seed=3)
    named.forget(missing=True)
    assert named.whatis(odd).name == "test card"
    assert len(named.search()) == 120


@pytest.mark.parametrize(
    "options", [{"seed": 9}, {"size": (10, 10)}, {"size": (6, 8)}, {"features": "layout"}]
)
def test_names_follow_their_pictures_through_training(named, options):
    result = named.train(**options)
    assert (result.names_carried, result.names_without_neuron) == (12, [])
    assert share_right(named) >= 0.9


def test_names_survive_a_library_that_triples(named, crops):
    named.index(save_crops(crops / "more", 240, seed=1))
    assert share_right(named) >= 0.9


def test_a_name_that_loses_its_neuron_is_listed_and_returns(named):
    assert len(named.train(size=(1, 2)).names_without_neuron) == 10
    assert sum(label.neuron is None for label in named.labels()) == 10
    named.train(size=(7, 7))
    assert share_right(named) >= 0.9


def test_a_replaced_name_does_not_return(named, crops):
    named.rename_label("cat", "kitten")
    for cell in named.map():
        if cell.label == "kitten":
            named.label(cell.neuron, "pet")
    named.train(seed=2)
    assert named.whatis(crops / "cat-0x3.jpg").name == "pet"
    assert "kitten" not in named.names()


def test_case_and_unicode_form_make_no_second_name(library):
    for col, name in enumerate(["Caf\u00e9 Straße", "CAFE\u0301 STRASSE"]):
        library.label((0, col), name)
    assert library.names() == ["Café Straße"]
    with pytest.raises(UsageError, match="empty"):
        library.label((0, 0), " ")


def test_renaming_onto_a_name_joins_the_two_and_removing_clears_it(named):
    named.rename_label("grass", "GRAVEL")
    assert len(named.search(label="gravel")) == 20
    named.remove_label("gravel")
    with pytest.raises(LabelError, match="no label"):
        named.search(label="gravel")
    assert sum(match.label is None for match in named.search()) == 20


def test_questions_put_unnamed_neurons_first_and_offer_a_neighbors_name(empty_library, crops):
    library = empty_library
    library.index(crops)
    library.train(size=(2, 2))
    first, second, *_ = library.questions()
    library.label(first, "first")
    assert library.questions()[-1] == first
    assert library.question(second).suggestion == "first"


def test_colors_need_no_pictures_and_are_remembered(imgsom):
    assert imgsom.json("whatis", 0, 0, 128)["certainty"] == "unknown"
    imgsom("whatis", 0, 0, 128, "--as", "navy")
    for spelling in (["0,0,128"], ["#000080"], [0, 0, 135]):
        assert imgsom("whatis", *spelling).stdout.startswith("This is NAVY (dark, vivid")
    assert imgsom("whatis", 0, 0, 230, "-o", "map.png").stdout.startswith("This might be NAVY")
    assert Image.open("map.png").width > 500
    assert "0 to 255" in imgsom.error("whatis", 0, 0, 300, status=2)
    imgsom("label", "--remove", "navy")
    assert imgsom.json("whatis", 0, 0, 128)["name"] is None
