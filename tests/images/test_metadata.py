import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile, PngImagePlugin
from PIL.ExifTags import IFD, Base

from imgsom.errors import PictureError
from imgsom.images.decode import Metadata, decode, read_metadata
from imgsom.images.xmp import IMGSOM_NAMESPACE, MOST_XMP_BYTES, Xmp, read_xmp

GRAY = Image.new("RGB", (64, 64), "gray")


def packet(elements="", attributes=""):
    return f"""<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
      <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
          xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:dk="http://www.digikam.org/ns/1.0/"
          xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
          xmlns:tiff="http://ns.adobe.com/tiff/1.0/" {attributes}>{elements}</rdf:Description>
      </rdf:RDF></x:xmpmeta><?xpacket end="w"?>""".encode()


def bag(name, *items):
    rows = "".join(f"<rdf:li>{item}</rdf:li>\n" for item in items)
    return f"<{name}>\n<rdf:Bag>{rows}</rdf:Bag>\n</{name}>"


def exif_block(make="NIKON CORPORATION", model="NIKON D3100", time="2021:03:04 05:06:07"):
    exif = Image.Exif()
    exif.update({Base.Make: make, Base.Model: model, IFD.Exif: {Base.DateTimeOriginal: time}})
    return exif.tobytes()


def iptc_block(*keywords):
    fields = [(0, b"\0\4"), *((25, word) for word in keywords), (120, b"a caption")]
    return b"".join(struct.pack(">BBBH", 0x1C, 2, kind, len(text)) + text for kind, text in fields)


def saved(format, exif=b"", xmp=b"", **options):
    file = io.BytesIO()
    if format == "HEIF":
        pillow_heif.register_heif_opener()
    elif format == "PNG" and xmp:
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    elif format == "TIFF":
        tags = Image.Exif()
        tags.load(exif)
        tags[Base.XMLPacket] = xmp
        exif = tags
    GRAY.save(file, format, exif=exif, xmp=xmp, **options)
    return file.getvalue()


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
def test_the_facts_are_the_same_with_and_without_pixels(format, monkeypatch):
    data = saved(format, exif_block(), packet(bag("dc:subject", "dog", "Küste")))
    expected = Metadata("2021-03-04T05:06:07", "Nikon D3100", ("dog", "Küste"), present=True)
    assert decode(data, 16).metadata == expected
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    assert read_metadata(data) == expected


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "BMP"])
def test_a_bare_picture_has_no_facts(format):
    assert read_metadata(saved(format)) == Metadata()


@pytest.mark.parametrize("data", [b"", b"no picture", b"\xff\xd8\xff\xe1\0"])
def test_what_is_no_picture_has_no_header_either(data):
    with pytest.raises(PictureError, match="Cannot read odd"):
        read_metadata(data, name="odd")


@pytest.mark.parametrize(
    ("make", "model", "camera"),
    [
        ("Canon", "Canon EOS 20D", "Canon EOS 20D"),
        ("SONY", "DSC-H9", "Sony DSC-H9"),
        ("Apple", "iPhone 6", "Apple iPhone 6"),
        ("samsung", "SM-G991B", "Samsung SM-G991B"),
        ("OLYMPUS IMAGING CORP.  ", "E-M5   ", "Olympus E-M5"),
        ("RICOH IMAGING COMPANY, LTD.", "PENTAX K-3", "Pentax K-3"),
        ("EASTMAN KODAK COMPANY", "KODAK DX4330", "Kodak DX4330"),
        ("LEICA CAMERA AG", "LEICA Q2", "Leica Q2"),
        ("LG Electronics", "LG-H815", "LG-H815"),
        ("Phase One A/S", "IQ4 150MP", "Phase One IQ4 150MP"),
        ("DJI", "FC3582", "DJI FC3582"),
        ("", "Scanjet", "Scanjet"),
        ("FUJIFILM", "", "Fujifilm"),
        ("  ", "", None),
    ],
)
def test_a_camera_is_named_as_people_say_it(make, model, camera):
    assert read_metadata(saved("JPEG", exif_block(make, model))).camera == camera


def test_xmp_stands_in_for_what_exif_lacks():
    xmp = packet("<tiff:Model>X100</tiff:Model>", 'exif:DateTimeOriginal="2019-06-05T14:30+02:00"')
    unset = read_metadata(saved("JPEG", exif_block("", "", "0000:00:00 00:00:00"), xmp))
    assert (unset.taken_at, unset.camera) == ("2019-06-05T14:30:00", "X100")
    assert read_metadata(saved("JPEG", exif_block(), xmp)).taken_at == "2021-03-04T05:06:07"


def test_iptc_keywords_join_those_of_xmp_in_either_encoding():
    iptc = iptc_block(b"DOG", "café".encode("cp1252"), "犬".encode())
    resources = b"Photoshop 3.0\0" + b"8BIM\4\4\0\0" + struct.pack(">I", len(iptc)) + iptc
    segment = b"\xff\xed" + struct.pack(">H", len(resources) + 2) + resources
    jpeg = saved("JPEG", xmp=packet(bag("dc:subject", "dog")), extra=segment)
    assert read_metadata(jpeg).keywords == ("dog", "café", "犬")


@pytest.mark.parametrize("bigtiff", [False, True])
def test_a_tiff_holds_iptc_as_long_numbers(bigtiff):
    file, iptc = io.BytesIO(), iptc_block(b"dog", b"beach").ljust(64, b"\0")
    tags = [(Base.IPTCNAA, "I", 16, np.frombuffer(iptc, "<u4")), (Base.Model, "s", 0, "V600")]
    tifffile.imwrite(file, np.asarray(GRAY), extratags=tags, bigtiff=bigtiff)
    assert read_metadata(file) == Metadata(None, "V600", ("dog", "beach"), present=True)


def test_a_png_may_keep_its_facts_behind_its_pixels_and_in_hexadecimal():
    png, iptc = saved("PNG"), iptc_block(b"dog")
    text = zlib.compress(f"\niptc\n{len(iptc)}\n{iptc.hex()}\n".encode())
    behind = png_chunk(b"eXIf", exif_block()[6:])
    behind += png_chunk(b"zTXt", b"Raw profile type iptc\0\0" + text)
    facts = read_metadata(png[:-12] + behind + png[-12:])
    assert (facts.camera, facts.keywords) == ("Nikon D3100", ("dog",))


def test_raw_formats_that_are_no_tiff_hold_one_inside():
    raf = b"FUJIFILMCCD-RAW " + bytes(132) + saved("JPEG", exif_block("FUJIFILM", "X-T4"))
    assert read_metadata(raf) == Metadata("2021-03-04T05:06:07", "Fujifilm X-T4", (), present=True)
    main, capture = Image.Exif(), Image.Exif()
    main[Base.Model], capture[Base.DateTimeOriginal] = "Canon EOS R5", "2022:01:02 03:04:05"
    boxes = [b"ftypcrx ", b"CMT1" + main.tobytes()[6:], b"CMT2" + capture.tobytes()[6:]]
    boxes.append(b"uuid" + bytes(16) + packet(bag("dc:subject", "owl")))
    cr3 = b"".join(struct.pack(">I", len(box) + 4) + box for box in boxes)
    assert read_metadata(cr3) == Metadata("2022-01-02T03:04:05", "Canon EOS R5", ("owl",), True)


def test_keywords_are_the_subjects_and_the_leaves_of_hierarchies_each_once():
    xmp = packet(
        bag("dc:subject", "Dog", "R&amp;B", "darktable", "exported", " ")
        + bag("lr:hierarchicalSubject", "Animals|dog", "Places|AC/DC Lane", "darktable|exported")
        + bag("dk:TagsList", "People/Ann  Lee")
        + f"<xmp:Pantry><rdf:Description>{bag('dc:subject', 'x')}</rdf:Description></xmp:Pantry>"
    )
    assert read_xmp(xmp).keywords == ("Dog", "R&B", "AC/DC Lane", "Ann Lee")
    assert read_xmp(xmp.decode().encode("utf-16")) == read_xmp(xmp + b"\0junk") == read_xmp(xmp)


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2021", "2021-01-01T00:00:00"),
        ("2021-06-05", "2021-06-05T00:00:00"),
        ("2021-06-05T14:30:07.25Z", "2021-06-05T14:30:07.25"),
        ("2021:06:05 14:30:07", "2021-06-05T14:30:07"),
        ("2021-13-05", None),
        ("last summer", None),
    ],
)
def test_a_time_in_xmp_may_be_partial(text, time):
    assert read_xmp(packet(f"<xmp:CreateDate>{text}</xmp:CreateDate>")).taken_at == time


def test_a_guess_that_imgsom_wrote_is_no_keyword():
    elements = bag("dc:subject", "dog", "Beach") + bag("own:Guesses", "beach")
    assert read_xmp(packet(elements, f'xmlns:own="{IMGSOM_NAMESPACE}"')).keywords == ("dog",)


def test_entities_are_never_expanded_and_a_packet_is_read_only_so_far():
    doctype = b'<!DOCTYPE x [<!ENTITY a "dog">]>'
    assert read_xmp(doctype + packet(bag("dc:subject", "&a;", "cat"))) == Xmp()
    long = packet(bag("dc:subject", "near") + " " * MOST_XMP_BYTES + bag("dk:TagsList", "far"))
    assert read_xmp(long).keywords == ("near",)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 700), st.binary(max_size=8))
def test_broken_xmp_does_not_cost_the_picture(position, junk):
    xmp = packet(bag("dc:subject", "dog"))
    data = saved("JPEG", exif_block(), xmp[:position] + junk + xmp[position + 4 :])
    assert decode(data, 16).metadata.camera == "Nikon D3100"
