"""Libraries that are copied, moved and linked."""

import os
import shutil

import pytest

from imgsom import Library
from tests.support import FIXTURE_COUNT, names, save_crops


@pytest.fixture
def home(tmp_path, photos):
    """A library with its index beside it, an exclude, a name and an identical copy."""
    home = tmp_path / "old"
    home.mkdir()
    photos.rename(home / "photos")
    save_crops(home / "photos" / "drafts", 2)
    shutil.copy(home / "photos" / "brick-1.jpg", home / "photos" / "brick-1 copy.jpg")
    with Library(home / "imgsom.db") as library:
        library.index(home / "photos", exclude=["drafts"])
        library.whatis(home / "photos" / "cat-1.jpg", teach="cat")
    return home


def folders(library):
    return {match.path.parent for match in library.search()}


@pytest.mark.parametrize("old_one_stays", [True, False])
@pytest.mark.parametrize("given", [True, False])
def test_an_index_means_the_copy_beside_it(home, tmp_path, decoded, old_one_stays, given):
    new = shutil.copytree(home, tmp_path / "disk" / "new")
    if not old_one_stays:
        shutil.rmtree(home)
    with Library(new / "imgsom.db") as library:
        assert folders(library) == {new / "photos"}
        report = library.index(*[new / "photos"] * given)
        assert (report.added, report.moved, report.offline) == (0, FIXTURE_COUNT + 1, [])
        assert [(f.path, f.excludes) for f in library.info().folders] == [
            (new / "photos", ["drafts"])
        ]
        assert library.whatis(new / "photos" / "cat-1.jpg").name == "cat"
        assert library.index().unchanged == FIXTURE_COUNT + 1
    assert decoded == []


def test_a_move_in_the_copy_leaves_the_old_disk_alone(home, tmp_path):
    new, before = shutil.copytree(home, tmp_path / "new"), sorted(home.rglob("*"))
    with Library(new / "imgsom.db") as library:
        groups = [group for group in library.duplicates() if group.keep.path.stem == "brick-1"]
        report = library.move_copies(library.plan_move(groups, new / "aside"))
    assert [source for source, _ in report.moved] == [new / "photos" / "brick-1 copy.jpg"]
    assert sorted(home.rglob("*")) == before


def test_an_index_that_is_moved_alone_still_finds_its_pictures(home, tmp_path):
    save_crops(tmp_path / "elsewhere" / "photos", 3)  # another folder of that name
    with Library(shutil.move(home / "imgsom.db", tmp_path / "elsewhere")) as library:
        assert library.index().unchanged == FIXTURE_COUNT + 1
        assert folders(library) == {home / "photos"}


@pytest.mark.parametrize("inner", ["", "2020/all"])
def test_a_library_that_was_copied_and_deleted_has_moved(home, tmp_path, decoded, inner):
    new = shutil.copytree(home / "photos", tmp_path / "new" / inner)
    shutil.rmtree(home / "photos")
    with Library(home / "imgsom.db") as library:
        report = library.index(tmp_path / "new")
        assert (report.added, report.moved, report.offline) == (0, FIXTURE_COUNT + 1, [])
        assert folders(library) == {new}
        assert (new, ["drafts"]) in [(f.path, f.excludes) for f in library.info().folders]
    assert decoded == []


def test_what_a_backup_lacks_stays_with_the_unplugged_drive(home, tmp_path):
    backup = shutil.copytree(home / "photos", tmp_path / "backup")
    (backup / "coins-1.jpg").unlink()
    away = (home / "photos").rename(home / "unplugged")
    with Library(home / "imgsom.db") as library:
        report = library.index(backup)
        assert (report.missing, [item.path for item in report.offline]) == (0, [home / "photos"])
        assert names(library.search(within=home / "photos")) == ["coins-1.jpg"]
        away.rename(home / "photos")
        assert library.index().added == FIXTURE_COUNT


def test_a_few_pictures_from_an_offline_drive_do_not_move_it(home, tmp_path):
    (tmp_path / "picks").mkdir()
    shutil.copy(home / "photos" / "cat-2.jpg", tmp_path / "picks")
    shutil.rmtree(home / "photos")
    with Library(home / "imgsom.db") as library:
        assert library.index(tmp_path / "picks").added == 1
        found = library.similar(home / "photos" / "cat-1.jpg", 3)
    assert (tmp_path / "picks" / "cat-2.jpg", 1) in [(match.path, match.copies) for match in found]


def test_folders_inside_each_other_list_each_file_once_and_in_order(empty_library, photos):
    empty_library.index(save_crops(photos / "d", 3))
    assert empty_library.index(photos).added == FIXTURE_COUNT
    assert empty_library.index(save_crops(photos / "d", 4)).added == 1
    found = empty_library.search()
    assert [str(match.path) for match in found] == sorted(map(str, photos.rglob("*.jpg")))
    assert list(empty_library.search(k=4, offset=18)) == list(found[18:22])
    assert empty_library.forget(photos / "d").files == 4


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_file_that_is_replaced_by_a_hard_link_is_still_found(library, photos):
    album = photos / "album"
    album.mkdir()
    shutil.copy(photos / "cat-1.jpg", album)
    library.index()
    (album / "cat-1.jpg").unlink()
    os.link(photos / "cat-1.jpg", album / "cat-1.jpg")
    report = library.index()
    assert (report.missing, report.unchanged) == (0, FIXTURE_COUNT + 1)
    assert [match.path for match in library.search(within=album)] == [album / "cat-1.jpg"]
    assert names(library.similar(photos / "cat-2.jpg", within=album)) == ["cat-1.jpg"]
    assert len(library.search(within=photos)) == library.info().pictures == FIXTURE_COUNT
    assert not [c for group in library.duplicates() for c in group.copies if c.kind == "identical"]
    (photos / "cat-1.jpg").unlink()
    library.index()
    assert [match.path for match in library.search(name="cat-1*")] == [album / "cat-1.jpg"]


def test_a_file_replaced_at_the_same_size_and_date_is_no_copy(imgsom, photos):
    data = (photos / "cat-1.jpg").read_bytes().ljust(200_000, b"\0")
    for name in ("a.jpg", "b.jpg"):
        (photos / name).write_bytes(data)
    imgsom("index", photos)
    before = (photos / "b.jpg").stat()
    (photos / "b.jpg").write_bytes((photos / "coins-1.jpg").read_bytes().ljust(200_000, b"\0"))
    os.utime(photos / "b.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "b.jpg" not in imgsom("duplicates", "--format", "paths").stdout
