"""One file of a picture, with what it takes to make it again from another: its size and coding."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, JpegImagePlugin

from imgsom.duplicates.deciding.inventory import Inventory, take_inventory
from imgsom.images.decode import Picture, decode
from imgsom.images.jpeg_header import JpegFile
from imgsom.system import cached_property

UNQUANTIZED = np.zeros((3, 64), np.float32)
FILTERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR)

_FEW_COLORS = 256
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

    def __init__(self, path: Path, inventory: Inventory | None = None) -> None:
        self.path, self.inventory = path, inventory or take_inventory(path)
        self.coding = self.inventory.coding
        self._resized: list[Image.Image] = []

    @cached_property
    def picture(self) -> Picture:
        return decode(self.path)

    @property
    def image(self) -> Image.Image:
        return self.picture.image

    @cached_property
    def hides_colors(self) -> bool:
        """Whether it is a cut-out that still has its background, under transparent pixels."""
        if self.coding != "lossless" or self.inventory.uncompared or not self.picture.alpha:
            return False
        with Image.open(self.path) as image:
            hidden = image.convert("RGBA")
        hidden.paste(0, mask=hidden.getchannel("A").point([0] + [255] * 255))
        return hidden.getcolors(_FEW_COLORS) is None

    def resized(self, size: tuple[int, int]) -> list[Image.Image]:
        """By each of the usual filters. Copies often share a size, so the last is remembered."""
        if not self._resized or self._resized[0].size != size:
            methods = *FILTERS, Image.Resampling.NEAREST
            self._resized = [self.image.resize(size, method, reducing_gap=4) for method in methods]
        return self._resized

    def as_stored(self, image: Image.Image) -> Image.Image:
        """An upright picture, turned the way that this file's blocks of pixels lie."""
        turn = _TO_STORED.get(self.inventory.orientation) if self.coding == "jpeg" else None
        return image if turn is None else image.transpose(turn)

    def encode(self, image: Image.Image) -> Image.Image:
        """What this file's coding makes of a picture. Not for codecs that we do not imitate."""
        if self.coding != "jpeg":
            return image
        steps, subsampling = self._jpeg_settings
        return through_jpeg(image, qtables=steps.astype(int).tolist(), subsampling=subsampling)

    @property
    def steps(self) -> np.ndarray:
        return self._jpeg_settings[0] if self.coding == "jpeg" else UNQUANTIZED

    @cached_property
    def _jpeg_settings(self) -> tuple[np.ndarray, int]:
        with JpegFile(self.path) as header:
            return header.steps(), max(0, JpegImagePlugin.get_sampling(header))


def through_jpeg(image: Image.Image, **settings: Any) -> JpegFile:
    """The picture after saving it as a JPEG."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", **settings)
    buffer.seek(0)
    saved = JpegFile(buffer)
    saved.load()
    return saved
