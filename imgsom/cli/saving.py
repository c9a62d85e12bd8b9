"""Writing the files that `-o` names. A file is replaced only if imgsom wrote it."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from imgsom.cli.output import note
from imgsom.errors import ImgsomError, UsageError
from imgsom.identity import hash_bytes, reason_for

if TYPE_CHECKING:
    from PIL import Image

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")

# A binary file is known by a mark near its start: in a picture, a swatch file or a NumPy archive.
_PICTURE_MARK = "Drawn by imgsom"
_BINARY_MARKS = (_PICTURE_MARK.encode(), "(imgsom)".encode("utf-16-be"), b"made_by_imgsom")
_MARK_WITHIN = 4096

# People add to a text, and paste it into their own. So its mark is followed by the text's hash.
_TEXT_MARK = b"Made by imgsom"
_SEAL = re.compile(_TEXT_MARK + rb" ([0-9a-f]{32})")
_COMMENTS = {".css": b"/* %s */\n", ".gpl": b"# %s\n", ".html": b"<!-- %s -->\n"}


def check_output(path: Path, suffixes: Sequence[str] = PICTURE_SUFFIXES) -> None:
    """Call this before the work, so that a name that will not do is refused at once."""
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"Cannot write {path}. Give a name that ends in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise ImgsomError(f"Cannot write {path}: its folder does not exist.")
    if path.exists() and not _is_replaceable(path):
        made = "draw it" if path.suffix.lower() in PICTURE_SUFFIXES else "write it as it is now"
        raise ImgsomError(f"{path} exists, and imgsom did not {made}. Choose another name.")


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete."""
    check_output(path, [path.suffix.lower()])
    target = path.resolve()
    draft = target.with_name(f".imgsom-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    except OSError as error:
        raise ImgsomError(f"Cannot write {path}: {reason_for(error)}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
    note(f"Wrote {path}")


def save_picture(image: "Image.Image", path: Path) -> None:
    from PIL.PngImagePlugin import PngInfo

    check_output(path)
    with writing(path) as file:
        if path.suffix.lower() == ".png":
            info = PngInfo()
            info.add_text("Comment", _PICTURE_MARK)
            image.save(file, "PNG", pnginfo=info)
        else:
            image.convert("RGB").save(file, "JPEG", quality=90, comment=_PICTURE_MARK)


def save_text(text: str, path: Path) -> None:
    data = text.encode()
    if _TEXT_MARK not in data:
        data += _COMMENTS[path.suffix.lower()] % _TEXT_MARK
    with writing(path) as file:
        file.write(data.replace(_TEXT_MARK, b"%s %s" % (_TEXT_MARK, hash_bytes(data).encode()), 1))


def _is_replaceable(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK | os.W_OK)):
        return False
    with path.open("rb") as file:
        data = file.read(_MARK_WITHIN)
        if not data:
            return True
        if path.suffix.lower() not in _COMMENTS:
            return any(mark in data for mark in _BINARY_MARKS)
        data += file.read()
    seal = _SEAL.search(data)
    return seal is not None and hash_bytes(_SEAL.sub(_TEXT_MARK, data, 1)) == seal[1].decode()
