"""Blocks of metadata as sets of facts, which stay equal when a program only rewrites a block.

The lists here name what is harmless to lose: how the pixels are stored, and which program stored
them. Every other tag is a fact, whether or not we know what it means.
"""

import re
from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from numbers import Real
from typing import NamedTuple
from xml.etree import ElementTree

from PIL import ExifTags, Image
from PIL.ExifTags import IFD, Base

from imgsom.identity import hash_bytes

OTHER_DATA = "other data"

_STORAGE = re.compile(
    r"(Exif)?Image(Width|Length|Height)|Pixel[XY]Dimension|RelatedImage\w+|(New)?SubfileType"
    r"|BitsPerSample|Compress\w+|PhotometricInterpretation|FillOrder|Strip\w+|RowsPerStrip|Tile\w+"
    r"|SamplesPerPixel|PlanarConfiguration|Predictor|ColorMap|ExtraSamples|SampleFormat|PageNumber"
    r"|S?M(in|ax)SampleValue|JPEGTables|JpegIF\w+|YCbCr\w+|ReferenceBlackWhite|WhitePoint"
    r"|PrimaryChromaticities|Orientation|[XY]Resolution|ResolutionUnit|ComponentsConfiguration"
    r"|Color(Space|Mode)|ICCProfile|(Exif|FlashPix|Flashpix)Version|GPSVersionID|\w*Digest"
    r"|ExifOffset|GPSInfo|ExifInteroperabilityOffset|Padding|OffsetSchema"
    r"|(Processing)?Software|CreatorTool|xmptk|about|format|lang|parseType|MetadataDate"
)
_TAG_NAMES = ExifTags.TAGS | {0xEA1C: "Padding", 0xEA1D: "OffsetSchema"}
_TIME_OF_SAVING = frozenset({"DateTime", "ModifyDate", "OffsetTime", "SubsecTime"})
_BOOKKEEPING = ("{http://ns.adobe.com/xap/1.0/mm/}", "{http://www.gimp.org/xmp/}")
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_SIGNATURE = re.compile(
    rb"CREATOR: gd-jpeg v[\d.]+ \(using IJG JPEG v\d+\), (default quality|quality = \d+)"
    rb"|Lavc[\d.]+|Created with (The )?GIMP|File written by Adobe Photoshop\W* [\d.]+|AppleMark"
    rb'|Compressed by jpeg-recompress|Optimized by JPEGmini [\w. ]+|\{"shape": \[[\d, ]+\]\}'
    rb"|FBMD[0-9a-f]+|ASCII|UNICODE|"
)
_UNSET_DENSITIES = frozenset({0, 1, 25, 72, 96})
_SRGB = re.compile(rb"sRGB|s\0R\0G\0B|uRGB|u\0R\0G\0B")
_RESOURCE = re.compile(rb"8BIM(..)(.)", re.DOTALL)
_MAKER_NOTE_HEADING = 10
_IPTC_RESOURCE = 1028
# Photoshop's thumbnails, print dialog and version. Paths, guides and slices are somebody's work.
_PLAIN_RESOURCES = frozenset(
    {1005, 1011, 1013, 1016, 1030, 1033, 1034, 1036, 1037, 1044, 1049, 1057, 1061, 1062, 1064}
    | {1082, 1083, 10000}
)
_IPTC_NAMES = {25: "Keywords", 55: "DateCreated", 60: "DateCreated", 80: "Artist", 120: "Caption"}
_IPTC_STORAGE = frozenset({(1, 0), (1, 90), (2, 0), (2, 65), (2, 70)})

# Only for wording. A tag that is not here counts just the same.
_TOPICS = {
    "a location": "GPS.*|City|Country|Location",
    "keywords": "subject|.*Keyword.*|hierarchicalSubject|TagsList",
    "a rating": "Rating.*|Label",
    "a caption": ".*(description|comment|title|caption|headline).*",
    "a credit": "Artist|Copyright|creator|rights|Author",
    "a capture time": ".*Date.*|(Subsec|Offset)Time.*",
    "camera data": "Make.*|Model|Lens.*|Exposure.*|FNumber|ISO.*|Focal.*|Flash|.*Value",
    "names of faces": "Regions|RegionInfo|PersonInImage",
}


class Fact(NamedTuple):
    """One thing that a file holds. Another file holds it too if it has an equal fact."""

    topic: str
    value: Hashable


def opaque(topic: str, data: bytes) -> Iterator[Fact]:
    """Bytes that we do not look into. Padding is nothing."""
    if data.strip(b"\0\xff"):
        yield Fact(topic, hash_bytes(data))


def text_facts(name: str, text: bytes) -> Iterator[Fact]:
    """Words under a name, unless they are blank or only an encoder's signature."""
    text = text.strip(b"\0 \r\n")
    if not _SIGNATURE.fullmatch(text):
        yield _fact(name.lower() if name.lower() == "comment" else name, text)


def density_facts(dots_per_inch: float) -> Iterator[Fact]:
    if round(dots_per_inch) not in _UNSET_DENSITIES:
        yield Fact("a print size", round(dots_per_inch))


def profile_facts(profile: bytes) -> Iterator[Fact]:
    if not _SRGB.search(profile):
        yield from opaque("a color profile", profile)


def exif_facts(exif: Image.Exif) -> Iterator[Fact]:
    tags = _named(exif, _TAG_NAMES) | _named(exif.get_ifd(IFD.Exif), _TAG_NAMES)
    tags |= _named(exif.get_ifd(IFD.GPSInfo), ExifTags.GPSTAGS)
    if "ExifInteroperabilityOffset" in tags and exif.get_ifd(IFD.Interop).get(1) == "R03":
        yield Fact("a color profile", "Adobe RGB")
    if (density := exif.get(Base.XResolution, 0)) > 0:
        yield from density_facts(float(density) * (2.54 if tags.get("ResolutionUnit") == 3 else 1))
    for name, value in tags.items():
        if _STORAGE.fullmatch(name) or (name in _TIME_OF_SAVING and "DateTimeOriginal" in tags):
            continue
        value = value.encode() if isinstance(value, str) else value
        if not isinstance(value, bytes):
            yield _fact(name, _rounded(value))
        elif name == "MakerNote":  # it holds offsets, which change whenever the block is rewritten
            yield _fact(name, value[:_MAKER_NOTE_HEADING])
        elif name in _BLOCKS:
            yield from _BLOCKS[name](value)
        else:
            yield from text_facts(name, value)


def xmp_facts(packet: bytes) -> Iterator[Fact]:
    """Every property, whether it is written as an attribute or as an element."""
    packet = packet.strip(b"\0 \r\n")
    try:
        if b"<!DOCTYPE" in packet:  # XMP forbids it, and it could define entities
            raise ValueError
        pending: list[tuple[ElementTree.Element, tuple[str, ...]]] = [
            (ElementTree.fromstring(packet), ())
        ]
    except (ElementTree.ParseError, ValueError, LookupError):
        yield from opaque("other metadata", packet)
        return
    while pending:
        element, path = pending.pop()
        if not element.tag.startswith((_RDF, "{adobe:ns:meta/}")):
            path = (*path, element.tag)
        values = [((*path, name), value) for name, value in element.attrib.items()]
        for names, value in [*values, (path, element.text or "")]:
            words = [name.rpartition("}")[2] for name in names] or [""]
            is_harmless = _STORAGE.fullmatch(words[-1]) or words[0] in _TIME_OF_SAVING
            if value.strip() and not is_harmless and not "".join(names).startswith(_BOOKKEEPING):
                yield _fact(words[0], (names, value.strip()))
        pending += [(child, path) for child in element]


def iptc_facts(block: bytes) -> Iterator[Fact]:
    at = 0
    while block[at : at + 1] == b"\x1c" and at + 5 <= len(block):
        record, number = block[at + 1 : at + 3]
        start, at = at + 5, at + 5 + int.from_bytes(block[at + 3 : at + 5])
        if (record, number) not in _IPTC_STORAGE:
            for topic, value in text_facts(_IPTC_NAMES.get(number, "IPTC"), block[start:at]):
                yield Fact(topic, (record, number, value))
    yield from opaque("other metadata", block[at:])


def photoshop_facts(resources: bytes) -> Iterator[Fact]:
    at = 0
    while found := _RESOURCE.match(resources, at):
        start = at + 6 + (found[2][0] // 2 * 2 + 2) + 4
        end = start + int.from_bytes(resources[start - 4 : start])
        if (number := int.from_bytes(found[1])) == _IPTC_RESOURCE:
            yield from iptc_facts(resources[start:end])
        elif number not in _PLAIN_RESOURCES:
            yield from opaque("Photoshop data", resources[start:end])
        at = end + (end - start) % 2
    yield from opaque("Photoshop data", resources[at:])


_BLOCKS = {
    "XMLPacket": xmp_facts,
    "IPTCNAA": iptc_facts,
    "ImageResources": photoshop_facts,
    "InterColorProfile": profile_facts,
}


def _named(tags: Mapping[int, object], names: Mapping[int, str]) -> dict[str, object]:
    return {names.get(tag, str(tag)): value for tag, value in tags.items()}


def _rounded(value: object) -> str:
    """Writers choose their own fractions for one number."""
    if isinstance(value, tuple):
        return ",".join(map(_rounded, value))
    return f"{float(value):.7g}" if isinstance(value, Real) else repr(value)


def _fact(name: str, value: Hashable) -> Fact:
    return Fact(_topic(name), (name, value))


@lru_cache(maxsize=1024)
def _topic(name: str) -> str:
    topics = (topic for topic, names in _TOPICS.items() if re.fullmatch(names, name, re.IGNORECASE))
    return next(topics, "other metadata")
