"""Telling a file's format by its content."""

import re
from typing import BinaryIO

from PIL.ExifTags import Base

from imgsom.images.metadata import Directory

_HEAD_BYTES = 64
_SIGNATURE = re.compile(
    rb"""
      (?P<JPEG> \xff\xd8\xff )
    | (?P<PNG>  \x89PNG )
    | (?P<WEBP> RIFF....WEBP )
    | (?P<GIF>  GIF8[79]a )
    | (?P<RAW>  II\*\0....(?:CR|IIII) | ....ftypcrx | II....HEAPCCDR | FUJIFILM
              | IIR[OS] | MMOR | IIU\0 | \0MRM )
    | (?P<TIFF> II[*+]\0 | MM\0[*+] )
    | (?P<AVIF> ....ftyp(?:m[is]f1(?:....)*?)?avi[fs] )
    | (?P<HEIC> ....ftyp(?:he[iv][cxms]|m[is]f1) )
    | (?P<BMP>  BM.{12}[\x0c-\x7c]\0\0\0 )
    | (?P<DIB>  [\x28\x6c\x7c]\0\0\0.{8}\x01\0 )
    """,
    re.DOTALL | re.VERBOSE,
)
_SENSOR_DATA = frozenset({32803, 34892})  # A color filter array, and linear RAW.


def identify(file: BinaryIO) -> str | None:
    """The format's name. Many RAW formats count as "TIFF" here: see `holds_sensor_data`."""
    file.seek(0)
    match = _SIGNATURE.match(file.read(_HEAD_BYTES))
    return match.lastgroup if match else None


def holds_sensor_data(tiff: BinaryIO) -> bool:
    """Whether a TIFF file is a camera's RAW, whose first picture is at best a preview."""
    tags = Directory(tiff)
    is_preview = tags.number(Base.NewSubfileType) == 1
    return (
        Base.DNGVersion in tags.entries
        or tags.number(Base.PhotometricInterpretation) in _SENSOR_DATA
        or (Base.Make in tags.entries and is_preview)
    )
