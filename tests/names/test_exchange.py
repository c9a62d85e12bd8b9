import csv
import io

import pytest
from PIL import Image

from imgsom import Library
from imgsom.errors import LabelError
from tests.names.support import names_of
from tests.support import group

ODD_NAMES = ["=1+1", "'=quoted", "[bold]x", "\x1b[31mred", 'say "hi", now', "海辺"]


def own_labels(library):
    return {label.path.name: label.label for label in library.labels() if label.path}


def test_a_list_round_trips_into_a_fresh_index(library, photos, imgsom, tmp_path):
    for name, path in zip(ODD_NAMES, sorted(photos.iterdir()), strict=False):
        library.whatis(path, teach=name)
    Image.new("RGB", (9, 9), "teal").save(tmp_path / "outside.png")
    library.whatis(tmp_path / "outside.png", teach="swatch")
    library.label_picture(photos / "cat-1.jpg", "first")
    library.label_picture(photos / "cat-1.jpg", "second")
    library.unlabel(photos / "cat-2.jpg", "first")
    library.whatis((1, 2, 3), teach="ink")
    library.label(library.similar(photos / "cat-1.jpg").neuron, "cat")
    listed = imgsom("label", "--list", "--format", "csv").stdout
    assert "\x1b" not in listed
    assert not any(row[0].startswith("=") for row in csv.reader(io.StringIO(listed)))
    (tmp_path / "labels.csv").write_text(listed, encoding="utf-8")
    with Library(tmp_path / "fresh.db") as fresh:
        fresh.index(photos)
        fresh.import_labels(tmp_path / "labels.csv")
        assert fresh.labels() == library.labels()
        assert set(ODD_NAMES) < set(fresh.names())


def test_a_list_keeps_a_cleared_neuron_clear(named, imgsom, tmp_path):
    named.label(next(cell.neuron for cell in named.map() if cell.label == "cat"), None)
    before = [match.label for match in named.search()]
    assert None in before
    (tmp_path / "labels.csv").write_text(imgsom("label", "--list", "--format", "csv").stdout)
    with Library(tmp_path / "fresh.db") as fresh:
        fresh.index(named.info().folders[0].path)
        fresh.import_labels(tmp_path / "labels.csv")
        assert [match.label for match in fresh.search()] == before


def test_a_list_finds_its_pictures_on_a_map_that_was_trained_since(named, imgsom, tmp_path):
    (tmp_path / "labels.csv").write_text(imgsom("label", "--list", "--format", "csv").stdout)
    for name in named.names():
        named.remove_label(name)
    named.train(seed=7)
    named.import_labels(tmp_path / "labels.csv")
    labeled = [match for match in named.search() if match.label]
    assert len(labeled) == 120
    assert all(match.label == group(match.path) for match in labeled)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,label\ncat-1.jpg,café\nrocket-1.jpg,sky\n", "utf-8"),
        ("Path;Label\r\nphotos\\cat-1.jpg;café\r\nphotos\\rocket-1.jpg;sky\r\n;\r\n", "cp1252"),
        ("My labels,,\n\nlabel,notes,path\ncafé,,cat-1.jpg\nsky,x,rocket-1.jpg", "utf-8-sig"),
        ("path\tlabel\r\ncat-1.jpg\tcafé\r\nrocket-1.jpg\tsky\r\n", "utf-16"),
        ('photos/cat-1.jpg, "café"\nphotos/rocket-1.jpg, sky \n', "utf-8"),
    ],
)
def test_a_sheet_is_read_as_people_save_it(library, tmp_path, text, encoding):
    (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
    assert library.import_labels(tmp_path / "sheet.csv") == 2
    assert own_labels(library) == {"cat-1.jpg": "café", "rocket-1.jpg": "sky"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("nowhere.jpg,x", "not in the index"),
        ("cat-2.jpg,one,two", "too many cells"),
        (",x", "no path"),
        ('cat-2.jpg,"open\ncat-3.jpg,cat', "quote"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_applied(library, tmp_path, row, cause):
    (tmp_path / "sheet.csv").write_text(f"path,label\ncat-1.jpg,cat\n{row}\n")
    with pytest.raises(LabelError, match=f"line 3.*{cause}"):
        library.import_labels(tmp_path / "sheet.csv")
    assert library.labels() == []


def save_list(imgsom, path, edit=lambda text: text):
    path.write_text(edit(imgsom("label", "--list", "--format", "csv").stdout), encoding="utf-8")
    return path


def test_a_list_applies_to_a_new_index_though_a_picture_is_gone(library, photos, imgsom, tmp_path):
    library.label_picture([photos / "cat-1.jpg", photos / "cat-2.jpg"], "cat")
    sheet = save_list(imgsom, tmp_path / "labels.csv")
    (photos / "cat-1.jpg").unlink()
    (photos / "cat-2.jpg").rename(photos / "renamed.jpg")
    imgsom("index", photos, "--db", "fresh.db")
    assert imgsom("label", "--from", sheet, "--db", "fresh.db").stderr.splitlines() == [
        "Skipped 1 row for pictures that are not in this index, the first on line 2.",
        "Applied 1 label.",
    ]
    with Library("fresh.db") as fresh:
        assert own_labels(fresh) == {"renamed.jpg": "cat"}


def test_a_file_name_that_is_not_text_spoils_no_list(library, photos, imgsom, tmp_path):
    try:
        odd = (photos / "cat-1.jpg").rename(photos / "odd\udcff\x1b.jpg")
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only text")
    library.index()
    library.label_picture(odd, "café")
    sheet = save_list(imgsom, tmp_path / "labels.csv")
    library.remove_label("café")
    library.import_labels(sheet)
    assert names_of(library, odd) == ["café given"]


def test_a_row_whose_path_was_edited_names_the_picture_at_that_path(
    library, photos, imgsom, tmp_path
):
    library.label_picture(photos / "cat-1.jpg", "cat")
    edited = lambda text: text.replace("cat,", "rocket,").replace("cat-1", "rocket-1")  # noqa: E731
    library.import_labels(save_list(imgsom, tmp_path / "labels.csv", edited))
    assert own_labels(library) == {"cat-1.jpg": "cat", "rocket-1.jpg": "rocket"}


@pytest.mark.parametrize("at_once", [2, 100])
def test_empty_rows_are_counted_and_a_picture_may_have_several(
    library, photos, imgsom, monkeypatch, at_once
):
    monkeypatch.setattr("imgsom.names.teaching.FACTS_AT_ONCE", at_once)
    rows = "cat-2.jpg,", "cat-1.jpg,a", "nowhere.jpg,", "cat-1.jpg,b", "cat-1.jpg,c", "cat-1.jpg,A"
    (photos / "half.csv").write_text("\n".join(["path,label", *rows, "cat-1.jpg,d"]))
    notes = imgsom("label", "--from", photos / "half.csv").stderr
    assert "Skipped 2 rows with no label, the first on line 2." in notes
    assert names_of(library, photos / "cat-1.jpg") == [f"{name} given" for name in "abcd"]


def test_what_is_no_sheet_gets_a_message(library, photos, tmp_path):
    (tmp_path / "other.csv").write_text("a,b,c\n1,2,3\n")
    for path in (photos / "cat-1.jpg", tmp_path / "other.csv", tmp_path / "none.csv", photos):
        with pytest.raises(LabelError, match=path.name):
            library.import_labels(path)


def test_names_without_a_neuron_are_kept_and_round_trip(library, photos, imgsom, tmp_path):
    cells = library.map()
    library.label(next(cell.neuron for cell in cells if not cell.count), "on an empty neuron")
    for name, neuron in zip(("winner", "loser"), library.questions(), strict=False):
        library.label(neuron, name)
    assert "on an empty neuron" in library.train(size=(1, 1)).names_without_neuron
    library.whatis("red", teach="red")
    (tmp_path / "labels.csv").write_text(imgsom("label", "--list", "--format", "csv").stdout)
    with Library(tmp_path / "fresh.db") as fresh:
        fresh.index(photos)
        fresh.import_labels(tmp_path / "labels.csv")
        assert fresh.names() == library.names() == ["loser", "on an empty neuron", "red", "winner"]
