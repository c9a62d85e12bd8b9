"""Which XMP sidecars belong to a picture, and adding keywords to one while keeping all else."""

import os
import re
import secrets
import shutil
import stat
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from imgsom.errors import LabelError
from imgsom.identity import is_placeholder
from imgsom.images.formats import RAW_EXTENSIONS, READABLE_EXTENSIONS
from imgsom.images.xmp import IMGSOM_NAMESPACE, MOST_XMP_BYTES

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_NAMESPACES = {
    "rdf": _RDF,
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "imgsom": IMGSOM_NAMESPACE,
}
_SUBJECT, _GUESSES = "dc:subject", "imgsom:Guesses"
# Where a sidecar has one of these, its program reads that and not dc:subject.
_HIERARCHIES = {"lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}
_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="imgsom">
 <rdf:RDF xmlns:rdf="{_RDF}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()
_NOT_XML = re.compile("[\0-\x1f\ufffe\uffff]")


class SidecarError(LabelError):
    """A sidecar is left alone. The message is the reason."""


class Folder:
    """The sidecars in one folder. digiKam and darktable write IMG.jpg.xmp, and Adobe IMG.xmp."""

    def __init__(self, path: Path, file_names: Iterable[str]) -> None:
        self.path = path
        self.pictures: list[str] = []
        self._sidecars: dict[str, str] = {}
        self._endings: dict[str, set[str]] = defaultdict(set)
        for name in file_names:
            stem, ending = os.path.splitext(name)
            if ending.lower() == ".xmp":
                self._sidecars[stem] = name
            else:
                self._endings[stem].add(ending.lower())
            if ending.lower() in READABLE_EXTENSIONS:
                self.pictures.append(name)

    def to_read(self, picture: str) -> list[Path]:
        """IMG.xmp is a RAW file's alone, where there is one."""
        stem, ending = os.path.splitext(picture)
        shares = _is_raw(ending) or not any(map(_is_raw, self._endings[stem]))
        stems = [picture, stem] if shares else [picture]
        return [self.path / self._sidecars[key] for key in stems if key in self._sidecars]

    def to_write(self, picture: str) -> list[Path]:
        """Those that are there, or else a new one. IMG.jpg never speaks for IMG.png."""
        stem, ending = os.path.splitext(picture)
        owns_stem = _is_raw(ending) or len(self._endings[stem]) == 1
        found = [path for path in self.to_read(picture) if owns_stem or path.stem == picture]
        return found or [self.path / f"{stem if _is_raw(ending) else picture}.xmp"]


class Revision(NamedTuple):
    packet: bytes
    added: list[str]
    removed: list[str]
    """Guesses of ours that no longer hold."""


def revised(
    old: bytes | None, facts: Sequence[str], guesses: Sequence[str], only_earlier: bool = False
) -> Revision | None:
    """A packet with these keywords, or None if `old` needs no change.

    Guesses are listed a second time, so that they can be told from facts and taken back.
    With `only_earlier`, none is added.
    """
    from lxml import etree

    root = _parse(_EMPTY if old is None else old)
    if any(map(_NOT_XML.search, [*facts, *guesses])):
        raise SidecarError("a name has a control code, which XMP cannot hold")
    before = etree.tostring(root)
    earlier = _words(root, _GUESSES)
    present = _words(root, _SUBJECT)
    certain = present.keys() - earlier.keys() | {word.casefold() for word in facts}
    guessed = {word.casefold(): word for word in guesses if word.casefold() not in certain}
    if only_earlier:
        guessed = {key: word for key, word in guessed.items() if key in earlier}
    wanted = {word.casefold(): word for word in facts} | guessed
    stale = earlier.keys() - wanted.keys()
    added = [word for key, word in wanted.items() if key not in present]

    _update(root, _SUBJECT, added, stale)
    for name, separator in _HIERARCHIES.items():
        if paths := _words(root, name):
            parts = {part for path in paths for part in path.split(separator)}
            new = [word for word in added if separator not in word and word.casefold() not in parts]
            _update(root, name, new, stale)
    unlisted = [word for key, word in guessed.items() if key not in earlier]
    _update(root, _GUESSES, unlisted, earlier.keys() - guessed.keys())
    if etree.tostring(root) == before:
        return None
    if old is None:
        etree.indent(root, " ", level=1)
    declared = bool(old and old.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<?xml"))
    packet = etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=declared)
    return Revision(packet + b"\n", added, [earlier[key] for key in sorted(stale)])


def read_sidecar(path: Path) -> bytes | None:
    """Its bytes, or None if there is no such file."""
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            raise SidecarError("it is a link, or not a plain file")
        if status.st_size > MOST_XMP_BYTES:
            raise SidecarError(f"it is larger than {MOST_XMP_BYTES // 1_000_000} MB")
        if is_placeholder(status):
            raise SidecarError("it is only in the cloud")
        if not status.st_mode & stat.S_IWUSR:
            raise SidecarError("it is read-only")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SidecarError(f"it cannot be read: {error.strerror}") from error


def write_sidecar(path: Path, packet: bytes) -> None:
    """Replace it whole or not at all. It keeps its permissions."""
    temporary = path.with_name(f".imgsom-{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(packet)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # a new one has nothing to keep, and a network share may refuse
            shutil.copymode(path, temporary)
        temporary.replace(path)
    except OSError as error:
        raise SidecarError(f"it cannot be written: {error.strerror}") from error
    finally:
        if os.path.lexists(temporary):
            temporary.unlink()


def _is_raw(ending: str) -> bool:
    return ending.lower() in RAW_EXTENSIONS


def _parse(packet: bytes) -> "Element":
    """The rdf:RDF element."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, strip_cdata=False)
    try:
        tree = etree.fromstring(packet, parser).getroottree()
    except etree.XMLSyntaxError as error:
        raise SidecarError(f"it is not sound XML: {error.msg}") from error
    if tree.docinfo.doctype:
        raise SidecarError("it has a document type, which can declare entities")
    roots = list(tree.iter(f"{{{_RDF}}}RDF"))
    if len(roots) != 1:
        raise SidecarError("it is not one XMP packet")
    return roots[0]


def _lists(root: "Element", name: str) -> list["Element"]:
    """The arrays that a property has: one or none, unless it is written twice."""
    found = root.xpath(f"*/{name}/*[self::rdf:Bag or self::rdf:Seq]", namespaces=_NAMESPACES)
    plain = f"*/@{name} | */{name}[not(rdf:Bag or rdf:Seq)][* or normalize-space()]"
    if root.xpath(plain, namespaces=_NAMESPACES):
        raise SidecarError(f"its {name} is not a list")
    return found


def _text(item: "Element") -> str:
    return " ".join(item.xpath("string()").split())


def _words(root: "Element", name: str) -> dict[str, str]:
    items = (item for array in _lists(root, name) for item in array.iterfind(f"{{{_RDF}}}li"))
    return {word.casefold(): word for word in map(_text, items)}


def _update(root: "Element", name: str, add: Sequence[str], remove: set[str]) -> None:
    from lxml.etree import SubElement

    arrays = _lists(root, name)
    for array in arrays:
        for item in array.findall(f"{{{_RDF}}}li"):
            if _text(item).casefold() in remove:
                array.remove(item)
    if add:
        array = arrays[0] if arrays else SubElement(_property(root, name), f"{{{_RDF}}}Bag")
        for word in add:
            item = SubElement(array, f"{{{_RDF}}}li")
            item.text, item.tail = word, "\n"


def _property(root: "Element", name: str) -> "Element":
    """A property's element, which is added if it is not there."""
    from lxml.etree import SubElement

    if found := root.xpath(f"*/{name}", namespaces=_NAMESPACES):
        return found[0]
    description = root.find(f"{{{_RDF}}}Description")
    if description is None:
        description = SubElement(root, f"{{{_RDF}}}Description", {f"{{{_RDF}}}about": ""})
    prefix, local = name.split(":")
    namespace = _NAMESPACES[prefix]
    return SubElement(description, f"{{{namespace}}}{local}", nsmap={prefix: namespace})
