import errno
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from imgsom.duplicates.moving.relocate import EVERYONE, audience
from imgsom.errors import ImgsomError

# Dies without any cleanup at the nth call that links or unlinks a file.
KILLED_MOVE = """
import os, pickle, sys
from imgsom import Library
db, target, task, calls_left = *sys.argv[1:4], int(sys.argv[4])
def fatal(call):
    def wrapper(*arguments, **options):
        global calls_left
        if (calls_left := calls_left - 1) < 0:
            os._exit(9)
        return call(*arguments, **options)
    return wrapper
library = Library(db)
plan = task == "move" and library.plan_move(pickle.load(sys.stdin.buffer), target)
os.link, os.unlink = fatal(os.link), fatal(os.unlink)
library.move_copies(plan) if plan else library.undo_move()
"""


def snapshot(folder):
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture
def aside(tmp_path):
    return tmp_path / "aside"


@pytest.fixture
def library(empty_library, folder, save, photo):
    save(photo("cat-1"), "cat.jpg")
    save(photo("cat-1").reduce(2), "mail/small.jpg")
    shutil.copy(save(photo("coffee-1"), "coffee.jpg"), folder / "mail/coffee.jpg")
    empty_library.index(folder)
    return empty_library


@pytest.fixture
def plan(library, aside):
    return library.plan_move(library.duplicates(), aside)


@pytest.fixture(params=["one disk", "two disks", "no hard links"])
def disks(request, monkeypatch):
    link = os.link

    def refusing_link(source, target):
        if request.param == "no hard links":
            raise OSError(errno.EPERM, "Operation not permitted")
        if request.param == "two disks" and source.parent != target.parent:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        link(source, target)

    monkeypatch.setattr(os, "link", refusing_link)


@pytest.mark.usefixtures("disks")
def test_copies_move_under_their_relative_paths_and_come_back(library, plan, folder, aside):
    before = snapshot(folder)
    library.move_copies(plan)
    assert snapshot(aside).keys() == {"mail/small.jpg", "mail/coffee.jpg"}
    assert snapshot(folder) | snapshot(aside) == before
    assert (library.info().pictures, library.duplicates()) == (2, [])
    assert len(library.undo_move().moved) == 2
    assert (snapshot(folder), snapshot(aside)) == (before, {})
    assert len(library.duplicates()) == 2
    assert library.index().unchanged == 4
    assert library.undo_move().moved == []


@pytest.mark.usefixtures("disks")
def test_nothing_is_overwritten_on_the_way_out_or_back(library, folder, aside):
    (aside / "mail").mkdir(parents=True)
    (aside / "mail/small.jpg").write_text("there before the plan")
    plan = library.plan_move(library.duplicates(), aside)
    shutil.copy(folder / "coffee.jpg", aside / "mail/coffee.jpg")
    report = library.move_copies(plan)
    assert report.moved == [(folder / "mail/small.jpg", aside / "mail/small (2).jpg")]
    (folder / "mail/small.jpg").write_text("new")
    before = snapshot(folder), snapshot(aside)
    assert len(before[1]) == 3
    assert len(library.undo_move().skipped) == 1
    assert (snapshot(folder), snapshot(aside)) == before
    (folder / "mail/small.jpg").unlink()
    assert len(library.undo_move().moved) == 1


def test_a_copy_stays_if_it_or_its_keeper_has_changed(library, plan, folder, aside):
    (folder / "cat.jpg").unlink()
    copy = folder / "mail/coffee.jpg"
    status = copy.stat()
    copy.write_bytes(copy.read_bytes()[::-1])
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    report = library.move_copies(plan)
    assert (report.moved, len(report.skipped), snapshot(aside)) == ([], 2, {})


def test_a_full_disk_leaves_the_copies_in_place(library, plan, folder, aside, monkeypatch):
    def fill(source, target):
        target.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    def cross(source, target):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", cross)
    monkeypatch.setattr(shutil, "copyfile", fill)
    before = snapshot(folder)
    reasons = {skipped.reason for skipped in library.move_copies(plan).skipped}
    assert (reasons, snapshot(folder), snapshot(aside)) == ({"no space left on device"}, before, {})


def test_copies_set_aside_inside_an_indexed_folder_stay_out_of_the_index(library, folder):
    before = snapshot(folder)
    library.move_copies(library.plan_move(library.duplicates(), folder / "aside"))
    assert library.index().added == 0
    library.undo_move()
    assert snapshot(folder) == before


def test_a_targets_own_pictures_are_indexed(library, folder, save, photo):
    before = save(photo("tissue-1"), "aside/before.jpg")
    library.move_copies(library.plan_move(library.duplicates(), folder / "aside"))
    after = save(photo("coins-1"), "aside/mail/after.jpg")
    assert library.index().added == 2
    assert {match.path for match in library.search(within=folder / "aside")} == {before, after}


def test_a_file_that_was_set_aside_is_never_the_keeper(library, folder, tmp_path):
    library.move_copies(library.plan_move(library.duplicates(), tmp_path / "2021"))
    library.index(tmp_path / "2021")
    library.prefer(tmp_path / "2021")
    assert {group.keep.path.parent for group in library.duplicates()} == {folder}


def test_a_copy_stays_if_something_has_come_to_depend_on_it(library, plan, folder):
    (folder / "mail/small.xmp").write_text("five stars")
    library.keep(folder / "mail/coffee.jpg")
    report = library.move_copies(plan)
    assert (report.moved, len(report.skipped)) == ([], 2)


def test_a_copy_stays_if_a_page_has_come_to_show_it(library, plan, folder):
    (folder / "index.html").write_text('<img src="mail/small.jpg">')
    (skipped,) = library.move_copies(plan).skipped
    assert skipped.reason == "it now has a place in index.html"


def test_single_copies_are_included_and_excluded_and_one_move_is_undone(library, folder, aside):
    small, twin = folder / "mail/small.jpg", folder / "mail/coffee.jpg"
    (folder / "mail/small.txt").write_text("a note")
    first = library.plan_move(library.duplicates(), aside, include=[small], exclude=[twin])
    assert [copy.path for copy in first.held] == [twin]
    report = library.move_copies(first)
    library.move_copies(library.plan_move(library.duplicates(), aside))
    assert library.undo_move(only=report).skipped == []
    assert library.set_aside() == [(twin, aside / "mail/coffee.jpg")]
    with pytest.raises(ImgsomError, match="not a copy in these groups"):
        library.plan_move(library.duplicates(), aside, include=[folder / "cat.jpg"])


@pytest.mark.usefixtures("disks")
def test_companions_go_and_return_together_under_one_name(library, folder, aside):
    for name in ("mail/small.xmp", "mail/small.jpg.json", "mail/._small.jpg"):
        (folder / name).write_text(name)
    (aside / "mail").mkdir(parents=True)
    (aside / "mail/small.xmp").write_text("another's")
    before = snapshot(folder)
    library.move_copies(library.plan_move(library.duplicates(), aside, also="edits"))
    assert {path.name for path in aside.glob("mail/*(2)*")} == {
        *("small (2).jpg", "small (2).xmp", "small (2).jpg.json", "._small (2).jpg")
    }
    (folder / "mail/small.jpg").write_text("another picture, which must not get the sidecars")
    assert len(library.undo_move().skipped) == 4
    (folder / "mail/small.jpg").unlink()
    library.undo_move()
    assert snapshot(folder) == before


@pytest.mark.parametrize("drive", ["pictures", "pictures/mail", "aside", "aside/mail"])
def test_undo_waits_for_an_unplugged_drive(drive, library, folder, tmp_path, aside, save, photo):
    save(photo("tissue-1"), "mail/tissue.jpg")
    library.index()
    before = snapshot(folder)
    library.move_copies(library.plan_move(library.duplicates(), aside))
    mount_point = tmp_path / drive
    unplugged = mount_point.rename(tmp_path / "unplugged")
    mount_point.mkdir()
    report = library.undo_move()
    assert (report.moved, len(report.skipped), list(mount_point.iterdir())) == ([], 2, [])
    mount_point.rmdir()
    unplugged.rename(mount_point)
    assert (library.undo_move().skipped, snapshot(folder)) == ([], before)


def test_a_root_that_the_move_emptied_is_told_from_a_mount_point(library, folder, tmp_path, aside):
    card = tmp_path / "card"
    card.mkdir()
    shutil.copy(folder / "cat.jpg", card)
    library.index(card)
    library.move_copies(library.plan_move(library.duplicates(card, folder), aside))
    card.rename(tmp_path / "unplugged")
    card.mkdir()
    assert library.undo_move().moved == []
    card.rmdir()
    (tmp_path / "unplugged").rename(card)
    assert len(library.undo_move().moved) == 1


@pytest.mark.parametrize("target_moves_too", [False, True])
def test_undo_follows_a_library_that_moved(target_moves_too, library, plan, folder, tmp_path):
    before = snapshot(folder)
    library.move_copies(plan)
    (tmp_path / "disk").mkdir()
    moved = folder.rename(tmp_path / "disk/renamed")
    if target_moves_too:
        plan.folder.rename(tmp_path / "disk/aside")
    assert library.undo_move().moved == []
    library.index(moved)
    assert (library.undo_move().skipped, snapshot(moved), folder.exists()) == ([], before, False)


def test_a_file_that_was_deleted_is_reported_once(library, plan, aside):
    library.move_copies(plan)
    (aside / "mail/small.jpg").unlink()
    assert [len(library.undo_move().skipped) for _ in range(2)] == [1, 0]


@pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")
@pytest.mark.usefixtures("disks")
@pytest.mark.parametrize("target_exists", [False, True])
def test_a_private_file_stays_private_and_keeps_its_owner(target_exists, library, folder):
    owner = 1234 if os.geteuid() == 0 else os.geteuid()
    for path in (folder / "mail", *folder.glob("mail/*")):
        os.chown(path, owner, -1)
    (folder / "mail").chmod(0o700)
    with tempfile.TemporaryDirectory() as name:
        (public := Path(name).resolve()).chmod(0o755)
        if target_exists:
            (public / "mail").mkdir(0o755)
        if audience(public) != EVERYONE:
            pytest.skip("there is no public folder to move to")
        report = library.move_copies(library.plan_move(library.duplicates(), public))
        assert len(report.moved) == 2
        for _, target in report.moved:
            assert target.parent.stat().st_mode & 0o077 == 0
            assert target.stat().st_uid == target.parent.stat().st_uid == owner
        (folder / "mail").rmdir()
        assert library.undo_move().skipped == []
    assert (folder / "mail").stat().st_mode & 0o077 == 0
    assert {path.stat().st_uid for path in folder.glob("mail/*")} == {owner}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such paths")
def test_a_path_1200_folders_deep_goes_and_returns(library, folder, aside):
    deep = folder
    try:
        for _ in range(1200):
            (deep := deep / "d").mkdir()
        shutil.copy(folder / "cat.jpg", deep)
        library.index()
        assert len(library.move_copies(library.plan_move(library.duplicates(), aside)).moved) == 3
        assert len(library.undo_move().moved) == 3
    finally:
        subprocess.run(["rm", "-rf", folder / "d", aside], check=True)  # pytest would recurse


def test_a_folder_with_indexed_pictures_is_refused_as_the_target(library, folder):
    with pytest.raises(ImgsomError, match="holds indexed pictures"):
        library.plan_move(library.duplicates(), folder / "mail")


@pytest.mark.parametrize(("task", "calls"), [("move", 1), ("move", 2), ("undo", 2), ("undo", 4)])
def test_undo_restores_everything_after_a_kill(task, calls, library, plan, tmp_path, folder, aside):
    before, groups = snapshot(folder), pickle.dumps(library.duplicates())
    if task == "undo":
        library.move_copies(plan)
    command = [sys.executable, "-c", KILLED_MOVE, tmp_path / "imgsom.db", aside, task, str(calls)]
    assert subprocess.run(command, input=groups).returncode == 9
    assert library.undo_move().skipped == []
    assert (snapshot(folder), snapshot(aside)) == (before, {})
    assert library.info().pictures == 4
