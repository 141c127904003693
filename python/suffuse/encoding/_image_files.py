"""Reads an image file of any colour mode and orientation as upright RGB."""

import os
import struct
from typing import TYPE_CHECKING

import numpy as np

from suffuse._base.checks import require
from suffuse._base.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp")
MAX_PIXELS = 80_000_000

# Pillow has dozens of other decoders, and one of them runs Ghostscript.
_FORMATS = ("PNG", "JPEG", "WEBP")
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, struct.error)
_NEARLY_WHITE = 240


class UnreadableImage(InputError):
    """A file cannot be read as an image. The message gives the reason, but not the path."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, code="unreadable_image")


def is_image_name(name: str) -> bool:
    """Whether the name has the suffix of a supported image format."""
    return name.lower().endswith(SUFFIXES)


def open_image(path: str, min_side: int | None = None) -> "Image":
    """Read a PNG, JPEG or WebP file as an upright RGB image, or raise `UnreadableImage`.

    With `min_side`, a large JPEG is decoded at a lower resolution, which is much faster.
    """
    require("PIL", "reading images", "Pillow")
    from PIL import Image, ImageOps

    if not os.path.isfile(path):
        raise UnreadableImage("no such file")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if min_side is not None:
                image.draft(None, (min_side, min_side))
            ImageOps.exif_transpose(image, in_place=True)
            return _remove_transparency(_to_8_bits(image))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableImage(f"over {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise UnreadableImage("not PNG, JPEG or WebP") from None
    except _DECODING_ERRORS as error:
        raise UnreadableImage(getattr(error, "strerror", None) or "damaged") from None


def _to_8_bits(image: "Image") -> "Image":
    """Pillow's own conversion would clip 16-bit grey, and so turn nearly all of it white."""
    from PIL import Image

    if not image.mode.startswith("I"):
        return image
    levels = np.asarray(image)
    grey = Image.fromarray((levels >> 8).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return grey


def _remove_transparency(image: "Image") -> "Image":
    """Put the image on a white background, or on black if all that is drawn is white."""
    if not image.has_transparency_data:
        return image.convert("RGB")
    drawing = image.convert("RGBA")
    on_white = _on_background(drawing, "white")
    is_visible = np.asarray(on_white).min() < _NEARLY_WHITE
    return on_white if is_visible else _on_background(drawing, "black")


def _on_background(drawing: "Image", colour: str) -> "Image":
    from PIL import Image

    background = Image.new("RGB", drawing.size, colour)
    background.paste(drawing, mask=drawing)
    return background
