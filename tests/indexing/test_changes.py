"""What a second `index` makes of the ways in which files change."""

import os
import shutil

import pytest
from PIL import Image

from imgsom import descriptors
from imgsom.images import decode as decoding
from imgsom.indexing import reading
from tests.support import FIXTURE_COUNT, group, names


def counts(report):
    keys = ("added", "changed", "moved", "unchanged", "missing")
    return {key: getattr(report, key) for key in keys if getattr(report, key)}


def test_unchanged_files_are_not_opened(library, photos, monkeypatch):
    monkeypatch.setattr(reading, "open_steady", None)
    assert counts(library.index(photos)) == {"unchanged": FIXTURE_COUNT}
    assert counts(library.index()) == {"unchanged": FIXTURE_COUNT}


def test_a_moved_file_is_not_decoded_and_keeps_its_label(library, photos, decoded):
    library.whatis(photos / "cat-1.jpg", teach="Chelsea")
    (photos / "pets").mkdir()
    (photos / "cat-1.jpg").rename(photos / "pets" / "mine.jpg")
    assert counts(library.index(photos)) == {"moved": 1, "unchanged": FIXTURE_COUNT - 1}
    assert decoded == []
    assert [x.path for x in library.labels() if x.path] == [photos / "pets" / "mine.jpg"]


def test_a_renamed_folder_leaves_no_ghosts(library, photos, decoded):
    renamed = photos.rename(photos.with_name("renamed"))
    assert counts(library.index(renamed)) == {"moved": FIXTURE_COUNT}
    assert decoded == []
    assert {match.path.parent for match in library.search()} == {renamed}
    assert [folder.path for folder in library.info().folders] == [renamed]


def test_a_copy_is_added_without_decoding(library, photos, decoded):
    shutil.copy(photos / "cat-1.jpg", photos / "again.jpg")
    assert library.index(photos).added == 1
    assert decoded == []


def test_a_touched_file_is_unchanged(library, photos, decoded):
    os.utime(photos / "cat-1.jpg", (-86400 * 400, -86400 * 400))
    assert counts(library.index(photos)) == {"unchanged": FIXTURE_COUNT}
    assert decoded == []


def test_an_edit_is_seen_even_with_the_old_size_and_date(empty_library, tmp_path):
    path = tmp_path / "flag.bmp"
    for color in ("red", "blue"):
        Image.new("RGB", (20, 20), color).save(path)
        os.utime(path, (1000, 1000))
        report = empty_library.index(tmp_path)
    assert counts(report) == {"changed": 1}
    assert names(empty_library.search(color="blue")) == ["flag.bmp"]


def test_a_retouched_file_keeps_its_label_but_another_picture_does_not_inherit_it(library, photos):
    library.whatis(photos / "cat-2.jpg", teach="cat")
    library.whatis(photos / "cat-1.jpg", teach="Chelsea")
    Image.open(photos / "cat-1.jpg").save(photos / "cat-1.jpg", quality=60)
    library.index(photos)
    assert library.whatis(photos / "cat-1.jpg").name == "Chelsea"
    assert [label.label for label in library.labels() if label.path] == ["Chelsea", "cat"]
    Image.open(photos / "brick-1.jpg").save(photos / "cat-1.jpg", quality=60)
    library.index(photos)
    assert library.whatis(photos / "cat-1.jpg").name is None
    assert "Chelsea" in library.names()


def test_a_deleted_file_leaves_the_results_and_returns_for_free(library, photos, tmp_path, decoded):
    (photos / "cat-2.jpg").rename(tmp_path / "aside")
    assert library.index(photos).missing == 1
    assert "cat-2.jpg" not in names(library.similar(photos / "cat-1.jpg", k=100))
    assert sum(cell.count for cell in library.map()) == FIXTURE_COUNT - 1
    (tmp_path / "aside").rename(photos / "cat-2.jpg")
    assert library.index(photos).added == 1
    assert "cat-2.jpg" in names(library.similar(photos / "cat-1.jpg", k=3))
    assert decoded == []


def test_swapped_names_swap_descriptions(library, photos):
    for old, new in (("cat-1", "x"), ("brick-1", "cat-1"), ("x", "brick-1")):
        (photos / f"{old}.jpg").rename(photos / f"{new}.jpg")
    assert library.index(photos).changed == 2
    assert group(library.similar(photos / "cat-1.jpg")[0].path) == "brick"


def test_a_bad_file_is_named_every_time_but_decoded_only_when_it_changes(library, photos, decoded):
    (photos / "cat-2.jpg").write_text("no longer a picture")
    for _ in range(2):
        assert [item.path.name for item in library.index(photos).skipped] == ["cat-2.jpg"]
    assert decoded == ["cat-2.jpg"]
    assert "cat-2.jpg" not in names(library.search())
    assert [item.path.name for item in library.info().skipped] == ["cat-2.jpg"]
    shutil.copy(photos / "cat-1.jpg", photos / "cat-2.jpg")
    assert library.index(photos).skipped == []


def test_a_file_cut_short_is_reported_as_damaged(library, photos):
    data = (photos / "cat-1.jpg").read_bytes()
    (photos / "half.jpg").write_bytes(data[: len(data) // 2])
    assert library.index(photos).damaged == library.info().damaged == [photos / "half.jpg"]


@pytest.mark.parametrize(
    "accident", [os.remove, lambda path: shutil.copy(path.with_name("brick-1.jpg"), path)]
)
def test_a_file_that_changes_while_it_is_read_gets_no_description(
    empty_library, photos, monkeypatch, accident
):
    decode = decoding.decode

    def disturbed(source, side, name, **options):
        if name.endswith("cat-1.jpg"):
            accident(photos / "cat-1.jpg")
        return decode(source, side, name=name, **options)

    with monkeypatch.context() as patch:
        patch.setattr(decoding, "decode", disturbed)
        report = empty_library.index(photos)
    assert [item.path.name for item in report.skipped] == ["cat-1.jpg"]
    assert group(empty_library.similar(photos / "cat-2.jpg")[0].path) == "cat"
    assert empty_library.index(photos).skipped == []


def test_older_features_are_described_again_and_never_compared(
    library, photos, imgsom, monkeypatch
):
    library.label(library.similar(photos / "cat-1.jpg").neuron, "cat")
    monkeypatch.setitem(vars(descriptors.APPEARANCE), "version", "later")
    library.close()
    assert "imgsom index" in imgsom.error("search")
    assert library.index().unchanged == FIXTURE_COUNT
    assert library.whatis(photos / "cat-1.jpg").name == "cat"
