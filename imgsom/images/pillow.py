"""The formats that Pillow's plugins read, but for JPEG: PNG, GIF, BMP, WebP, AVIF and HEIC.

Each plugin's class is called by itself. `Image.open` would load other plugins, and refuse
pictures that lie within our limits.
"""

import importlib
import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from PIL import Image

from imgsom.images.color import SRGB, Colors, ColorSpace, from_code_points, from_measurements
from imgsom.images.formats import boxes
from imgsom.images.limits import FILE_MEMORY, PIXEL_MEMORY, check_size, one_thread_a_picture
from imgsom.images.metadata import Tags, loose_xmp
from imgsom.images.picture import Stored, shrink, shrink_rows
from imgsom.images.xmp import MOST_XMP_BYTES

_BYTES_A_PIXEL = {"1": 1, "L": 1, "P": 1, "I;16": 2, "I;16B": 2}
# These decoders keep copies of the pixels beside Pillow's own.
_EXTRA_BYTES_A_PIXEL = {"WEBP": 12, "AVIF": 7, "TIFF": 4}
_HEIF_BYTES_A_PIXEL = 6  # as YCbCr and as RGB
_GIF_HEAD_BYTES = 65536
# At which byte the width starts, and how many bits later the height.
_WEBP_SIZE_FIELDS = {b"VP8 ": (26, 16), b"VP8L": (21, 14), b"VP8X": (24, 24)}

_PNG_COLOR_CHUNKS = frozenset({b"cICP", b"iCCP", b"sRGB", b"gAMA", b"cHRM"})
_PNG_TEXT_CHUNKS = frozenset({b"tEXt", b"zTXt", b"iTXt"})
# Packed, this much text can exceed the megabyte that Pillow allows.
_LONG_PNG_TEXT = 1000
_PNG_TEXTS = {
    b"XML:com.adobe.xmp": "xmp",
    b"Raw profile type xmp": "xmp",
    b"Raw profile type exif": "exif",
    b"Raw profile type APP1": "exif",
    b"Raw profile type iptc": "iptc",
}


class Loaded:
    """An image of the caller's, which is loaded but otherwise left as it is."""

    def __init__(self, image: Image.Image) -> None:
        self.image: Any = image
        self.tags = Tags(self._block("exif"), self._block("xmp"))

    def read(self, side: int | None) -> Stored:
        self.image.load()
        check_size(self.image.size)
        # Loading has turned a TIFF upright already.
        orientation = 1 if self.image.format == "TIFF" else self.tags.orientation()
        small = shrink(self.image, side)
        stored = Stored(small, self.image.size, orientation, self.colors())
        try:
            return stored._replace(has_frames=getattr(self.image, "is_animated", False))
        except (OSError, ValueError, IndexError, struct.error):  # A GIF's next frame is broken.
            return stored._replace(has_frames=True)

    def colors(self) -> Colors:
        if profile := self._block("icc_profile"):
            return profile
        if nclx := self.image.info.get("nclx_profile"):
            return from_code_points(nclx["color_primaries"], nclx["transfer_characteristics"])
        return SRGB if "srgb" in self.image.info else None

    def _block(self, name: str) -> bytes:
        """Pillow passes on whatever type a file gives a block of metadata."""
        block = self.image.info.get(name)
        return block if isinstance(block, bytes) else b""


class Plugin(Loaded):
    def __init__(self, file: BinaryIO, name: str) -> None:
        plugin: Any = importlib.import_module(f"PIL.{name.replace('Dib', 'Bmp')}ImagePlugin")
        if not getattr(plugin, "SUPPORTED", True):
            raise ImportError(f"Pillow's {name} decoder cannot be loaded")
        file.seek(0)
        super().__init__(getattr(plugin, f"{name}ImageFile")(file))

    def read(self, side: int | None) -> Stored:
        image = self.image
        check_size(image.size)
        cost = _BYTES_A_PIXEL.get(image.mode, 4) + _EXTRA_BYTES_A_PIXEL.get(image.format, 0)
        with PIXEL_MEMORY.claim(cost * image.width * image.height):
            try:
                return super().read(side)
            finally:
                # Free the pixels before the next thread takes their place. The plugin's own
                # `close` would close the caller's file.
                Image.Image.close(image)


class Gif(Plugin):
    def __init__(self, file: BinaryIO) -> None:
        head = file.read(_GIF_HEAD_BYTES)
        super().__init__(file, "Gif")
        self.tags = Tags(xmp=loose_xmp(head))


class WebP(Plugin):
    def __init__(self, file: BinaryIO) -> None:
        # Opening allocates two canvases, so their size has to be known before.
        head = file.read(30)
        start, bits = _WEBP_SIZE_FIELDS[head[12:16]]
        fields, most = int.from_bytes(head[start:], "little"), 2 ** (14 if bits < 24 else 24)
        with PIXEL_MEMORY.claim(8 * (fields % most) * ((fields >> bits) % most)):
            super().__init__(file, "WebP")


class Avif(Plugin):
    def __init__(self, file: BinaryIO) -> None:
        from PIL import AvifImagePlugin

        if one_thread_a_picture.is_set():
            AvifImagePlugin.DEFAULT_MAX_THREADS = 1
        super().__init__(file, "Avif")
        self._file = file

    def colors(self) -> Colors:
        """Pillow leaves out the `nclx` box. A gain map or a thumbnail has one of its own."""
        stated = (box for box in _primary_properties(self._file) if box.startswith(b"colrnclx"))
        nclx = next(stated, None)
        return super().colors() or (nclx and from_code_points(*struct.unpack_from(">HH", nclx, 8)))


def _primary_properties(file: BinaryIO) -> list[bytes]:
    """The start of each property box that belongs to the primary picture, from its kind on."""
    meta = {}
    for kind, length in boxes(file):
        if kind == b"meta":
            meta = _children(file.read(length)[4:])
    tables = _children(meta.get(b"iprp", b""))
    store, links = io.BytesIO(tables.get(b"ipco", b"")), io.BytesIO(tables.get(b"ipma", b""))
    properties = [kind + store.read(min(length, 8)) for kind, length in boxes(store)]
    version, _, _, flags = links.read(8)[:4].ljust(4, b"\0")
    index_bytes = 1 + (flags & 1)
    while item := links.read(4 if version else 2):
        indices = [links.read(index_bytes) for _ in range(int.from_bytes(links.read(1)))]
        if int.from_bytes(item) == int.from_bytes(meta.get(b"pitm", b"")[4:]):
            # The top bit says whether the property is essential, and the count starts at 1.
            numbers = (int.from_bytes(index) % (1 << 8 * index_bytes - 1) for index in indices)
            return [properties[number - 1] for number in numbers if number]
    return []


def _children(box: bytes) -> dict[bytes, bytes]:
    file = io.BytesIO(box)
    return {kind: file.read(length) for kind, length in boxes(file)}


class Png:
    """Pillow comes to the metadata behind the pixels only by decoding those, so it is read here."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._has_long_text = file, False
        color_chunks: dict[bytes, bytes] = {}
        blocks: dict[str, bytes] = {}
        for kind, length in self._chunks():
            if kind == b"eXIf":
                blocks["exif"] = file.read(min(length, MOST_XMP_BYTES))
            elif kind in _PNG_COLOR_CHUNKS:
                color_chunks[kind] = file.read(min(length, 32))
            elif kind in _PNG_TEXT_CHUNKS:
                self._has_long_text |= length > _LONG_PNG_TEXT
                key, _, text = file.read(min(length, MOST_XMP_BYTES)).partition(b"\0")
                if (name := _PNG_TEXTS.get(key)) and name not in blocks:
                    blocks[name] = _png_text(kind, key, text)
        self.tags, self._space = Tags(**blocks), _png_space(color_chunks)

    def read(self, side: int | None) -> Stored:
        with FILE_MEMORY.claim(2 * self._file.seek(0, io.SEEK_END) if self._has_long_text else 0):
            plugin = Plugin(self._without_text() if self._has_long_text else self._file, "Png")
            plugin.tags = self.tags
            stored = plugin.read(side)
        return stored._replace(colors=self._space or stored.colors)

    def colors(self) -> Colors:
        return self._space

    def _without_text(self) -> BinaryIO:
        self._file.seek(0)
        rest = io.BytesIO()
        rest.write(self._file.read(8))
        for kind, length in self._chunks():
            if kind not in _PNG_TEXT_CHUNKS:
                rest.write(struct.pack(">I4s", length, kind) + self._file.read(length + 4))
        return rest

    def _chunks(self) -> Iterator[tuple[bytes, int]]:
        """Each chunk's kind and length, with the file at its data."""
        at = self._file.seek(8)
        while len(head := self._file.read(8)) == 8 and head[4:].isalpha() and head[4:] != b"IEND":
            length, kind = struct.unpack(">I4s", head)
            yield kind, length
            at = self._file.seek(at + length + 12)


def _png_space(chunks: dict[bytes, bytes]) -> ColorSpace | None:
    """Code points overrule a profile, and either overrules a gamma and primaries."""
    if len(points := chunks.get(b"cICP", b"")) == 4:
        return from_code_points(*points[:2])
    if not chunks or chunks.keys() & {b"iCCP", b"sRGB"}:
        return None
    gamma = int.from_bytes(chunks.get(b"gAMA", b"")) / 100_000
    xy = [n / 100_000 for n in struct.unpack(">8I", chunks.get(b"cHRM", b"").ljust(32, b"\0"))]
    return from_measurements(gamma and 1 / gamma, xy[2:], xy[:2])


def _png_text(kind: bytes, key: bytes, text: bytes) -> bytes:
    is_packed = kind == b"zTXt" or (kind == b"iTXt" and text.startswith(b"\1"))
    if kind != b"tEXt":
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
    with suppress(ValueError, zlib.error):
        text = zlib.decompressobj().decompress(text, MOST_XMP_BYTES) if is_packed else text
        # ImageMagick's form: three lines of heading, then hexadecimal.
        return bytes.fromhex(text.split(b"\n", 3)[-1].decode()) if key.startswith(b"Raw") else text
    return b""


class Heif(Loaded):
    """The primary picture, from the container's own preview where that is large enough."""

    def __init__(self, file: BinaryIO) -> None:
        import pillow_heif

        if one_thread_a_picture.is_set():
            pillow_heif.options.DECODE_THREADS = 1
        self._file = file
        super().__init__(pillow_heif.HeifImageFile(file))

    def read(self, side: int | None) -> Stored:
        size = self.image.size
        check_size(size)
        if side and self.image.draft(None, (side, side)):
            small = shrink(self.image, side)
        else:
            with PIXEL_MEMORY.claim(_HEIF_BYTES_A_PIXEL * size[0] * size[1]):
                small = self._decode_primary(side)
        # libheif has turned the picture upright already.
        return Stored(small, size, colors=self.colors(), has_frames=self.image.is_animated)

    def _decode_primary(self, side: int | None) -> Image.Image:
        """Shrink straight from libheif's buffer: a copy in Pillow would double the memory."""
        import pillow_heif

        self._file.seek(0)
        heif = pillow_heif.open_heif(self._file, remove_stride=False)
        data, stride = memoryview(heif.data), heif.stride

        def rows(top: int, bottom: int) -> Image.Image:
            size, part = (heif.size[0], bottom - top), data[top * stride : bottom * stride]
            return shrink(Image.frombytes(heif.mode, size, part, "raw", heif.mode, stride), None)

        return shrink_rows(rows, heif.size, side)
