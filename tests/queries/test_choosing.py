import logging
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from imgsom import Library, descriptors
from imgsom.errors import UsageError
from tests.support import FIXTURES, group, names

SOURCES = ["astronaut", "cat", "coffee", "coins", "camera", "tissue", "gravel"]


def opened(name):
    return Image.open(FIXTURES / f"{name}-1.jpg").convert("RGB")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Seven photos, copies of them, and spoiled ones."""
    folder = tmp_path_factory.mktemp("mixed") / "photos"
    (folder / "copies").mkdir(parents=True)
    for name in SOURCES:
        shutil.copy(FIXTURES / f"{name}-1.jpg", folder)
    astronaut, cat, coffee = map(opened, SOURCES[:3])
    shutil.copy(folder / "cat-1.jpg", folder / "copies")
    made = {
        "copies/astronaut-gray": astronaut.convert("L"),
        "copies/astronaut-turned": astronaut.transpose(Image.Transpose.ROTATE_90),
        "copies/coffee-cropped": ImageOps.crop(coffee, coffee.height // 12),
        "copies/coins-icon": opened("coins").resize((48, 40), Image.Resampling.LANCZOS),
        "copies/cat-large": cat.resize((3000, 2000), Image.Resampling.LANCZOS),
        "soft": cat.filter(ImageFilter.GaussianBlur(2.5)),
        "softer": astronaut.filter(ImageFilter.GaussianBlur(6)).resize((3000, 3000)),
        "night": ImageEnhance.Brightness(coffee).enhance(0.2),
        "glare": ImageEnhance.Brightness(cat).enhance(3),
        "cap": Image.new("RGB", (300, 200)),
        "dot": Image.new("RGB", (1, 1), "teal"),
    }
    for name, image in made.items():
        image.save(folder / f"{name}.jpg", quality=90)
    with Library(folder.parent / "imgsom.db") as library:
        library.index(folder)
        yield library


def test_each_flaw_lists_its_pictures_and_no_others_the_worst_first(mixed):
    assert names(mixed.search(flaw="blurred")) == ["softer.jpg", "soft.jpg"]
    assert names(mixed.search(flaw="dark")) == ["night.jpg"]
    assert names(mixed.search(flaw="bright")) == ["glare.jpg"]
    assert sorted(names(mixed.search(flaw="blank"))) == ["cap.jpg", "dot.jpg"]


def test_flaws_go_together_and_with_filters_and_colors(mixed):
    assert sorted(names(mixed.search(flaw=["dark", "bright"]))) == ["glare.jpg", "night.jpg"]
    assert names(mixed.search(flaw="blurred", name="soft.*")) == ["soft.jpg"]
    assert names(mixed.search(flaw="blurred", k=1, offset=1)) == ["soft.jpg"]
    assert names(mixed.search(flaw="blank", color="teal")) == ["dot.jpg"]


def test_similar_keeps_to_a_flaw_and_a_color(mixed, imgsom):
    def found(*options):
        (result,) = imgsom.json("similar", FIXTURES / "cat-1.jpg", *options, "--db", mixed.path)
        return [os.path.basename(match["path"]) for match in result["matches"]]

    assert found("--flaw", "blurred") == ["soft.jpg", "softer.jpg"]
    assert found("--flaw", "blank", "--color", "teal") == ["dot.jpg"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flaw": "blurry"}, "blurred, dark"),
        ({"flaw": "dark", "diverse": True}, "does not go with"),
        ({"diverse": True, "k": 10**6}, "up to 10,000"),
    ],
)
def test_what_cannot_be_chosen_is_explained(mixed, options, message):
    with pytest.raises(UsageError, match=message):
        mixed.search(**options)


def test_a_diverse_pick_has_no_copies_and_none_flawed_and_changes_nothing(mixed):
    before = mixed.map()
    picked = mixed.search(diverse=True, k=100)
    assert sorted(group(match.path) for match in picked) == sorted(SOURCES)
    assert mixed.search(diverse=True, k=3, offset=1).matches == picked.matches[1:4]
    assert mixed.map() == before


def test_a_diverse_pick_keeps_to_the_filters_and_colors(mixed):
    assert {group(m.path) for m in mixed.search(diverse=True, name="co*")} == {"coffee", "coins"}
    assert set(names(mixed.search(diverse=True, color="red"))) < set(
        names(mixed.search(color="red"))
    )
    assert not mixed.search(diverse=True, name="cap.jpg")


def test_a_diverse_pick_covers_the_kinds(library):
    assert len({group(match.path) for match in library.search(diverse=True, k=8)}) == 8


def test_pictures_that_are_not_measured_yet_are_counted(empty_library, photos, monkeypatch, caplog):
    scheme_for = descriptors.scheme_for

    def without_appraisal(model):
        scheme = scheme_for(model)
        kept = tuple(d for d in scheme.descriptors if d != descriptors.APPRAISAL)
        return replace(scheme, descriptors=kept)

    Image.new("RGB", (64, 64), "magenta").save(photos / "wall.png")
    with monkeypatch.context() as patch, Library(empty_library.path) as earlier:
        patch.setattr("imgsom.store.contents.scheme_for", without_appraisal)
        count = earlier.index(photos).added
    with caplog.at_level(logging.INFO, "imgsom"):
        assert not empty_library.search(flaw="blank")
    assert f"not been measured yet in {count} pictures" in caplog.text
    assert names(empty_library.search(color="magenta")) == ["wall.png"]
    empty_library.index()
    assert names(empty_library.search(flaw="blank")) == ["wall.png"]


def test_a_lone_color_counts_for_more_in_the_subject_than_in_the_backdrop(empty_library, tmp_path):
    for name, ground, thing in (("thing", "green", "white"), ("wall", "white", "green")):
        image = Image.new("RGB", (128, 128), ground)
        image.paste(thing, (36, 36, 92, 92))
        image.paste("red", (0, 0, 7, 7))
        image.save(tmp_path / f"{name}.png")
    empty_library.index(tmp_path)
    assert names(empty_library.search(color="white")) == ["thing.png", "wall.png"]
    assert names(empty_library.search(color="white:80%")) == ["wall.png", "thing.png"]
    assert len(empty_library.search(color="red")) == 2


def test_vectors_have_a_row_for_each_file_and_score_as_similar_does(mixed):
    paths, vectors, labels = mixed.vectors()
    assert paths == [match.path for match in mixed.search()]
    assert (vectors.dtype, len(vectors), labels) == (np.float32, len(paths), [None] * len(paths))
    for match in mixed.similar(paths[0]):
        assert vectors[0] @ vectors[paths.index(match.path)] == pytest.approx(match.score, abs=1e-3)
    numbers = mixed.vectors("generation5", name=paths[0].name).vectors
    assert numbers[0] == pytest.approx(mixed.features(paths[0]).generation5, abs=1e-3)
    assert mixed.vectors(name="none").vectors.shape == (0, vectors.shape[1])


def test_the_vectors_file_loads_without_pickle(imgsom, library, photos):
    library.whatis(photos / "cat-1.jpg", teach="cat")
    for _ in range(2):
        assert imgsom("features", "-o", "vectors.npz", "--by", "color").status == 0
    expected = library.vectors("color")
    with np.load("vectors.npz") as saved:
        assert list(map(Path, saved["paths"])) == expected.paths
        assert np.array_equal(saved["vectors"], expected.vectors)
        assert saved["labels"][expected.paths.index(photos / "cat-1.jpg")] == "cat"
    np.savez("mine.npz", weights=[1])
    assert "exists" in imgsom.error("features", "-o", "mine.npz")
    assert "-o vectors.npz" in imgsom.error("features", status=2)
    assert "Leave out" in imgsom.error("features", "a.jpg", "-o", "vectors.npz", status=2)


def test_no_picture_with_the_colors_is_said_and_nothing_is_written(imgsom, library):
    result = imgsom("search", "--color", "magenta", "--sheet", "a.png", "--copy-to", "out")
    assert (result.status, result.stdout, result.stderr) == (
        0,
        "",
        "No picture has these colors.\n",
    )
    assert not {"a.png", "out"} & set(os.listdir())


def test_search_draws_a_sheet_or_a_board(imgsom, library):
    assert imgsom("search", "--name", "cat*", "--sheet", "sheet.png").status == 0
    assert imgsom("search", "--name", "cat*", "--sheet", "board.png", "--plain").status == 0
    cats = library.search(name="cat*")
    for path, expected in (("sheet.png", cats.sheet()), ("board.png", cats.sheet(plain=True))):
        assert np.array_equal(Image.open(path), expected)
    assert "--sheet" in imgsom.error("search", "--plain", status=2)


def test_a_sheet_of_one_query_shows_all_its_examples(imgsom, library):
    colors = {"a.png": (1, 2, 250), "b.png": (1, 250, 2), "c.png": (250, 1, 2)}
    for name, color in colors.items():
        Image.new("RGB", (40, 30), color).save(name)
    options = "--together", "--unlike", "c.png", "--sheet", "out.png"
    assert " and 1 more:" in imgsom("similar", "a.png", "b.png", *options).stdout
    assert set(colors.values()) <= {color for _, color in Image.open("out.png").getcolors(10**6)}


def test_copies_replace_nothing_and_are_made_once(imgsom, library, photos):
    (photos / "other").mkdir()
    shutil.copy(photos / "rocket-1.jpg", photos / "other" / "cat-1.jpg")
    os.utime(photos / "cat-1.jpg", (1e9, 1e9))
    library.index()
    Path("out").mkdir()
    Path("out/cat-1.jpg").write_text("mine")
    Path("out/cat-1-2.jpg").symlink_to("nowhere")
    for said in ("Copied 2 pictures to out.", "Copied 0 pictures to out; 2 there already."):
        assert said in imgsom("search", "--name", "cat-1.jpg", "--copy-to", "out").stderr
    assert sorted(os.listdir("out")) == ["cat-1-2.jpg", "cat-1-3.jpg", "cat-1-4.jpg", "cat-1.jpg"]
    assert Path("out/cat-1.jpg").read_text() == "mine"
    assert Path("out/cat-1-3.jpg").read_bytes() == (photos / "cat-1.jpg").read_bytes()
    assert Path("out/cat-1-4.jpg").read_bytes() == (photos / "rocket-1.jpg").read_bytes()
    assert Path("out/cat-1-3.jpg").stat().st_mtime == 1e9
    assert "not a folder" in imgsom.error("search", "--copy-to", "out/cat-1.jpg")


def test_a_file_that_is_gone_is_named_and_the_others_are_copied(imgsom, library, photos):
    gone, *others = library.similar(photos / "cat-1.jpg", 3)
    gone.path.unlink()
    result = imgsom("similar", photos / "cat-1.jpg", "-k", 3, "--copy-to", "new/out")
    assert result.status == 1
    assert f"Not copied: photos/{gone.path.name}" in result.stderr
    assert sorted(os.listdir("new/out")) == sorted(names(others))
