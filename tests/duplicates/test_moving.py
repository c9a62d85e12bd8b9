import errno
import os
import pickle
import shutil
import subprocess
import sys

import pytest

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
