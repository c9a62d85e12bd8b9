import os
import shutil

import pytest

from tests.names.support import names_of
from tests.support import group, names


@pytest.fixture
def data_set(empty_library, crops):
    for path in list(crops.iterdir()):
        (crops / group(path)).mkdir(exist_ok=True)
        path.rename(crops / group(path) / path.name)
    return crops


def test_each_picture_is_named_by_its_subfolder(empty_library, data_set, imgsom):
    (data_set / "cat/deeper").mkdir()
    deep = (data_set / "cat/cat-0x3.jpg").rename(data_set / "cat/deeper/cat-0x3.jpg")
    (data_set / "cat/cat-0x15.jpg").rename(data_set / "loose.jpg")
    shutil.copy(twice := data_set / "brick/brick-0x1.jpg", data_set / "gravel")
    os.link(data_set / "grass/grass-0x7.jpg", data_set / "rocket/linked.jpg")
    empty_library.index(data_set)
    report = imgsom.json("label", "--from-folders", data_set)
    assert (report["pictures"], len(report["names"]), report["in_none"]) == (119, 12, 1)
    assert [[os.path.basename(path) for path in paths] for paths in report["in_several"]] == [
        ["brick-0x1.jpg", "brick-0x1.jpg"],
        ["grass-0x7.jpg", "linked.jpg"],
    ]
    assert sorted(names_of(empty_library, twice)) == ["brick folder", "gravel folder"]
    assert names_of(empty_library, deep) == ["cat folder"]
    assert names_of(empty_library, data_set / "loose.jpg") == ["cat guess"]
    assert "no pictures in subfolders" in imgsom.error(
        "label", "--from-folders", data_set / "coins"
    )


def test_a_misfiled_picture_is_a_suspect_until_it_is_moved(empty_library, data_set, imgsom):
    library = empty_library
    wrong = (data_set / "cat/cat-0x3.jpg").rename(data_set / "rocket/cat-0x3.jpg")
    library.index(data_set)
    assert imgsom.json("search", "--suspect") == []
    library.label_from_folders(data_set)
    (suspect,) = imgsom.json("search", "--suspect")
    assert (suspect["path"], suspect["label"], suspect["likelier"]) == (str(wrong), "rocket", "cat")
    assert names(library.search(label="rocket", outliers=True, k=1)) == [wrong.name]
    assert len(library.search(suspect=True, within=data_set / "cat")) == 0
    right = wrong.rename(data_set / "cat/cat-0x3.jpg")
    library.index()
    library.label_from_folders(data_set)
    assert (names_of(library, right), len(library.search(suspect=True))) == (["cat folder"], 0)
