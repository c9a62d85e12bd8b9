"""Writing pictures and pages, without ever replacing one of the user's pictures."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from imgsom.cli.notices import note
from imgsom.errors import ImgsomError, UsageError

if TYPE_CHECKING:
    from PIL import Image

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
_MARK = "Drawn by imgsom"
_MARK_WITHIN = 4096


def check_output(path: Path, suffixes: Sequence[str] = PICTURE_SUFFIXES) -> None:
    """Call this before the work. A picture is only replaced if imgsom drew it."""
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"Cannot write {path}. Give a name that ends in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise ImgsomError(f"Cannot write {path}: its folder does not exist.")
    if path.exists() and not _is_replaceable(path):
        raise ImgsomError(f"{path} exists, and imgsom did not draw it. Choose another name.")


def save_picture(image: "Image.Image", path: Path) -> None:
    from PIL.PngImagePlugin import PngInfo

    check_output(path)
    data = io.BytesIO()
    if path.suffix.lower() == ".png":
        info = PngInfo()
        info.add_text("Comment", _MARK)
        image.save(data, "PNG", pnginfo=info)
    else:
        image.convert("RGB").save(data, "JPEG", quality=90, comment=_MARK)
    _save(data.getvalue(), path)


def save_text(text: str, path: Path) -> None:
    check_output(path, [path.suffix.lower()])
    _save(text.encode(), path)


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_MARK_WITHIN)
    is_text = path.suffix.lower() not in PICTURE_SUFFIXES and b"\0" not in start
    return not start or is_text or _MARK.encode() in start


def _save(data: bytes, path: Path) -> None:
    path.write_bytes(data)
    note(f"Wrote {path}")
