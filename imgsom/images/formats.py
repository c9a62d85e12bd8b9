"""Which file name extensions are worth opening. The content, not the name, picks the decoder."""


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
