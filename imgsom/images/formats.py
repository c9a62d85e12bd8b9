"""Which files are pictures. The extension says whether one is opened, the content how."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO


def _extensions(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_EXTENSIONS = _extensions(
    "3fr arw cr2 cr3 crw dcr dng erf fff iiq k25 kdc mef mos mrw nef nrw orf pef raf rw2 rwl "
    "sr2 srf srw"
)

READABLE_EXTENSIONS = RAW_EXTENSIONS | _extensions(
    "jpg jpeg jpe jfif mpo png apng webp avif heic heif hif jxl tif tiff psd psb gif bmp dib"
)

# Pictures that are counted in the report but never opened.
UNREAD_EXTENSIONS = _extensions(
    "cur dds emf eps exr gpr hdr icns ico j2k jp2 jpf jpx jxr kra ora pbm pcx pgm pict pnm ppm "
    "qoi svg svgz tga wmf x3f xcf"
)

SIGNATURE_BYTES = 64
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
    | (?P<JXL>  \xff\x0a | \0\0\0\x0cJXL\x20 )
    | (?P<PSD>  8BPS )
    | (?P<BMP>  BM.{12}[\x0c-\x7c]\0\0\0 )
    | (?P<DIB>  [\x28\x6c\x7c]\0\0\0.{8}\x01\0 )
    """,
    re.DOTALL | re.VERBOSE,
)


def identify(head: bytes) -> str | None:
    """The format of a file that starts so. Many RAW formats count as "TIFF" here."""
    match = _SIGNATURE.match(head)
    return match.lastgroup if match else None


def boxes(file: BinaryIO, start: int = 0, length: int | None = None) -> Iterator[tuple[bytes, int]]:
    """The kind and length of each box in a HEIF or JPEG XL file, with the file at its content."""
    end = file.seek(0, io.SEEK_END)
    end = end if length is None else min(end, start + length)
    while start + 8 <= end:
        file.seek(start)
        size, kind = int.from_bytes(file.read(4)), file.read(4)
        size = int.from_bytes(file.read(8)) if size == 1 else size or end - start
        start = min(end, start + size)
        if start < file.tell():
            return
        yield kind, start - file.tell()
