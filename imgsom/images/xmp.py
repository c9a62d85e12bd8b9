"""Keywords, capture time and camera from XMP, whether a picture holds it or a sidecar."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from xml.parsers import expat

IMGSOM_NAMESPACE = "urn:imgsom:xmp:1.0/"
MOST_XMP_BYTES = 8_000_000
MOST_KEYWORDS = 1000
LONGEST_KEYWORD = 200

# The parser puts a namespace straight before each name.
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_ROOT, _ITEM = _RDF + "RDF", _RDF + "li"
_SUBJECT = "http://purl.org/dc/elements/1.1/subject"
_PATH_SEPARATORS = {
    "http://ns.adobe.com/lightroom/1.0/hierarchicalSubject": "|",
    "http://www.digikam.org/ns/1.0/TagsList": "/",
}
_TIMES = (
    "http://ns.adobe.com/exif/1.0/DateTimeOriginal",
    "http://ns.adobe.com/photoshop/1.0/DateCreated",
    "http://ns.adobe.com/xap/1.0/CreateDate",
)
_MAKE, _MODEL = "http://ns.adobe.com/tiff/1.0/Make", "http://ns.adobe.com/tiff/1.0/Model"
# The keywords that imgsom wrote as guesses, which must not come back as facts.
_GUESSES = IMGSOM_NAMESPACE + "Guesses"
_WANTED = frozenset({_SUBJECT, _GUESSES, *_PATH_SEPARATORS, *_TIMES, _MAKE, _MODEL})
# These programs keep notes to themselves among the keywords, such as "darktable|exported".
_PRIVATE_BRANCHES = frozenset({"darktable", "_Digikam_Internal_Tags_"})
_TIME = re.compile(
    r"(\d{4})(?:[-:](\d\d?)(?:[-:](\d\d?)(?:[T ](\d\d):(\d\d)(?::(\d\d)(\.\d{1,9})?)?)?)?)?(?!\d)",
    re.ASCII,
)


class Xmp(NamedTuple):
    keywords: tuple[str, ...] = ()
    taken_at: str | None = None
    make: str = ""
    model: str = ""


def read_xmp(packet: bytes) -> Xmp:
    """What a packet says. This never raises: broken XML counts as far as it is sound.

    Only the first `MOST_XMP_BYTES` are read. A packet with a document type, which XMP forbids and
    which alone can define entities, says nothing.
    """
    values = _Properties(packet[:MOST_XMP_BYTES].lstrip()).values
    paths = [
        path.split(separator)
        for name, separator in _PATH_SEPARATORS.items()
        for path in values[name]
    ]
    private = {part for path in paths if path[0] in _PRIVATE_BRANCHES for part in path}
    flat = [word for word in values[_SUBJECT] if word not in private]
    leaves = [path[-1] for path in paths if path[0] not in _PRIVATE_BRANCHES]
    guesses = {word.casefold() for word in distinct_keywords(values[_GUESSES])}
    times = (iso_time(text) for name in _TIMES for text in values[name])
    return Xmp(
        tuple(word for word in distinct_keywords(flat + leaves) if word.casefold() not in guesses),
        next(filter(None, times), None),
        "".join(values[_MAKE][:1]),
        "".join(values[_MODEL][:1]),
    )


def distinct_keywords(words: Iterable[str]) -> tuple[str, ...]:
    """Each keyword once, whatever its case, in its first spelling and on one line."""
    found: dict[str, str] = {}
    for word in words:
        word = " ".join(word.split())
        if 0 < len(word) <= LONGEST_KEYWORD and len(found) < MOST_KEYWORDS:
            found.setdefault(word.casefold(), word)
    return tuple(found.values())


def iso_time(text: str) -> str | None:
    """A time of EXIF or XMP as `2021-06-05T14:30:00`, by the camera's clock, with any fraction."""
    if not (match := _TIME.match(text)):
        return None
    year, month, day, hour, minute, second, fraction = match.groups("")
    clock = int(hour or 0), int(minute or 0), int(second or 0)
    try:
        time = datetime(int(year), int(month or 1), int(day or 1), *clock)
    except ValueError:  # A camera whose clock was never set writes zeros.
        return None
    return time.isoformat() + fraction


class _Properties:
    """The texts of the wanted properties, written as attributes, elements or lists."""

    def __init__(self, packet: bytes) -> None:
        self.values: dict[str, list[str]] = defaultdict(list)
        self._path: list[str] = []  # from rdf:RDF down: a description, a property, its list
        self._text: list[str] = []
        parser = expat.ParserCreate(namespace_separator="")
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = self._refuse
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text.append
        with suppress(expat.ExpatError, ValueError, LookupError):  # The last two: an odd encoding.
            parser.Parse(packet, True)

    def _refuse(self, *_: object) -> None:
        raise ValueError("XMP has no document type")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._text.clear()
        if self._path or name == _ROOT:
            self._path.append(name)
        # Deeper descriptions tell of other documents, such as those placed in this one.
        if len(self._path) == 2:
            for wanted in _WANTED.intersection(attributes):
                self.values[wanted].append(attributes[wanted].strip())

    def _end(self, name: str) -> None:
        path = self._path
        is_value = len(path) > 2 and path[2] in _WANTED and (len(path) == 3 or name == _ITEM)
        if is_value and (text := "".join(self._text).strip()):
            self.values[path[2]].append(text)
        self._text.clear()
        del path[-1:]
