"""One file of a picture, with what it takes to make it again from another: its size and coding."""

import io
from pathlib import Path
from typing import Any

from PIL import Image, JpegImagePlugin

from imgsom.duplicates.deciding.inventory import take_inventory
from imgsom.images.decode import Picture, decode

USUAL_QUALITY = 75
BLUE_BY_CHROMA = 1.772
FILTERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR)

_TO_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


class Version:
    """Reads the file's parts at once, and its pixels when they are first needed."""

    def __init__(self, path: Path, is_raw: bool = False) -> None:
        self.path, self.bytes = path, path.stat().st_size
        self.inventory = take_inventory(path, is_raw)
        self.coding = self.inventory.coding
        # Not `cached_property`: in Python 3.11 its one lock would let one thread decode at a time.
        self._picture: Picture | None = None
        self._resized: list[Image.Image] = []
        self._settings: dict[str, Any] = {}

    @property
    def picture(self) -> Picture:
        self._picture = self._picture or decode(self.path)
        return self._picture

    @property
    def image(self) -> Image.Image:
        return self.picture.image

    def resized(self, size: tuple[int, int]) -> list[Image.Image]:
        """By each of the usual filters. Copies often share a size, so the last is remembered."""
        if not self._resized or self._resized[0].size != size:
            self._resized = [self.image.resize(size, method, reducing_gap=4) for method in FILTERS]
        return self._resized

    def as_stored(self, image: Image.Image) -> Image.Image:
        """An upright picture, turned the way that this file's blocks of pixels lie."""
        turn = _TO_STORED.get(self.inventory.orientation) if self.coding == "jpeg" else None
        return image if turn is None else image.transpose(turn)

    def encode(self, image: Image.Image) -> Image.Image:
        """What this file's coding makes of a picture. Not for codecs that we do not imitate."""
        return through_jpeg(image, **self._jpeg_settings())[0] if self.coding == "jpeg" else image

    @property
    def rounding(self) -> float:
        """The levels by which JPEG may have shifted a plain area: half a step of a block's mean."""
        if self.coding != "jpeg":
            return 0.0
        gray, *color = (table[0] for table in self._jpeg_settings()["qtables"])
        return (gray + BLUE_BY_CHROMA * max(color, default=0)) / 16

    def _jpeg_settings(self) -> dict[str, Any]:
        self._settings = self._settings or _read_jpeg_settings(self.path)
        return self._settings


def _read_jpeg_settings(path: Path) -> dict[str, Any]:
    with JpegImagePlugin.JpegImageFile(path) as header:
        tables = [header.quantization[layer[3]] for layer in header.layer]
        subsampling = max(0, JpegImagePlugin.get_sampling(header))
    tables = tables[:2] if tables[1:2] == tables[2:] else tables
    return {"qtables": tables, "subsampling": subsampling}


def through_jpeg(image: Image.Image, **settings: Any) -> tuple[Image.Image, int]:
    """The picture after saving it as a JPEG, and that JPEG's size in bytes."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", **settings)
    size = buffer.tell()
    buffer.seek(0)
    saved = JpegImagePlugin.JpegImageFile(buffer)
    saved.load()
    return saved, size
