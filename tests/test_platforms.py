"""What Windows and macOS document, imitated on any system."""

import os
import sys
from types import SimpleNamespace

import pytest

from imgsom import Library, identity
from imgsom.errors import PictureError
from imgsom.images.decode import decode
from tests.support import FIXTURE_COUNT, names


def altered(status, **fields):
    present = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
    return SimpleNamespace(**present | fields)


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that indexing opens from now on."""
    found, real = [], os.open

    def noting(path, *arguments, **options):
        found.append(os.path.basename(os.fsdecode(path)))
        return real(path, *arguments, **options)

    monkeypatch.setattr(os, "open", noting)
    return found


@pytest.mark.parametrize("mark", [{"st_file_attributes": 0x400020}, {"st_flags": 0x40000000}])
def test_cloud_placeholders_are_counted_and_left_alone(library, photos, opened, monkeypatch, mark):
    (photos / "new.jpg").write_bytes((photos / "cat-1.jpg").read_bytes() + b"new")
    in_cloud, real = {"cat-2.jpg", "new.jpg"}, os.stat

    def stat(path, **options):
        status = real(path, **options)
        is_in_cloud = not isinstance(path, int) and os.path.basename(os.fsdecode(path)) in in_cloud
        return altered(status, st_ctime=1.0, **mark) if is_in_cloud else status

    monkeypatch.setattr(os, "stat", stat)
    report = library.index()
    assert (report.placeholders, report.added, report.missing, report.skipped) == (2, 0, 0, [])
    assert "cat-2.jpg" in names(library.similar(photos / "cat-1.jpg", k=FIXTURE_COUNT))
    for read in (decode, identity.hash_file):
        with pytest.raises(PictureError, match="only in the cloud"):
            read(photos / "new.jpg")
    assert in_cloud.isdisjoint(opened)
    in_cloud.clear()
    report = library.index()
    assert (report.placeholders, report.added) == (0, 1)


def test_an_open_file_may_have_another_ctime_than_its_path(
    empty_library, photos, opened, monkeypatch
):
    real = os.fstat
    monkeypatch.setattr(os, "fstat", lambda file: altered(real(file), st_ctime=1.0))
    empty_library.index(photos)
    assert "cat-1.jpg" in opened
    opened.clear()
    assert empty_library.index().unchanged == FIXTURE_COUNT
    assert "cat-1.jpg" not in opened


def test_on_windows_wildcards_are_expanded_in_paths_but_not_in_patterns(
    imgsom, photos, monkeypatch
):
    (photos.parent / "cat-elsewhere.txt").touch()
    monkeypatch.setattr("imgsom.cli.sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))
    arguments = ["imgsom", "index", "pho*", "--exclude", "cat-*"]
    monkeypatch.setattr("imgsom.cli.sys.argv", arguments)
    assert imgsom().status == 0
    with Library(photos.parent / "imgsom.db") as library:
        assert library.index().unchanged == FIXTURE_COUNT - len(list(photos.glob("cat-*")))


def test_a_new_database_may_start_with_one_byte(tmp_path, photos):
    (tmp_path / "on-exfat.db").write_bytes(b"S")
    with Library(tmp_path / "on-exfat.db") as library:
        assert library.index(photos).added == FIXTURE_COUNT
