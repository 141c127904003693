"""Reads an image file of any format, bit depth, colour mode and orientation."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError
from suffuse.encoding._image_depth import ValueRange, choose_range, extremes, to_8_bits
from suffuse.encoding._image_formats import pillow_formats, why_unsupported

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 80_000_000

_NEARLY_WHITE = 240
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# The numbers of TIFF and EXIF tags.
_SUBFILE_TYPE, _BITS, _PHOTOMETRIC, _ORIENTATION = 254, 258, 262, 274
_N_SAMPLES, _PLANAR, _SAMPLE_FORMAT = 277, 284, 339
_MAX_PREVIEWS = 32
# For each EXIF orientation, the number of the `PIL.Image.Transpose` that undoes it.
_TRANSPOSES = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}
# Pillow keeps only the high byte of 16-bit colour. These raw modes give the low byte instead.
_LOW_BYTE_MODES = {
    f"{channels};16{order}": f"{channels};16{other}"
    for channels in ("RGB", "RGBA", "RGBX")
    for order, other in ("BL", "LB", "NB" if sys.byteorder == "little" else "NL")
} | {"LA;16B": "ARGB"}


class UnreadableImage(InputError):
    """A file cannot be read as an image. `details["reason"]` says why, without the path."""


class ImagePath(str):
    """The path of an image, with the range that its column has if it has over 8 bits."""

    value_range: ValueRange | None = None

    @classmethod
    def of(cls, path: str, value_range: ValueRange | None) -> str:
        """Return `path`, so that `open_image` uses this range for it."""
        if value_range is None:
            return path
        with_range = cls(path)
        with_range.value_range = value_range
        return with_range


@dataclass(frozen=True)
class DecodedImage:
    """The first picture in a file. One with over 8 bits has `values` instead of `image`."""

    image: "Image | None" = None
    # Rows, columns and one or three channels.
    values: NDArray[Any] | None = None
    alpha: NDArray[np.uint8] | None = None
    orientation: int | None = None
    # Whether the file has further frames, pages or channels.
    has_more: bool = False

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height of the upright picture."""
        if self.values is not None:
            height, width = self.values.shape[:2]
        elif self.image is not None:
            width, height = self.image.size
        return (height, width) if self.orientation in (5, 6, 7, 8) else (width, height)

    def upright(self, pixels: NDArray[np.uint8] | None) -> "Image":
        """Return the opaque picture in mode L or RGB. `pixels` are the `values` in 8 bits."""
        from PIL import Image

        image = self.image
        if pixels is not None:
            image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        assert image is not None
        if self.alpha is not None:
            image.putalpha(Image.fromarray(self.alpha))
        if self.orientation in _TRANSPOSES:
            image = image.transpose(Image.Transpose(_TRANSPOSES[self.orientation]))
        return _remove_transparency(image)

    def reduced(self, value_range: ValueRange | None) -> NDArray[np.uint8] | None:
        """Return any `values` in 8 bits. Without a range, the image is scaled by its own values."""
        if self.values is None:
            return None
        return to_8_bits(self.values, value_range or choose_range([extremes(self.values)]))


def open_image(path: str, min_side: int | None = None) -> "Image":
    """Read an image as upright RGB with 8 bits a channel, or raise `UnreadableImage`."""
    decoded = decode_image(path, min_side)
    return decoded.upright(decoded.reduced(getattr(path, "value_range", None))).convert("RGB")


def decode_image(path: str, min_side: int | None = None) -> DecodedImage:
    """Read an image in its own bit depth, or raise `UnreadableImage`.

    With `min_side`, a large JPEG is decoded at a lower resolution, which is much faster.
    """
    formats = pillow_formats()
    from PIL import Image

    if not os.path.isfile(path):
        raise _unreadable(path, "no such file")
    if reason := why_unsupported(path):
        raise _unreadable(path, reason)
    try:
        with open(path, "rb") as file:
            return _decode(file, formats, min_side)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        reason = f"over {MAX_PIXELS:,} pixels"
    except Image.UnidentifiedImageError:
        reason = "not in a known image format"
    except ImportError as error:
        reason = f"a kind of TIFF that needs `pip install {error.name or 'imagecodecs'}`"
    except MemoryError:
        raise
    except Exception as error:  # Each decoder has its own errors for damaged data.
        reason = getattr(error, "strerror", None) or "damaged"
    raise _unreadable(path, reason)


def _unreadable(path: str, reason: str) -> UnreadableImage:
    problem = f"the image {str(path)!r} cannot be read: {reason}"
    return UnreadableImage(problem, code="unreadable_image", reason=reason)


def _decode(file: BinaryIO, formats: tuple[str, ...], min_side: int | None) -> DecodedImage:
    image, has_more = _open(file, formats)
    if image is None:
        return _decode_scientific_tiff(file)
    _check_size(image.width * image.height)
    if min_side is not None:
        image.draft(None, (min_side, min_side))
    low_bytes = _low_bytes(file, formats) if _raw_mode(image) in _LOW_BYTE_MODES else None
    image.load()
    orientation = _orientation(image)
    if low_bytes is None and image.mode[0] not in "IF":
        opaque = image.convert("RGB") if image.mode == "LAB" else image
        return DecodedImage(opaque, orientation=orientation, has_more=has_more)
    values = np.atleast_3d(np.asarray(image))
    if low_bytes is not None:
        values = values.astype(np.uint16) << 8 | low_bytes
    elif image.format == "TIFF":
        values = _as_declared(values, image.tag_v2)
    alpha = _alpha(values[..., 3]) if values.shape[2] == 4 else None
    if "transparency" in image.info:
        alpha = np.uint8(255) * (values != image.info["transparency"]).any(axis=2)
    return DecodedImage(None, values[..., :3], alpha, orientation, has_more)


def _open(file: BinaryIO, formats: tuple[str, ...]) -> tuple[Any, bool]:
    """Return the first picture, not yet decoded, and whether the file holds more.

    The picture is None for a TIFF that Pillow cannot read correctly.
    """
    from PIL import Image

    try:
        image: Any = Image.open(file, formats=formats)
    except Image.UnidentifiedImageError:
        file.seek(0)
        if (signature := file.read(4)) in _TIFF_SIGNATURES:
            return None, False
        if not signature.startswith(b"\xff\xd8\xff"):
            raise
        return _open_jpeg_without_resolution(file), False
    if image.format != "TIFF":
        # The other pictures of a phone's JPEG are previews and depth maps; those of a PSD, layers.
        return image, image.format not in ("MPO", "PSD") and getattr(image, "is_animated", False)
    has_more, tags = _seek_first_page(image), image.tag_v2
    n_samples, n_bits = tags.get(_N_SAMPLES, 1), max(tags.get(_BITS, (1,)))
    # Pillow garbles separate planes of 16 bits, and compressed big-endian values with a sign.
    is_planar = n_samples > 1 and tags.get(_PLANAR) == 2
    if n_bits > 8 and (is_planar or (image.mode in ("I", "F") and tags.prefix == b"MM")):
        return None, False
    return image, has_more or n_samples > len(image.getbands())


def _open_jpeg_without_resolution(file: BinaryIO) -> Any:
    """Pillow refuses a JPEG if the resolution in its EXIF data is malformed in some ways."""
    from PIL.JpegImagePlugin import JpegImageFile

    class Lenient(JpegImageFile):
        def _read_dpi_from_exif(self) -> None:
            pass

    file.seek(0)
    return Lenient(file)


def _seek_first_page(image: Any) -> bool:
    """Go to the first page of a TIFF that is no preview, and say whether there is another."""
    pages: list[int] = []
    for number in range(_MAX_PREVIEWS if image.is_animated else 0):
        try:
            image.seek(number)
        except EOFError:
            break
        except Exception:  # A page that Pillow cannot read must not hide the pages before it.
            pages.append(number)
            break
        if not image.tag_v2.get(_SUBFILE_TYPE, 0) & 1:
            pages.append(number)
        if len(pages) > 1:
            break
    image.seek(pages[0] if pages else 0)
    return len(pages) > 1


def _check_size(n_pixels: float) -> None:
    from PIL import Image

    if n_pixels > MAX_PIXELS:
        raise Image.DecompressionBombError


def _raw_mode(image: Any) -> str | None:
    if image.format not in ("PNG", "TIFF") or not image.tile:
        return None
    arguments = image.tile[0].args
    return str(arguments if isinstance(arguments, str) else arguments[0])


def _low_bytes(file: BinaryIO, formats: tuple[str, ...]) -> NDArray[np.uint8]:
    """Decode 16-bit colour a second time, for the bytes that Pillow drops."""
    image, _ = _open(file, formats)
    mode = _LOW_BYTE_MODES[str(_raw_mode(image))]
    image.tile = [
        tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:]))
        for tile in image.tile
    ]
    # As ARGB, the low byte of grey lands in red, and that of alpha in blue.
    return np.asarray(image)[..., [0, 0, 0, 2]] if mode == "ARGB" else np.asarray(image)


def _as_declared(values: NDArray[Any], tags: Any) -> NDArray[Any]:
    """Apply two tags that Pillow ignores above 8 bits: unsigned 32-bit values, and white as 0."""
    if values.dtype == np.int32 and tags.get(_SAMPLE_FORMAT, (1,))[0] == 1:
        return values.view(np.uint32)
    return ~values if values.dtype.kind == "u" and tags.get(_PHOTOMETRIC) == 0 else values


def _orientation(image: "Image") -> int | None:
    with suppress(Exception):  # Damaged EXIF data says nothing about the pixels.
        return int(image.getexif()[_ORIENTATION])
    return None


def _alpha(values: NDArray[Any]) -> NDArray[np.uint8]:
    return to_8_bits(values, choose_range([(0.0, float(values.max()))]))


def _decode_scientific_tiff(file: BinaryIO) -> DecodedImage:
    """Read what Pillow cannot, such as 64-bit floats, colour in floats, or five channels."""
    import tifffile
    from PIL import Image

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        _check_size(max(page.imagewidth * page.imagelength, page.size / 4))
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise ImportError(name="imagecodecs")
        planes = page.asarray(squeeze=False, maxworkers=1)
        has_more = len(planes[0]) > 1 or any(
            not getattr(p, "is_reduced", False) for p in tiff.pages[1:_MAX_PREVIEWS]
        )
        orientation = page.tags.valueof(_ORIENTATION)
    values, alpha = np.concatenate(list(planes[:, 0]), axis=2), None
    if values.shape[2] in (2, 4) and page.extrasamples in ((1,), (2,)):
        values, alpha = values[..., :-1], _alpha(values[..., -1])
    if values.shape[2] == 2:
        values = np.pad(values, [(0, 0), (0, 0), (0, 1)])
    values, has_more = values[..., :3], has_more or values.shape[2] > 3
    if values.dtype != np.uint8:
        return DecodedImage(None, values, alpha, orientation, has_more)
    image = Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
    return DecodedImage(image, None, alpha, orientation, has_more)


def _remove_transparency(image: "Image") -> "Image":
    """Put the image on a white background, or on black if all that is drawn is white."""
    if not image.has_transparency_data:
        return image if image.mode in ("L", "RGB") else image.convert("RGB")
    drawing = image.convert("RGBA")
    on_white = _on_background(drawing, "white")
    is_visible = np.asarray(on_white).min() < _NEARLY_WHITE
    return on_white if is_visible else _on_background(drawing, "black")


def _on_background(drawing: "Image", colour: str) -> "Image":
    from PIL import Image

    background = Image.new("RGB", drawing.size, colour)
    background.paste(drawing, mask=drawing)
    return background
