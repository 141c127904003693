"""The formats of images: those that are read, and those that are refused by name."""

import os
from functools import cache
from importlib.util import find_spec

from suffuse._base.checks import require

# Pillow's names. Its other decoders are for data that is no picture, or run another program, as
# that of EPS does. TGA comes last because it has no signature.
_READABLE = {
    "PNG": "png apng",
    "JPEG": "jpg jpeg jpe jfif mpo",
    "TIFF": "tif tiff",
    "BMP": "bmp",
    "DIB": "dib",
    "GIF": "gif",
    "WEBP": "webp",
    "AVIF": "avif",
    "JPEG2000": "jp2 j2k jpf jpx",
    "PPM": "pbm pgm ppm pnm pfm",
    "PSD": "psd",
    "ICO": "ico",
    "ICNS": "icns",
    "PCX": "pcx",
    "QOI": "qoi",
    "DDS": "dds",
    "SGI": "sgi",
    "SUN": "ras",
    "XBM": "xbm",
    "XPM": "xpm",
    "TGA": "tga",
}
_HEIF = "heic heif hif"
# These go by suffix, because Pillow would take many raw files for TIFF and read their thumbnail.
_UNREADABLE = {
    "camera raw": "dng cr2 cr3 crw nef nrw arw orf raf rw2 pef srw",
    "DICOM": "dcm dicom",
    "SVG": "svg svgz",
    "EPS": "eps",
    "Windows metafile": "wmf emf",
    "JPEG XL": "jxl",
    "OpenEXR": "exr",
    "FITS": "fits",
    "NIfTI": "nii",
    "microscope vendor": "czi nd2 lif lsm oib svs ndpi",
}
_NAMES = {suffix: name for name, suffixes in _UNREADABLE.items() for suffix in suffixes.split()}
_READABLE_SUFFIXES = frozenset(" ".join([*_READABLE.values(), _HEIF]).split())

ALL_SUFFIXES = tuple(sorted({*_READABLE_SUFFIXES, *_NAMES}))


def is_image_name(name: str) -> bool:
    """Whether the name has the suffix of an image format that can be read."""
    return _suffix(name) in _READABLE_SUFFIXES and why_unsupported(name) is None


def why_unsupported(name: str) -> str | None:
    """If the name has the suffix of an image format that cannot be read, say which and why."""
    if (suffix := _suffix(name)) in _NAMES:
        return f"{_NAMES[suffix]} format, which must be converted to PNG or TIFF"
    if suffix in _HEIF.split() and not _has_heif():
        return "HEIC format, which needs `pip install pillow-heif`"
    return None


@cache
def pillow_formats() -> tuple[str, ...]:
    """Load Pillow's decoders, and return those that may be tried on a file of any name."""
    require("PIL", "reading images", "Pillow")
    from PIL import Image

    Image.init()
    if _has_heif():
        from pillow_heif import register_heif_opener

        register_heif_opener()
    *first, last = _READABLE
    return tuple(name for name in (*first, "HEIF", last) if name in Image.OPEN)


@cache
def _has_heif() -> bool:
    return find_spec("pillow_heif") is not None


def _suffix(name: str) -> str:
    _, dot, suffix = os.path.basename(name).rpartition(".")
    return suffix.lower() if dot else ""
