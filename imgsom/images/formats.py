"""Which files are pictures. The extension says whether one is opened, the content how."""

import re


def _extensions(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_EXTENSIONS = _extensions(
    "3fr arw cr2 cr3 crw dcr dng erf fff iiq k25 kdc mef mos mrw nef nrw orf pef raf rw2 rwl "
    "sr2 srf srw"
)

READABLE_EXTENSIONS = RAW_EXTENSIONS | _extensions(
    "jpg jpeg jpe jfif mpo png apng webp avif heic heif hif tif tiff gif bmp dib"
)

# Pictures that are counted in the report but never opened.
UNREAD_EXTENSIONS = _extensions(
    "cur dds emf eps exr gpr hdr icns ico j2k jp2 jpf jpx jxl jxr kra ora pbm pcx pgm pict pnm ppm "
    "psb psd qoi svg svgz tga wmf x3f xcf"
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
    | (?P<BMP>  BM.{12}[\x0c-\x7c]\0\0\0 )
    | (?P<DIB>  [\x28\x6c\x7c]\0\0\0.{8}\x01\0 )
    """,
    re.DOTALL | re.VERBOSE,
)


def identify(head: bytes) -> str | None:
    """The format of a file that starts so. Many RAW formats count as "TIFF" here."""
    match = _SIGNATURE.match(head)
    return match.lastgroup if match else None
