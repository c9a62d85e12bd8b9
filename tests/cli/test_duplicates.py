import csv
import os
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from benchmarks.copies_lookalikes import burst_frame


@pytest.fixture
def folder(tmp_path, fixtures, empty_library):
    """A cat with an identical and a smaller copy, and a burst of two."""
    folder = tmp_path / "pictures"
    folder.mkdir()
    for name in ("cat.jpg", "cat copy.jpg"):
        shutil.copy(fixtures / "cat-1.jpg", folder / name)
    Image.open(folder / "cat.jpg").reduce(2).save(folder / "small.jpg")
    for frame in (0, 2):
        burst_frame(frame, Image.open(fixtures / "coffee-1.jpg")).save(folder / f"{frame}.jpg")
    empty_library.index(folder)
    return folder


def test_json_has_the_keeper_and_each_copy_with_its_kind(imgsom, folder):
    (group,) = imgsom.json("duplicates")
    assert group["keep"] == str(folder / "cat.jpg")
    assert [(copy["path"], copy["kind"]) for copy in group["copies"]] == [
        (str(folder / "cat copy.jpg"), "identical"),
        (str(folder / "small.jpg"), "edited"),
    ]
    assert imgsom.json("duplicates", "--series")[1]["copies"][0]["kind"] == "series"


@pytest.mark.usefixtures("folder")
def test_the_table_and_csv_say_why_how_and_how_much(imgsom):
    table = imgsom("duplicates").stdout
    assert "most pixels; frees" in table
    assert "shrunk to 50%" in table
    rows = csv.DictReader(imgsom("duplicates", "--format", "csv").stdout.splitlines())
    assert [row["kind"] for row in rows] == ["keep", "identical", "edited"]


def test_paths_lists_neither_keepers_nor_series(imgsom, folder):
    listed = imgsom("duplicates", "--series", "-0").stdout
    assert listed == f"{folder / 'cat copy.jpg'}\0{folder / 'small.jpg'}\0"


def test_moving_needs_a_yes_and_spares_series(imgsom, folder, tmp_path):
    refused = imgsom("duplicates", "--move-to", "aside")
    assert (refused.status, (tmp_path / "aside").exists()) == (1, False)
    assert "small.jpg ->" in refused.stderr
    assert len(imgsom.json("duplicates", "--series", "--move-to", "aside", "--yes")["moved"]) == 2
    assert {path.name for path in folder.iterdir()} == {"cat.jpg", "0.jpg", "2.jpg"}
    assert "Put back 2 files" in imgsom("duplicates", "--undo").stderr


def test_an_edit_is_listed_with_what_it_holds_and_goes_only_on_request(imgsom, folder):
    Image.open(folder / "cat.jpg").convert("L").save(folder / "gray.jpg")
    imgsom("index")
    (group,) = imgsom.json("duplicates")
    assert {
        Path(copy["path"]).name: (copy["spare"], copy["holds"]) for copy in group["copies"]
    } == {
        "cat copy.jpg": (True, []),
        "small.jpg": (True, []),
        "gray.jpg": (False, ["a look of its own"]),
    }
    assert group["spare_bytes"] == sum(copy["bytes"] for copy in group["copies"] if copy["spare"])
    assert "gray.jpg" not in imgsom("duplicates", "-0").stdout
    assert "gray.jpg" in imgsom("duplicates", "-0", "--also", "edits").stdout
    plan = imgsom("duplicates", "--move-to", "aside", "--yes").stderr
    assert "keep    pictures/cat.jpg" in plan
    assert "small.jpg -> aside/small.jpg  (shrunk to 50%)" in plan
    assert "stay  pictures/gray.jpg  (gray; holds a look of its own)" in plan
    imgsom("duplicates", "--move-to", "aside", "--yes", "--also", "edits", "--also", "series")
    assert len(list(folder.iterdir())) == 2


def test_decisions_are_remembered_listed_and_taken_back(imgsom, folder):
    twin = str(folder / "cat copy.jpg")
    assert imgsom.json("duplicates", "--keep", twin)[0]["keep"] == twin
    assert imgsom.json("duplicates")[0]["keep"] == twin
    assert imgsom.json("duplicates", "--decisions") == [{"kind": "keep", "paths": [twin]}]
    assert "Took back 1 decision" in imgsom("duplicates", "--take-back", twin).stderr
    assert imgsom.json("duplicates")[0]["keep"] != twin
    assert "Nothing was decided" in imgsom.error("duplicates", "--take-back", twin)
    assert "not an indexed picture" in imgsom.error("duplicates", "--keep", "missing.jpg")
    assert "No indexed pictures" in imgsom.error("duplicates", "--prefer", "missing")


def test_a_leak_fails_a_script_on_request_even_through_a_link(imgsom, folder, tmp_path, fixtures):
    (tmp_path / "val").mkdir()
    shutil.copy(fixtures / "tissue-1.jpg", tmp_path / "val")
    check = "duplicates", "--in", "val", "--against", folder
    imgsom("index", "val")
    assert imgsom(*check, "--fail-if-found").status == 0
    os.link(folder / "0.jpg", tmp_path / "val/leak.jpg")
    imgsom("index", "val")
    result = imgsom(*check, "--fail-if-found")
    assert (result.status, "leak.jpg" in result.stdout, imgsom(*check).status) == (3, True, 0)


def test_not_copies_is_remembered(imgsom, folder):
    assert (
        imgsom("duplicates", "--not-copies", folder / "cat.jpg", folder / "small.jpg").status == 0
    )
    assert "small.jpg" not in imgsom("duplicates").stdout
    assert "on its own" in imgsom.error("duplicates", "--undo", "--series", status=2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_the_report_shows_each_picture_and_keeps_names_as_text(imgsom, folder, tmp_path):
    (folder / "small.jpg").rename(folder / '"><script>\udcff.jpg')
    imgsom("index")
    assert imgsom("duplicates", "-o", "report.html").status == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("data:image/jpeg") == 3
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
