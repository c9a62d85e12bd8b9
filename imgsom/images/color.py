"""From a picture's own color space to sRGB, whether an ICC profile states it or code points."""

import io
import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

Transfer = Literal["sRGB", "PQ", "HLG"] | float
"""A named curve, or the gamma that turns stored values into light."""

D65, DCI_WHITE = (0.3127, 0.329), (0.314, 0.351)
_SRGB = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
# The code points of ITU-T H.273. Those of ordinary video are left out, and so count as sRGB:
# phones and encoders put them on sRGB pictures, and viewers show those unchanged.
_PRIMARIES = {9: (0.708, 0.292, 0.17, 0.797, 0.131, 0.046), 11: _P3, 12: _P3}
_TRANSFERS: dict[int, Transfer] = {4: 2.2, 5: 2.8, 8: 1.0, 16: "PQ", 17: 2.6, 18: "HLG"}
_HDR_TRANSFERS = frozenset({"PQ", "HLG"})
_CODE_POINTS_IN_PROFILE = re.compile(rb"cicp\0\0\0\0(.)(.)", re.DOTALL)

_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
# In nits: paper white in HDR (ITU-R BT.2408), and the brightest that each curve can state.
_WHITE_NITS, _PQ_NITS, _HLG_NITS = 203, 10_000, 1000
_HLG_GAMMA = 1.2
_BT2020_LUMINANCE = np.array([0.2627, 0.678, 0.0593], np.float32)
# Light below this share of white is shown as it is. What lies above makes room for highlights.
_KNEE = 0.6
# A few glints, or noise, are not worth dimming a picture for.
_CLIPPED_SHARE = 0.005
_LINEAR_STEPS = 16383
_CHUNK_PIXELS = 250_000

_PROBE_LEVELS = np.array([0, 16, 48, 96, 160, 224, 255], np.uint8)
# The many published sRGB profiles differ from each other by rounding, up to this many levels.
_ROUNDING = 3


class ColorSpace(NamedTuple):
    """By default, sRGB."""

    transfer: Transfer = "sRGB"
    primaries: tuple[float, ...] = _SRGB
    """The x and y of red, green and blue."""
    white: tuple[float, ...] = D65


Colors = ColorSpace | bytes | None
"""What a file says of its colors: a space, an ICC profile or nothing."""

SRGB, LINEAR_SRGB = ColorSpace(), ColorSpace(1.0)
ADOBE_RGB = ColorSpace(563 / 256, (0.64, 0.33, 0.21, 0.71, 0.15, 0.06))


def from_code_points(primaries: int, transfer: int) -> ColorSpace:
    """The space that an `nclx` box, a `cICP` chunk or a JPEG XL header names."""
    white = DCI_WHITE if primaries == 11 else D65
    return ColorSpace(_TRANSFERS.get(transfer, "sRGB"), _PRIMARIES.get(primaries, _SRGB), white)


def from_measurements(gamma: float, primaries: list[float], white: list[float]) -> ColorSpace:
    """The space that numbers describe. Those near sRGB's mean sRGB, as does nonsense."""
    space = ColorSpace(gamma) if 0.3 < gamma < 4 and abs(gamma - 2.2) > 0.05 else SRGB
    if all(primaries[1::2] + white) and not np.allclose(primaries + white, _SRGB + D65, atol=0.005):
        with suppress(np.linalg.LinAlgError):
            _matrix(measured := ColorSpace(space.transfer, tuple(primaries), tuple(white)))
            return measured
    return space


def named_space(colors: Colors) -> ColorSpace | None:
    """The space to convert from, unless there is none or an ICC profile does the job."""
    return _hdr_space(colors) if isinstance(colors, bytes) else colors


def to_srgb(image: Image.Image, colors: Colors) -> Image.Image:
    """Convert an L, RGB or CMYK image to RGB. An unreadable or unfitting profile is ignored."""
    if (space := named_space(colors)) and space != SRGB:
        return _convert(image.convert("RGB"), space)
    if isinstance(colors, bytes) and (transform := _transform(colors, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=32)
def _hdr_space(profile: bytes) -> ColorSpace | None:
    """An HDR profile names its space. Its tables are a makeshift, which differs by maker."""
    table = profile[132 : 132 + 12 * int.from_bytes(profile[128:132])]
    if b"cicp" in table and (match := _CODE_POINTS_IN_PROFILE.search(profile, 132 + len(table))):
        space = from_code_points(ord(match[1]), ord(match[2]))
        return space if space.transfer in _HDR_TRANSFERS else None
    return None


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
    return None if _changes_nothing(transform, mode) else transform


def _changes_nothing(transform: "ImageCmsTransform", mode: str) -> bool:
    """Tell an sRGB profile by what it does: names such as "sRGB linear" mislead."""
    colors = np.stack(np.meshgrid(*[_PROBE_LEVELS] * 3), axis=-1).reshape(1, -1, 3)
    probe = Image.fromarray(colors).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"), int)
    return bool(np.abs(change).max() <= _ROUNDING)


def _convert(image: Image.Image, space: ColorSpace) -> Image.Image:
    pixels = np.array(image)
    rows, count = pixels.reshape(-1, 3), 1 + image.width * image.height // _CHUNK_PIXELS
    peak = 1.0
    if space.transfer in _HDR_TRANSFERS:
        peak = float(np.quantile(_light(rows[::count], space).max(axis=1), 1 - _CLIPPED_SHARE))
    for chunk in np.array_split(rows, count):
        light = _light(chunk, space)
        if peak > 1:
            light *= _highlight_gain(light.max(axis=1, keepdims=True), peak)
        chunk[:] = _srgb_levels().take((light.clip(0, 1) * _LINEAR_STEPS + 0.5).astype(np.intp))
    return Image.fromarray(pixels)


def _light(pixels: np.ndarray, space: ColorSpace) -> np.ndarray:
    """(n, 3) stored bytes as linear sRGB, where white is 1."""
    light = _curve(space.transfer).take(pixels)
    if space.transfer == "HLG":  # from the scene's light to a display's
        luminance = light @ _BT2020_LUMINANCE
        light *= luminance[:, None] ** (_HLG_GAMMA - 1) * (_HLG_NITS / _WHITE_NITS)
    return light @ _matrix(space)


def _highlight_gain(brightest: np.ndarray, peak: float) -> np.ndarray:
    """Reinhard's curve above the knee. It takes the peak to white, and keeps hues."""
    brightest = np.maximum(brightest, _KNEE)
    above, top = (brightest - _KNEE) / (1 - _KNEE), (peak - _KNEE) / (1 - _KNEE)
    return (_KNEE + (1 - _KNEE) * above * (1 + above / top**2) / (1 + above)) / brightest


@lru_cache(maxsize=32)
def _curve(transfer: Transfer) -> np.ndarray:
    """The light of each of the 256 stored levels. PQ and HLG are those of ITU-R BT.2100."""
    level = np.arange(256) / 255
    if transfer == "sRGB":
        light = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    elif transfer == "PQ":
        root = level ** (1 / 78.84375)
        share = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        light = share ** (1 / 0.1593017578125) * (_PQ_NITS / _WHITE_NITS)
    elif transfer == "HLG":
        upper = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(level <= 0.5, level**2 / 3, upper)
    else:
        light = level**transfer
    return light.astype(np.float32)


@cache
def _srgb_levels() -> np.ndarray:
    """The nearest sRGB level for each step of light."""
    steps = np.arange(_LINEAR_STEPS + 1) / _LINEAR_STEPS
    return np.rint(np.interp(steps, _curve("sRGB"), np.arange(256))).astype(np.uint8)


@lru_cache(maxsize=32)
def _matrix(space: ColorSpace) -> np.ndarray:
    """Rows of the space's light, times this, are rows of linear sRGB."""
    return np.linalg.solve(_to_cones(SRGB), _to_cones(space)).T.astype(np.float32)


def _to_cones(space: ColorSpace) -> np.ndarray:
    """From light to Bradford's cone responses, adapted so that the space's white gives ones."""
    x, y = np.reshape(space.primaries + space.white, (4, 2)).T
    cones = _BRADFORD @ np.array([x, y, 1 - x - y])
    primaries = cones[:, :3] / cones[:, 3:]
    return primaries * np.linalg.solve(primaries, np.ones(3))
