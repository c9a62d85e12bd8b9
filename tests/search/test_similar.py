import io
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from imgsom.errors import FolderError, ModelError, UsageError
from imgsom.search.index import best
from tests.support import FIXTURE_COUNT, FIXTURES, group, names, save_crops


@pytest.mark.parametrize(("by", "least"), [("look", 0.95), ("color", 0.75), ("layout", 0.4)])
def test_the_best_match_is_another_crop_of_the_same_photo(library, photos, by, least):
    hits = [group(library.similar(p, 1, by=by)[0].path) == group(p) for p in photos.iterdir()]
    assert np.mean(hits) >= least


def test_matches_come_best_first_without_the_query(library, photos):
    found = library.similar(photos / "cat-1.jpg", k=1000)
    assert len(found) == FIXTURE_COUNT - 1
    assert "cat-1.jpg" not in names(found)
    assert [m.score for m in found] == sorted((m.score for m in found), reverse=True)


def test_a_path_bytes_an_image_and_an_array_all_find_the_picture(library):
    path = FIXTURES / "rocket-1.jpg"
    for query in (
        path,
        str(path),
        path.read_bytes(),
        io.BytesIO(path.read_bytes()),
        Image.open(path),
        np.array(Image.open(path)),
    ):
        best_match = library.similar(query)[0]
        assert (best_match.path.name, best_match.score) == (
            "rocket-1.jpg",
            pytest.approx(1, abs=0.06),
        )


def test_generation5_ranks_by_distance_between_the_articles_vectors(library, photos):
    vectors = {path: np.array(library.features(path).generation5) for path in photos.iterdir()}
    query = photos / "coffee-1.jpg"
    for match in library.similar(query, by="generation5"):
        distance = np.linalg.norm(vectors[match.path] - vectors[query])
        assert match.score == pytest.approx(1 / (1 + distance), abs=2e-4)


def test_color_ignores_where_things_are_and_layout_does_not(library):
    flipped = ImageOps.flip(Image.open(FIXTURES / "astronaut-1.jpg"))
    score = {
        by: next(
            m.score for m in library.similar(flipped, 99, by=by) if m.path.stem == "astronaut-1"
        )
        for by in ("color", "layout")
    }
    assert score["color"] > 0.95 > 0.6 > score["layout"]


def test_identical_copies_make_one_match(library, photos):
    for number in range(15):
        shutil.copy(photos / "cat-1.jpg", photos / f"copy{number}.jpg")
    library.index()
    found = library.similar(photos / "cat-1.jpg", k=4)
    assert (found[0].score, found[0].copies) == (1, 14)
    assert sorted(names(found[1:])) == ["cat-2.jpg", "cat-3.jpg", "cat-4.jpg"]


def test_same_neuron_and_folder_narrow_the_matches(library, photos, tmp_path):
    library.index(save_crops(tmp_path / "photos_2", 60))
    found = library.similar(photos / "cat-1.jpg", 99, same_neuron=True)
    members = library.search(neuron=found.neuron)
    assert {*names(found), "cat-1.jpg"} == set(names(members))
    inside = library.similar(photos / "cat-1.jpg", 99, within=photos)
    assert [m.path.parent for m in inside] == [photos] * (FIXTURE_COUNT - 1)
    with pytest.raises(FolderError, match="No indexed picture"):
        library.similar(photos / "cat-1.jpg", within=tmp_path / "photo")


@pytest.mark.parametrize("by", ["look", "color", "layout", "generation5"])
def test_several_examples_pull_and_unlike_pushes(library, photos, by):
    def rank(found):
        return names(found).index("coffee-2.jpg")

    cat, coffee = photos / "cat-1.jpg", photos / "coffee-1.jpg"
    together = library.similar([cat, coffee], 99, by=by)
    assert not {"cat-1.jpg", "coffee-1.jpg"} & set(names(together))
    assert rank(together) < rank(library.similar(cat, 99, by=by, unlike=coffee))


@pytest.mark.parametrize("count", [1, 2, 10])
def test_a_tiny_library_gives_sensible_scores(empty_library, tmp_path, count):
    for path in [FIXTURES / "cat-1.jpg", *sorted(FIXTURES.glob("[gr]*.jpg"))][:count]:
        shutil.copy(path, tmp_path)
    empty_library.index(tmp_path)

    def score_of_cat(query):
        return next(
            m.score for m in empty_library.similar(FIXTURES / query) if m.path.stem == "cat-1"
        )

    assert score_of_cat("cat-1.jpg") == 1
    assert 1 > score_of_cat("cat-2.jpg") > 0.7 > 0.6 > score_of_cat("brick-1.jpg")
    assert len(empty_library.similar(tmp_path / "cat-1.jpg")) == count - 1
    assert sum(cell.count for cell in empty_library.map()) == count


def test_wrong_options_say_what_to_do(library, photos):
    with pytest.raises(UsageError, match="look, layout"):
        library.similar(photos / "cat-1.jpg", by="smell")
    with pytest.raises(ModelError, match="--model"):
        library.similar(photos / "cat-1.jpg", by="subject")


def test_results_show_as_thumbnails_in_a_notebook(library, photos):
    (photos / "cat-2.jpg").rename(photos / "a&b.jpg")
    library.index()
    page = library.similar(photos / "cat-1.jpg", k=3)._repr_html_()
    assert page.count("data:image/jpeg") == 3
    assert "a&amp;b.jpg" in page


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(1, 12), st.integers(1, 3000), st.floats(0, 1))
def test_the_shortcut_to_the_best_scores_equals_a_full_sort(blocks, k, excluded):
    random = np.random.default_rng(k)
    scores = random.integers(0, 500, 1024 * blocks).astype(np.float32)
    scores[random.random(len(scores)) < excluded] = -np.inf
    expected = [i for i in np.argsort(-scores, kind="stable") if scores[i] > -np.inf]
    for count in (k, k % 10 + 1):
        assert best(scores, count).tolist() == expected[:count]
