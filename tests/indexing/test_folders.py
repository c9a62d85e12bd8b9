"""Real folders: odd names, junk, links, and drives that come and go."""

import json
import os
import shutil
import sys

import pytest

from imgsom.errors import FolderError
from tests.support import FIXTURE_COUNT, FIXTURES, names, run_unprivileged, save_crops

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and odd names")


def put(path, sample="cat-1.jpg"):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(FIXTURES / sample, path)


def test_junk_is_left_out_and_unread_formats_are_counted(empty_library, tmp_path):
    junk = ["._a.jpg", ".hidden/a.jpg", "@eaDir/a.jpg", "$RECYCLE.BIN/a.jpg", "x.lrdata/a.jpg"]
    for name in [*junk, "cache/a.jpg", "cache/.nomedia", "notes.txt", "a.svg", "b.SVG", "A.JPEG"]:
        put(tmp_path / "root" / name)
    report = empty_library.index(tmp_path / "root")
    assert names(empty_library.search()) == ["A.JPEG"]
    assert report.unsupported == {".svg": 2}


@pytest.mark.parametrize(
    "pattern", ["drafts", "drafts/", "old/drafts", "**/drafts/*", "*/DRAFTS/*", "b.*"]
)
def test_excludes_match_names_and_paths_and_are_remembered(empty_library, tmp_path, pattern):
    root = tmp_path / "[root]"
    put(root / "a.jpg")
    put(root / "old" / "drafts" / "b.jpg", "cat-2.jpg")
    empty_library.index(root, exclude=[pattern])
    empty_library.index()
    assert names(empty_library.search()) == ["a.jpg"]
    assert empty_library.index(root, exclude=[""]).added == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_bytes_work_in_a_name(imgsom, photos):
    odd = [b"caf\xe9.jpg", b"two\nlines.jpg", b"\x1b[31m[bold]red.jpg", b"100%_#?.jpg"]
    for name in odd:
        put(photos / os.fsdecode(name))
    imgsom("index", photos)
    expected = {str(photos / os.fsdecode(name)) for name in odd}
    assert expected <= {row["path"] for row in imgsom.json("search")}
    assert expected <= set(imgsom("search", "-0").stdout.split("\0"))
    table = imgsom("search").stdout
    assert "\\x1b[31m[bold]red.jpg" in table
    assert len(table.splitlines()) == 1 + FIXTURE_COUNT + len(odd)
    assert imgsom("similar", photos / os.fsdecode(odd[0]), "--sheet", "sheet.png").status == 0


@posix_only
def test_a_named_pipe_and_a_dangling_link_are_skipped(empty_library, photos):
    os.mkfifo(photos / "x.jpg")
    (photos / "y.jpg").symlink_to("nowhere.jpg")
    reasons = [item.reason for item in empty_library.index(photos).skipped]
    assert reasons == ["not a regular file", "no such file or directory"]


@posix_only
def test_links_and_loops_add_no_picture(empty_library, photos, tmp_path):
    put(tmp_path / "neighbor.jpg")
    (photos / "a-link.jpg").symlink_to("cat-1.jpg")
    os.link(photos / "cat-1.jpg", photos / "hard.jpg")
    (photos / "loop").symlink_to(photos)
    (photos / "up").symlink_to("..")
    assert empty_library.index(photos).added == FIXTURE_COUNT
    assert empty_library.index(photos).added == 0
    assert "cat-1.jpg" in names(empty_library.search())
    assert "cat-1.jpg" not in names(empty_library.similar(photos / "hard.jpg"))
    (tmp_path / "other").mkdir()
    os.link(photos / "cat-2.jpg", tmp_path / "other" / "hard.jpg")
    assert empty_library.index(tmp_path / "other").added == 0


@posix_only
def test_every_spelling_of_a_folder_indexes_each_file_once(imgsom, photos, tmp_path):
    put(photos / "inner" / "a.jpg")
    (tmp_path / "alias").symlink_to(photos)
    spellings = [photos, "photos", "./photos/", "photos/inner", "photos/inner/..", "alias"]
    assert imgsom.json("index", *spellings)["added"] == FIXTURE_COUNT + 1
    assert imgsom.json("index", "alias/inner")["unchanged"] == 1


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unplugged_drive_is_offline_and_loses_nothing(
    library, photos, decoded, mount_point_stays
):
    library.whatis(photos / "cat-1.jpg", teach="cat")
    away = photos.rename(photos.with_name("away"))
    if mount_point_stays:
        photos.mkdir()
    for report in (library.index(photos), library.index()):
        assert ([item.path for item in report.offline], report.missing) == ([photos], 0)
    assert not library.info().folders[0].online
    assert library.similar(photos / "cat-1.jpg").label == "cat"
    shutil.rmtree(photos, ignore_errors=True)
    away.rename(photos)
    assert library.index().unchanged == FIXTURE_COUNT
    assert decoded == []


def test_an_emptied_subfolder_is_offline_but_a_deleted_one_is_gone(library, photos):
    save_crops(photos / "drive", 3)
    library.index()
    shutil.rmtree(photos / "drive")
    (photos / "drive").mkdir()
    assert [item.path.name for item in library.index().offline] == ["drive"]
    (photos / "drive").rmdir()
    report = library.index()
    assert (report.missing, report.offline) == (3, [])


def test_a_subfolder_emptied_by_moving_its_pictures_is_not_offline(library, photos):
    save_crops(photos / "inbox", 3)
    library.index()
    for path in (photos / "inbox").iterdir():
        shutil.copy(path, photos)
        path.unlink()
    report = library.index()
    assert (report.moved, report.offline) == (3, [])


@posix_only
def test_a_linked_folder_can_go_offline_on_its_own(library, photos, tmp_path):
    (photos / "nas").symlink_to(save_crops(tmp_path / "nas", 3))
    assert library.index().added == 3
    assert len(library.search(within=photos / "nas")) == 3
    shutil.rmtree(tmp_path / "nas")
    assert [item.path for item in library.index().offline] == [photos / "nas"]
    assert len(library.search()) == FIXTURE_COUNT + 3


def test_indexing_one_folder_leaves_another_alone(library, photos, tmp_path):
    (photos / "cat-1.jpg").unlink()
    assert library.index(save_crops(tmp_path / "photos2", 2)).missing == 0
    assert len(library.search(within=photos)) == FIXTURE_COUNT


def test_what_may_not_be_read_is_kept_and_tried_again(library, photos):
    save_crops(photos / "locked", 2)
    library.index()
    put(photos / "new.jpg", "coins-1.jpg")
    for name in ("locked", "new.jpg"):
        (photos / name).chmod(0)
    report = json.loads(run_unprivileged("index", "--db", library.path, "--format", "json").stdout)
    assert report["skipped"] == [{"path": str(photos / "new.jpg"), "reason": "permission denied"}]
    assert report["offline"] == [{"path": str(photos / "locked"), "reason": "permission denied"}]
    for name in ("locked", "new.jpg"):
        (photos / name).chmod(0o755)
    report = library.index()
    assert (report.added, report.unchanged, report.skipped) == (1, FIXTURE_COUNT + 2, [])


def test_forget_drops_pictures_but_no_label(library, photos):
    library.whatis(photos / "cat-1.jpg", teach="cat")
    assert library.forget(photos / "cat-2.jpg").files == 1
    (photos / "cat-3.jpg").unlink()
    assert library.forget(missing=True).files == 1
    report = library.forget(photos)
    assert (report.files, report.folders, len(library.search())) == (FIXTURE_COUNT - 2, 1, 0)
    with pytest.raises(FolderError, match="not in the index"):
        library.forget(photos)
    library.index(photos)
    assert library.whatis(photos / "cat-1.jpg").name == "cat"
