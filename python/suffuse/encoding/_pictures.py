"""Reads the file of an image, whatever its mode, as it is meant to be seen."""

import os
import struct
from typing import TYPE_CHECKING

import numpy as np

from suffuse._base.checks import require

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp")
MOST_PIXELS = 80_000_000

# Pillow has dozens of other decoders, and one of them runs Ghostscript.
_FORMATS = ("PNG", "JPEG", "WEBP")
_DAMAGED = (OSError, ValueError, SyntaxError, EOFError, struct.error)
_NEARLY_WHITE = 240


class UnreadableImage(ValueError):
    """A file gives no image. The message says why, without the path."""


def is_image_name(name: str) -> bool:
    """Whether a file of this name is taken for an image."""
    return name.lower().endswith(SUFFIXES)


def open_image(path: str, least_side: int | None = None) -> "Image":
    """The upright RGB image in a PNG, JPEG or WebP file, or else `UnreadableImage`.

    With `least_side`, a large JPEG is decoded at a lower resolution, which is far quicker.
    """
    require("PIL", "reading images", "Pillow")
    from PIL import Image, ImageOps

    if not os.path.isfile(path):
        raise UnreadableImage("no such file")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            if least_side is not None:
                image.draft(None, (least_side, least_side))
            ImageOps.exif_transpose(image, in_place=True)
            return _opaque(_in_8_bits(image))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableImage(f"over {MOST_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise UnreadableImage("not PNG, JPEG or WebP") from None
    except _DAMAGED as error:
        raise UnreadableImage(getattr(error, "strerror", None) or "damaged") from None


def _in_8_bits(image: "Image") -> "Image":
    """Pillow's own conversion would clip 16-bit grey, and so turn nearly all of it white."""
    from PIL import Image

    if not image.mode.startswith("I"):
        return image
    levels = np.asarray(image)
    grey = Image.fromarray((levels >> 8).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return grey


def _opaque(image: "Image") -> "Image":
    """Clear parts become white, or black if all that is drawn is white."""
    if not image.has_transparency_data:
        return image.convert("RGB")
    drawing = image.convert("RGBA")
    on_white = _on_ground(drawing, "white")
    is_visible = np.asarray(on_white).min() < _NEARLY_WHITE
    return on_white if is_visible else _on_ground(drawing, "black")


def _on_ground(drawing: "Image", colour: str) -> "Image":
    from PIL import Image

    ground = Image.new("RGB", drawing.size, colour)
    ground.paste(drawing, mask=drawing)
    return ground
