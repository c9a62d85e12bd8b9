"""The public interface that scripts rely on: JSON keys, formats and exit statuses."""

import csv
import io
import os
import subprocess
import sys

import pytest
from PIL import Image

from tests.support import COMMAND, FIXTURE_COUNT, FIXTURES, run_process


def test_json_has_the_documented_keys(imgsom, photos):
    cat = "photos/cat-1.jpg"
    report = imgsom.json("index", "photos")
    assert report.keys() >= {
        "added",
        "changed",
        "moved",
        "unchanged",
        "missing",
        "skipped",
        "damaged",
    }
    (result,) = imgsom.json("similar", cat, "-k", 2)
    assert result.keys() == {"query", "neuron", "label", "matches"}
    assert (result["query"], len(result["neuron"])) == (str(photos / "cat-1.jpg"), 2)
    assert result["matches"][1].keys() >= {"path", "score", "neuron", "label"}
    assert imgsom.json("search")[0].keys() >= {
        "path",
        "width",
        "height",
        "neuron",
        "label",
        "score",
    }
    assert imgsom.json("whatis", cat, "--as", "cat").keys() >= {"name", "certainty", "neuron"}
    imgsom("label", "--neuron", "{},{}".format(*imgsom.json("whatis", cat)["neuron"]), "cat")
    assert imgsom.json("train").keys() >= {"size", "quantization_error", "topographic_error"}
    (cell,) = (cell for cell in imgsom.json("map") if str(photos / "cat-1.jpg") in cell["typical"])
    assert cell.keys() >= {"neuron", "count", "label", "typical"}
    assert cell["label"] == "cat"
    assert [sorted(row) for row in imgsom.json("label", "--list")] == [
        ["examples", "hash", "label", "neuron"],
        ["hash", "label", "path", "source"],
    ]
    assert imgsom.json("info")["pictures"] == FIXTURE_COUNT
    assert imgsom.json("forget", cat) == {"files": 1, "folders": 0}


@pytest.mark.parametrize(
    "command",
    [
        "index",
        "similar photos/cat-1.jpg",
        "search",
        "map",
        "train",
        "info",
        "whatis red",
        "features photos/cat-1.jpg",
    ],
)
def test_every_result_prints_as_a_table_and_as_csv(library, imgsom, command):
    assert imgsom(*command.split()).stdout
    header, *rows = csv.reader(io.StringIO(imgsom(*command.split(), "--format", "csv").stdout))
    assert {len(row) for row in rows} == {len(header)}


def test_paths_are_absolute_and_can_end_in_nul(library, imgsom, photos):
    query = ["similar", "photos/brick-1.jpg", "-k", 1]
    assert imgsom(*query, "--format", "paths").stdout == f"{photos / 'brick-2.jpg'}\n"
    assert imgsom(*query, "--format", "paths", "-0").stdout == f"{photos / 'brick-2.jpg'}\0"


def test_features_need_no_index(imgsom, tmp_path):
    (result,) = imgsom.json("features", FIXTURES / "cat-1.jpg")
    assert len(result["generation5"]) == 296
    assert list(tmp_path.iterdir()) == []


def test_the_environment_names_the_index(imgsom, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("IMGSOM_DB", "other.db")
    imgsom("index", photos)
    assert [path.name for path in tmp_path.glob("*.db")] == ["other.db"]


def test_bad_input_gets_one_line_and_creates_nothing(imgsom, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "does not exist" in imgsom.error("index", "nowhere")
    assert "no pictures" in imgsom.error("index", "empty")
    assert "not a folder" in imgsom.error("index", FIXTURES / "cat-1.jpg")
    picture = FIXTURES / "cat-1.jpg"
    for command in (
        ["index"],
        ["similar", picture],
        ["whatis", picture],
        ["search"],
        ["train"],
        ["map"],
        ["info"],
        ["label"],
        ["duplicates"],
        ["palette"],
        ["forget", "x"],
    ):
        assert "imgsom index FOLDER" in imgsom.error(*command)
    assert [path.name for path in tmp_path.iterdir()] == ["empty"]


def test_a_query_that_is_no_picture_gets_one_line(library, imgsom):
    assert "not a picture" in imgsom.error("similar", FIXTURES / "README.md")
    assert "no such file" in imgsom.error("similar", "nowhere\x1b[2J.jpg")
    assert "is a directory" in imgsom.error("similar", "photos")


@pytest.mark.parametrize(
    "command",
    [
        "search --neuron x",
        "train --size 7",
        "label --list --rename",
        "label",
        "forget",
        "map -o map.gif",
    ],
)
def test_wrong_usage_is_status_2(library, imgsom, command):
    assert imgsom.error(*command.split(), status=2)


def test_drawings_replace_only_earlier_drawings(library, imgsom, photos):
    for _ in range(2):
        assert imgsom("map", "-o", "map.png").status == 0
        assert imgsom("similar", "photos/cat-1.jpg", "--sheet", "sheet.jpg").status == 0
    assert all(len(Image.open(name).getcolors(1 << 24)) > 5000 for name in ("map.png", "sheet.jpg"))
    assert "did not draw it" in imgsom.error("map", "-o", "photos/cat-2.jpg")
    assert (photos / "cat-2.jpg").read_bytes() == (FIXTURES / "cat-2.jpg").read_bytes()


def test_a_name_stays_text_in_every_table(library, imgsom):
    imgsom("whatis", "photos/cat-1.jpg", "--as", "[bold]\x1b[31mx")
    for command in (
        "search",
        "map",
        "label --list",
        "similar photos/cat-2.jpg",
        "whatis photos/cat-1.jpg",
    ):
        assert "[bold]\\x1b[31mx" in imgsom(*command.split()).stdout.lower()


def test_a_closed_pipe_is_quiet(library):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "search", "--db", library.path]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_off_a_terminal_whatis_does_not_ask(library, photos):
    result = run_process("whatis", photos / "cat-1.jpg", "--db", library.path, input="cat\n")
    assert (result.stdout, result.stderr) == ("I don't know this yet\n", "")
    assert library.names() == []


@pytest.mark.parametrize(
    "command", ["similar photos/cat-1.jpg", "whatis photos/cat-1.jpg", "search --color red", "info"]
)
def test_a_query_about_an_indexed_picture_imports_nothing_heavy(library, tmp_path, command):
    library.label((0, 0), "corner")
    traced = [sys.executable, "-X", "importtime", "-m", "imgsom", *command.split()]
    result = subprocess.run(traced, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {
        "numba",
        "skimage",
        "scipy",
        "alembic",
        "onnxruntime",
        "fastapi",
        "faiss",
    }
