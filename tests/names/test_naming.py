from collections import Counter

import numpy as np
import pytest
from PIL import Image

from imgsom.errors import LabelError, UsageError
from tests.names.support import names_of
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


def test_teaching_a_picture_names_it_and_guesses_only_very_like_ones(empty_library, crops):
    library = empty_library
    library.index(crops)
    library.train(size=(1, 2))
    assert library.whatis(crops / "cat-0x3.jpg").certainty == "unknown"
    answer = library.whatis(crops / "cat-0x3.jpg", teach="  my   cat ")
    assert (answer.name, answer.certainty) == ("my cat", "sure")
    found = library.search(label="my cat")
    assert [group(match.path) for match in found] == ["cat"] * 10
    assert [match.labels[0].source for match in found] == ["given"] + ["guess"] * 9
    assert [cell.label for cell in library.map()] == [None, None]


def test_a_further_name_leaves_a_picture_in_the_one_that_it_had(named, crops):
    named.whatis(cat := crops / "cat-0x3.jpg", teach="Chelsea")
    assert names_of(named, cat) == ["Chelsea given", "cat guess"]
    assert len(named.search(label="cat")) == 10
    named.label_picture(cat, "tabby")
    named.label_picture(cat, "cat")
    assert names_of(named, cat) == ["cat given", "tabby given", "Chelsea given"]
    named.unlabel(cat)
    assert names_of(named, cat) == ["cat guess"]
    assert "Chelsea" not in named.names()


def test_a_rare_name_is_no_rival_of_a_common_one(empty_library, crops):
    *cats, last = sorted(crops.glob("cat-*"))[:4]
    empty_library.index(crops)
    empty_library.label_picture(cats, "cat")
    empty_library.label_picture(last, "Chelsea")
    assert names_of(empty_library, last) == ["Chelsea given", "cat guess"]


def test_a_correction_replaces_the_guess(named, crops):
    named.label_picture(picture := crops / "grass-0x7.jpg", "gravel")
    assert names_of(named, picture) == ["gravel given"]
    assert picture.name not in names(named.search(label="grass"))


def test_a_guess_that_is_taken_off_stays_off_until_it_is_given(named, crops, imgsom):
    cats = [crops / "cat-0x3.jpg", crops / "cat-0x15.jpg"]
    assert "no name of its own" in imgsom.error("label", "--remove", "--picture", cats[0])
    imgsom("label", "--remove", "--picture", cats[0], "--picture", cats[1], "cat")
    named.train(seed=1)
    assert [answer.name for answer in named.whatis(cats)] == [None, None]
    assert len(named.search(label="cat")) == 8
    imgsom("label", "--picture", cats[0], "cat")
    assert (names_of(named, cats[0]), len(named.search(label="cat"))) == (["cat given"], 9)


def test_whatis_search_and_similar_agree_inside_and_outside(named, crops, photos):
    named.label_picture(crops / "cat-0x3.jpg", "Chelsea")
    named.label_picture(crops / "grass-0x7.jpg", "gravel")
    outside = {answer.path: answer for answer in named.whatis(sorted(photos.iterdir()))}
    named.index(photos)
    matches = named.search()
    for match in matches:
        answer = outside.get(match.path) or named.whatis(match.path)
        assert (answer.name, answer.labels) == (match.label, match.labels)
    for name in named.names():
        having = [match for match in matches if name in {label.name for label in match.labels}]
        assert sorted(names(named.search(label=name))) == sorted(names(having))
    similar, by_id = named.similar(photos / "cat-2.jpg"), {match.id: match for match in matches}
    assert similar.label == outside[photos / "cat-2.jpg"].name
    assert all(match.labels == by_id[match.id].labels for match in similar)


def test_whatis_takes_many_pictures_and_goes_past_a_bad_one(named, crops, imgsom):
    both = crops / "cat-0x3.jpg", crops / "brick-0x1.jpg"
    answers = imgsom.json("whatis", *both)
    assert [(one["path"], one["name"]) for one in answers] == [(str(p), group(p)) for p in both]
    result = imgsom("whatis", "none.jpg", *both)
    assert (result.status, "brick?" in result.stdout, "none.jpg" in result.stderr) == (
        1,
        True,
        True,
    )
    imgsom.error("whatis", *both, "none.jpg", "--as", "pair")
    assert "pair" not in named.names()
    assert [one["name"] for one in imgsom.json("whatis", *both, "--as", "pair")] == ["pair"] * 2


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
def test_training_renames_no_picture(named, options):
    before = [match.labels for match in named.search()]
    result = named.train(**options)
    assert (result.names_carried, result.names_without_neuron) == (12, [])
    assert [match.labels for match in named.search()] == before
    assert share_right(named) == 1


def test_names_survive_a_library_that_triples(named, crops):
    named.index(save_crops(crops / "more", 240, seed=1))
    assert share_right(named) >= 0.97


def test_a_neuron_shows_a_name_only_if_most_of_its_pictures_have_it(named):
    for side in (1, 3):
        result = named.train(size=(side, side))
        for cell in (cell for cell in named.map() if cell.count):
            (most, count), *_ = Counter(
                m.label for m in named.search(neuron=cell.neuron)
            ).most_common()
            assert cell.label == (most if 2 * count > cell.count else None)
        lost = [label.label for label in named.labels() if label.neuron is None]
        assert sorted(lost) == result.names_without_neuron != []
    assert share_right(named) == 1


@pytest.mark.parametrize("instead", [None, "other"])
def test_a_name_taken_off_all_its_neurons_does_not_return(named, instead):
    named.train(size=(3, 3))
    name = next(cell.label for cell in named.map() if cell.label)
    for cell in named.map():
        if cell.label == name:
            named.label(cell.neuron, instead)
    named.train(size=(7, 7))
    assert name not in named.names()


def test_a_cleared_neuron_does_not_take_the_name_back_from_its_neighbors(named):
    first, second, *_ = (cell.neuron for cell in named.map() if cell.label == "cat")
    named.label(first, None)
    shown = {cell.neuron: cell.label for cell in named.map()}
    assert (shown[first], shown[second], named.question(first).label) == (None, "cat", None)
    named.label(first, "cat")
    assert len(named.search(label="cat")) == 10


def test_the_shortcuts_for_a_large_library_change_no_answer(named, crops, monkeypatch):
    monkeypatch.setattr("imgsom.names.neurons._LARGE", 0)
    monkeypatch.setattr("imgsom.names.neurons.FEWEST_POLLED", 2)
    monkeypatch.setattr("imgsom.names.training.MOST_EXAMPLES", 12)
    cats = [cell.neuron for cell in named.map() if cell.label == "cat"]
    named.label_picture(sorted(crops.glob("brick-*")), "brick")
    assert share_right(named) == 1
    for neuron in cats:
        named.label(neuron, "pet")
    assert [cell.neuron for cell in named.map() if cell.label == "pet"] == cats
    assert (len(named.search(label="pet")), "cat" in named.names()) == (10, False)


def test_in_a_large_library_a_neuron_that_fills_up_is_polled_again(named, crops, monkeypatch):
    def is_shown():
        return "pink" in {cell.label for cell in named.map()}

    stranger = Image.new("RGB", (50, 50), "magenta")
    named.label(named.whatis(stranger).neuron, "pink")  # it is empty, so nothing is learned
    monkeypatch.setattr("imgsom.names.neurons._LARGE", 0)
    named.index()
    assert is_shown()
    stranger.save(crops / "stranger.png")
    named.index()
    assert not is_shown()


def test_naming_again_in_another_case_respells(named, crops):
    named.label(named.whatis(crops / "cat-0x3.jpg").neuron, "Cat")
    named.whatis(crops / "brick-0x1.jpg", teach="Brick")
    named.whatis(crops / "brick-0x1.jpg", teach="GRAVEL")
    assert {"Cat", "Brick", "gravel"} < set(named.names())


def test_label_says_once_what_a_model_would_add(library, imgsom):
    assert "--model siglip" in imgsom("label", "--neuron", "0,0", "one").stderr
    assert "model" not in imgsom("label", "--neuron", "0,1", "two").stderr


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


def test_of_many_pictures_an_edited_one_is_named_as_it_is_now(library, photos, monkeypatch):
    monkeypatch.setattr("imgsom.names.teaching._FOUND_AT_ONCE", 2)
    same, gone, edited = (photos / f"cat-{number}.jpg" for number in (1, 2, 3))
    gone.unlink()
    edited.write_bytes((photos / "rocket-1.jpg").read_bytes())
    library.label_picture([same, gone, edited, (photos / "brick-1.jpg").read_bytes()], "mine")
    given = [match for match in library.search(label="mine") if match.labels[0].source == "given"]
    assert sorted(names(given)) == ["brick-1.jpg", "cat-1.jpg", "cat-2.jpg", "rocket-1.jpg"]
