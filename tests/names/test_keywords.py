import os
import shutil

import pytest
from PIL import Image

from imgsom.images.xmp import read_xmp
from imgsom.names.sidecars import revised
from tests.names.support import exiftool, names_of
from tests.support import FIXTURES


def tag(path, *keywords):
    """Give a sidecar these keywords, or a JPEG, with its pixels as they are."""
    packet = revised(None, keywords or ["x"], []).packet if keywords else b""
    if path.suffix == ".jpg":
        segment = b"http://ns.adobe.com/xap/1.0/\0" + packet
        header = b"\xff\xd8\xff\xe1" + (len(segment) + 2).to_bytes(2)
        packet = header + segment + (FIXTURES / path.name).read_bytes()[2:]
    path.write_bytes(packet)


def facts(library, path):
    return [name for name in names_of(library, path) if not name.endswith("guess")]


def test_index_reads_iptc_xmp_and_both_kinds_of_sidecar(empty_library, photos):
    exiftool("-overwrite_original", "-IPTC:Keywords=Chelsea", photos / "cat-1.jpg")
    exiftool("-overwrite_original", "-XMP:Subject=café", photos / "coffee-1.jpg")
    exiftool("-HierarchicalSubject=Space|Launch", photos / "rocket-1.xmp")
    exiftool("-TagsList=Pets/cat", "-Subject=chelsea", photos / "cat-1.jpg.xmp")
    empty_library.index(photos)
    assert names_of(empty_library, photos / "cat-1.jpg") == ["cat keyword", "Chelsea keyword"]
    assert names_of(empty_library, photos / "coffee-1.jpg") == ["café keyword"]
    assert names_of(empty_library, photos / "rocket-1.jpg") == ["Launch keyword"]


def test_a_sidecar_that_comes_changes_moves_or_goes_is_noticed(library, photos, decoded):
    picture, sidecar = photos / "cat-1.jpg", photos / "cat-1.jpg.xmp"
    library.label_picture(picture, "mine")
    for keywords in (["one", "mine"], ["two", "one"], ["three"]):
        tag(sidecar, *keywords)
        library.index()
        assert set(library.names()) == {"mine", *keywords}
    (photos / "sub").mkdir()
    picture, sidecar = (path.rename(photos / "sub" / path.name) for path in (picture, sidecar))
    library.index()
    assert facts(library, picture) == ["mine given", "three keyword"]
    sidecar.unlink()
    library.index()
    assert (library.names(), decoded) == (["mine"], [])


def test_keywords_stay_while_their_folder_is_offline(library, photos):
    tag(photos / "cat-1.xmp", "cat")
    library.index()
    photos.rename(photos.with_name("away"))
    library.index()
    assert facts(library, photos / "cat-1.jpg") == ["cat keyword"]


@pytest.mark.parametrize("file", ["cat-1.jpg", "cat-1.xmp"])
def test_a_keyword_that_was_renamed_or_removed_does_not_return(library, photos, file):
    tag(photos / file, "kat", "junk", "wrong", "old")
    library.index()
    library.rename_label("kat", "cat")
    library.remove_label("junk")
    library.unlabel(photos / "cat-1.jpg", "wrong")
    tag(photos / file, "kat", "junk", "wrong", "new")
    library.index()
    assert library.names() == ["cat", "new"]
    tag(photos / file, "new")
    library.index()
    assert library.names() == ["new"]


def test_a_picture_has_its_keywords_before_it_is_indexed_and_none_after_forget(library, tmp_path):
    (outside := tmp_path / "more").mkdir()
    tag(outside / "cat-1.jpg", "inside")
    tag(outside / "cat-1.xmp", "beside")
    before = names_of(library, outside / "cat-1.jpg")
    library.index(outside)
    assert (
        before == names_of(library, outside / "cat-1.jpg") == ["beside keyword", "inside keyword"]
    )
    library.forget(outside)
    assert library.names() == []


@pytest.mark.parametrize("in_one_run", [True, False])
def test_names_follow_pictures_that_were_retagged_and_moved(library, photos, in_one_run):
    library.label_picture(photos / "cat-1.jpg", "Chelsea")
    library.label(library.whatis(photos / "rocket-1.jpg").neuron, "rocket")
    moved = photos.with_name("moved")
    moved.mkdir()
    for name in ("cat-1.jpg", "rocket-1.jpg"):
        (photos / name).unlink()
        tag(moved / name, "retagged")
    if not in_one_run:
        library.index()
    library.index(photos, moved)
    assert facts(library, moved / "cat-1.jpg") == ["Chelsea given", "retagged keyword"]
    assert "rocket guess" in names_of(library, moved / "rocket-1.jpg")
    assert {row.path.parent for row in library.labels() if row.path} == {moved}


def test_written_facts_reach_a_new_index_and_guesses_do_not(named, crops, imgsom):
    pictures = {path: path.read_bytes() for path in crops.iterdir()}
    named.label_picture(cat := crops / "cat-0x3.jpg", "Chelsea")
    assert "cat-0x3.jpg.xmp" in imgsom("label", "--write-xmp", "--dry-run").stdout
    assert not list(crops.glob("*.xmp"))
    assert imgsom("label", "--write-xmp").stderr == "Wrote 1 sidecar.\n"
    assert len(imgsom.json("label", "--write-xmp", "--guesses")["changes"]) > 60
    assert exiftool("-s3", "-Subject", crops / "brick-0x1.jpg.xmp") == b"brick\n"
    assert named.write_xmp().changes == named.write_xmp(guesses=True).changes == []
    assert all(path.read_bytes() == data for path, data in pictures.items())
    imgsom("index", crops, "--db", "fresh.db")
    listed = imgsom.json("label", "--list", "--db", "fresh.db")
    assert [(row["label"], row["path"]) for row in listed] == [("Chelsea", str(cat))]

    named.remove_label("brick")
    assert {tuple(change.removed) for change in named.write_xmp().changes} == {("brick",)}


def test_a_name_that_was_written_and_then_renamed_does_not_return(library, photos):
    library.label_picture(photos / "cat-1.jpg", "kat")
    library.write_xmp()
    library.rename_label("kat", "cat")
    library.index()
    assert names_of(library, photos / "cat-1.jpg") == ["cat given"]


def test_what_cannot_be_written_is_named_and_the_rest_is_done(library, photos, imgsom):
    (theirs := photos / "Trip.photoslibrary").mkdir()
    shutil.copy(photos / "cat-1.jpg", theirs)
    library.index()
    library.label_picture(sorted(photos.glob("cat-?.jpg")), "cat")
    (photos / "cat-2.jpg.xmp").write_text("<broken")
    Image.new("RGB", (9, 9)).save(photos / "cat-3.jpg")
    os.remove(photos / "cat-4.jpg")
    result = imgsom("label", "--write-xmp")
    for reason in ("another program", "not sound XML", "has changed", "offline", "Wrote 1 sidecar"):
        assert reason in result.stderr
    assert read_xmp((photos / "cat-1.jpg.xmp").read_bytes()).keywords == ("cat",)
    assert (photos / "cat-2.jpg.xmp").read_text() == "<broken"
