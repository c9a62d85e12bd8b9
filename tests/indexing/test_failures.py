import sqlite3
from contextlib import closing

from PIL import Image
from PIL.ExifTags import IFD, Base

from imgsom.images.metadata import Tags
from imgsom.images.picture import Picture
from tests.support import FIXTURE_COUNT


def test_a_lack_of_memory_costs_one_picture_for_one_run(empty_library, photos, monkeypatch):
    Image.new("RGB", (77, 77)).save(photos / "greedy.png")
    real = Picture.square

    def square(picture, side):
        if picture.width == 77:
            raise MemoryError
        return real(picture, side)

    with monkeypatch.context() as scarce:
        scarce.setattr(Picture, "square", square)
        report = empty_library.index(photos)
    assert (report.added, [item.reason for item in report.skipped]) == (
        FIXTURE_COUNT,
        ["out of memory"],
    )
    assert empty_library.index().added == 1


def test_of_pictures_from_before_header_facts_only_the_misread_are_decoded(
    empty_library, photos, monkeypatch, decoded
):
    def score():
        matches = empty_library.similar(photos / "coffee-1.jpg", k=FIXTURE_COUNT, by="color")
        return next(match.score for match in matches if match.path.name == "adobe.jpg")

    exif = Image.Exif()
    exif[IFD.Exif] = {Base.ColorSpace: 2}
    Image.open(photos / "coffee-1.jpg").save(photos / "adobe.jpg", exif=exif, quality=98)
    with monkeypatch.context() as first_release:
        first_release.setattr(Tags, "is_adobe_rgb", lambda tags: False)
        empty_library.index(photos)
    as_srgb = score()
    with closing(sqlite3.connect(empty_library.path)) as db, db:
        facts = "SELECT id FROM descriptors WHERE name = 'facts'"
        db.execute(f"DELETE FROM descriptions WHERE descriptor_id IN ({facts})")
    decoded.clear()
    empty_library.index()
    empty_library.index()
    assert decoded == ["adobe.jpg"]
    assert score() < as_srgb - 0.01
