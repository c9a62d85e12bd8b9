"""A decoded picture, and the last steps of making one: upright, sRGB and opaque."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageStat

from imgsom.images.metadata import Metadata
from imgsom.images.srgb import to_srgb

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = frozenset({5, 6, 7, 8})
_WITHOUT_ALPHA = {"RGBA": "RGB", "LA": "L"}

_WHITE, _CHARCOAL = (255, 255, 255), (64, 64, 64)
# Art that is on average less than this many levels darker than white would vanish on white.
_LEAST_INK = 20


@dataclass(frozen=True, slots=True)
class Picture:
    """What a file shows. `width` and `height` are its full size; `image` may be smaller."""

    image: Image.Image
    """Mode RGB, upright, in sRGB, with any transparency composited."""
    alpha: Image.Image | None
    """Mode L, of the size of `image`; None for an opaque picture."""
    width: int
    height: int
    format: str
    damaged: bool = False
    """The file ends early, and `image` is the part that could be read."""
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def taken_at(self) -> str | None:
        return self.metadata.taken_at

    @property
    def has_metadata(self) -> bool:
        return self.metadata.present

    def square(self, side: int) -> np.ndarray:
        """The picture squashed to (side, side, 3) uint8, C-contiguous and writable."""
        from imgsom.images.resample import resampled  # loads numba, which thumbnails do not need

        return resampled(self.image, (side, side))


def finish(
    image: Image.Image,
    full_size: tuple[int, int],
    format: str,
    metadata: Metadata,
    orientation: int,
    profile: bytes | None = None,
    *,
    damaged: bool = False,
) -> Picture:
    """Make a picture of an L, LA, RGB, RGBA or CMYK image, which the caller gives up."""
    if orientation in _TO_UPRIGHT:
        image = image.transpose(_TO_UPRIGHT[orientation])
    width, height = full_size[::-1] if orientation in _SIDEWAYS else full_size
    image, alpha = _split_alpha(image)
    image = to_srgb(image, profile)
    if alpha:
        image = _composite(image, alpha)
    # A stale orientation or profile would be applied again by whoever saves or decodes the image.
    image.info = {}
    return Picture(image, alpha, width, height, format, damaged, metadata)


def _split_alpha(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    if image.mode not in _WITHOUT_ALPHA:
        return image, None
    alpha = image.getchannel("A")
    is_opaque = alpha.getextrema() == (255, 255)
    return image.convert(_WITHOUT_ALPHA[image.mode]), None if is_opaque else alpha


def _composite(image: Image.Image, alpha: Image.Image) -> Image.Image:
    on_white = Image.composite(image, Image.new("RGB", image.size, _WHITE), alpha)
    ink = 255 - min(ImageStat.Stat(on_white).mean)
    coverage = ImageStat.Stat(alpha).mean[0] / 255
    if ink >= _LEAST_INK * coverage:
        return on_white
    return Image.composite(image, Image.new("RGB", image.size, _CHARCOAL), alpha)
