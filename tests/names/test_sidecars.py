import json
from pathlib import Path

import pytest

from imgsom.images.xmp import MOST_XMP_BYTES, read_xmp
from imgsom.names.sidecars import Folder, SidecarError, read_sidecar, revised, write_sidecar
from tests.names.support import exiftool

ODD = ["<b> & 'co'", "海辺", "a|b", "AC/DC"]
DARKTABLE = b"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <!-- kept -->
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:darktable="http://darktable.sf.net/" xmlns:dc="http://purl.org/dc/elements/1.1/"
    xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmp:Rating="4" darktable:history_end="1">
   <darktable:history><rdf:Seq>
    <rdf:li darktable:operation="exposure" darktable:params="00ff"/>
   </rdf:Seq></darktable:history>
   <dc:subject><rdf:Bag><rdf:li>Rome</rdf:li></rdf:Bag></dc:subject>
   <lr:hierarchicalSubject><rdf:Bag><rdf:li>Places|Rome</rdf:li></rdf:Bag></lr:hierarchicalSubject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""


def tags(path):
    (found,) = json.loads(exiftool("-json", "-struct", "-XMP:all", "-Warning", path))
    return found


def add(path, facts, guesses=()):
    write_sidecar(path, revised(read_sidecar(path), facts, guesses).packet)


def test_exiftool_reads_a_new_sidecar_and_can_add_to_it(tmp_path):
    add(path := tmp_path / "a.jpg.xmp", ODD)
    assert tags(path) == {"SourceFile": str(path), "XMPToolkit": "imgsom", "Subject": ODD}
    exiftool("-overwrite_original", "-Subject+=more", path)
    assert read_xmp(path.read_bytes()).keywords == (*ODD, "more")
    assert list(tmp_path.iterdir()) == [path]


def test_all_else_in_exiftools_sidecar_is_kept(tmp_path):
    path = tmp_path / "a.xmp"
    exiftool("-Rating=3", "-XMP-crs:Exposure2012=0.5", "-Title=Été", "-TagsList=Pets/Rex", path)
    path.chmod(0o640)
    before = tags(path)
    add(path, ["dog", "Rex"])
    assert tags(path) == before | {"Subject": ["dog", "Rex"], "TagsList": ["Pets/Rex", "dog"]}
    assert path.stat().st_mode & 0o777 == 0o640


def test_attributes_comments_and_develop_settings_are_kept(tmp_path):
    (path := tmp_path / "a.cr2.xmp").write_bytes(DARKTABLE)
    before = tags(path)
    add(path, ["rome", "ruins"])
    lists = {"Subject": ["Rome", "ruins"], "HierarchicalSubject": ["Places|Rome", "ruins"]}
    assert tags(path) == before | lists
    assert b"<!-- kept -->" in path.read_bytes()
    assert revised(path.read_bytes(), ["RUINS"], []) is None


def test_a_guess_is_taken_back_or_becomes_a_fact_and_a_keyword_never_becomes_a_guess():
    first = revised(DARKTABLE, [], ["beach", "dog", "Rome"])
    assert first.added == ["beach", "dog"]
    second = revised(first.packet, ["dog"], [])
    assert (second.added, second.removed) == ([], ["beach"])
    assert b"beach" not in second.packet
    assert read_xmp(second.packet).keywords == ("Rome", "dog")
    assert revised(second.packet, [], []) is None


@pytest.mark.parametrize(
    ("packet", "reason"),
    [
        (DARKTABLE[:-40], "not sound XML"),
        (b"", "not sound XML"),
        (b"<html/>", "not one XMP packet"),
        (DARKTABLE.replace(b"<x:xmpmeta", b'<!DOCTYPE x [<!ENTITY a "b">]><x:xmpmeta'), "entities"),
        (DARKTABLE.replace(b"<rdf:Bag><rdf:li>Rome</rdf:li></rdf:Bag>", b"Rome"), "not a list"),
        (DARKTABLE + b" " * MOST_XMP_BYTES, "larger"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_sidecar_that_is_not_understood_is_left_alone(tmp_path, packet, reason):
    (path := tmp_path / "a.xmp").write_bytes(packet)
    with pytest.raises(SidecarError, match=reason):
        add(path, ["dog"])
    assert path.read_bytes() == packet


@pytest.mark.parametrize(
    ("files", "read", "written"),
    [
        ("a.jpg", "", "a.jpg.xmp"),
        ("a.CR2 a.jpg", "", "a.xmp"),
        ("a.jpg a.XMP", "a.XMP", "a.XMP"),
        ("a.jpg a.nef a.xmp", "", "a.jpg.xmp"),
        ("a.jpg a.png a.xmp a.png.xmp", "a.xmp", "a.jpg.xmp"),
        ("a.nef a.nef.xmp a.xmp", "a.nef.xmp a.xmp", "a.nef.xmp a.xmp"),
    ],
)
def test_a_picture_has_the_sidecars_that_other_programs_give_it(files, read, written):
    folder, picture = Folder(Path(), files.split()), files.split()[0]
    assert list(map(str, folder.to_read(picture))) == read.split()
    assert list(map(str, folder.to_write(picture))) == written.split()
