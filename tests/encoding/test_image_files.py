"""An image's file is read as it is meant to be seen."""

import struct
import sys
import zlib
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from suffuse.encoding import _image_files
from suffuse.encoding._image_files import UnreadableImage, decode_image, open_image

GREY = np.repeat(np.repeat(np.array([[0, 80, 160], [240, 40, 200]], np.uint8), 16, 0), 16, 1)
COLOUR = np.dstack([GREY, GREY[::-1], 255 - GREY])


def seen(path, image, **options):
    image.save(path, **options)
    opened = open_image(str(path))
    assert opened.mode == "RGB"
    return np.asarray(opened).astype(int)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *((mode, "png") for mode in ("L", "LA", "P", "RGB", "RGBA")),
        *((mode, "jpg") for mode in ("L", "RGB", "CMYK")),
        *((mode, "webp") for mode in ("RGB", "RGBA")),
        *((mode, "TIF") for mode in ("L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F", "I;16")),
        *((mode, suffix) for mode in ("L", "P", "RGB") for suffix in ("bmp", "gif", "tga", "pcx")),
        *(("RGB", suffix) for suffix in ("ppm", "jp2", "sgi")),
    ],
)
def test_every_mode_and_format_gives_the_same_picture(tmp_path, mode, suffix):
    pixels = seen(tmp_path / f"a.{suffix}", Image.fromarray(GREY).convert(mode), quality=100)
    assert np.abs(pixels - GREY[..., None]).mean() < 2


def test_16_bits_are_scaled_and_not_clipped(tmp_path):
    deep = Image.fromarray(GREY.astype(np.uint16) * 257)
    assert (seen(tmp_path / "a.png", deep)[..., 0] == GREY).all()
    clear = seen(tmp_path / "b.png", deep, transparency=80 * 257)
    assert (clear[..., 0] == np.where(GREY == 80, 255, GREY)).all()


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_transparent_background_stays_visible(tmp_path, ink):
    drawing = np.full((*GREY.shape, 4), ink, np.uint8)
    drawing[..., 3] = 255 * (GREY > 100)
    pixels = seen(tmp_path / "a.png", Image.fromarray(drawing))
    assert (pixels[..., 0] == np.where(GREY > 100, ink, 255 - ink)).all()


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif"])
def test_an_image_is_turned_as_its_exif_says(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned a quarter clockwise.
    lying = Image.fromarray(np.rot90(GREY))
    pixels = seen(tmp_path / f"a.{suffix}", lying, exif=exif, quality=100)
    assert np.abs(pixels - GREY[..., None]).mean() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_every_orientation_is_undone_as_pillow_does(tmp_path, orientation, depth):
    exif = Image.Exif()
    exif[0x0112] = orientation
    pixels = seen(path := tmp_path / "a.png", Image.fromarray(GREY.astype(depth)), exif=exif)
    assert_array_equal(pixels[..., 0], ImageOps.exif_transpose(Image.open(path)))
    assert decode_image(str(path)).size == pixels.shape[1::-1]


@pytest.mark.parametrize("text", [b"72\0\0", b"7\0", b"\0", b"dpi\0"])
def test_a_text_for_the_resolution_does_not_matter(tmp_path, text):
    tags = [(0x0112, 3, 1, b"\6"), (0x011A, 2, len(text), text), (0x0128, 3, 1, b"\2")]
    entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)
    pixels = seen(tmp_path / "a.jpg", Image.fromarray(np.rot90(GREY)), exif=exif, quality=100)
    assert np.abs(pixels - GREY[..., None]).mean() < 2


def test_one_bit_and_lab(tmp_path):
    fax = seen(tmp_path / "a.tif", Image.fromarray(GREY > 100), compression="group4")
    assert_array_equal(fax[..., 0], 255 * (GREY > 100))
    lab = seen(tmp_path / "b.tif", Image.fromarray(GREY).convert("RGB").convert("LAB"))
    assert np.abs(lab - GREY[..., None]).mean() < 2


def write_png(path, values, size=None):
    """Pillow cannot write 16-bit colour."""

    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    kind = {2: 4, 3: 2, 4: 6}[values.shape[2]]
    header = struct.pack(">IIBBxxx", *(size or values.shape[1::-1]), 16, kind)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    chunks = (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))
    return str(path)


@pytest.mark.parametrize("scale", [1, 16, 257])
@pytest.mark.parametrize("channels", [[0, 1, 2], [0, 1, 2, 3], [0, 3]])
def test_16_bit_colour_keeps_its_low_bits(tmp_path, scale, channels):
    values = np.dstack([COLOUR, np.full_like(GREY, 255)]).astype(np.uint16) * scale
    pixels = np.asarray(open_image(write_png(tmp_path / "a.png", values[..., channels])))
    assert_array_equal(pixels, COLOUR if len(channels) > 2 else COLOUR[..., [0, 0, 0]])


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("layout", ["grey", "contig", "separate"])
def test_the_tiffs_of_scientific_programs(tmp_path, dtype, layout):
    tifffile, path = pytest.importorskip("tifffile"), str(tmp_path / "a.tif")
    values = {"grey": GREY, "contig": COLOUR, "separate": np.moveaxis(COLOUR, 2, 0)}[layout]
    colour = {} if layout == "grey" else {"photometric": "rgb", "planarconfig": layout}
    for order, compression, tile in product("<>", (None, "zlib"), (None, (16, 16))):
        options = {"byteorder": order, "compression": compression, "tile": tile}
        tifffile.imwrite(path, values.astype(dtype), **options, **colour)
        expected = COLOUR if colour else np.dstack([GREY] * 3)
        assert_array_equal(open_image(path), expected, str(options))
        assert not decode_image(path).has_more


def test_a_preview_is_no_page_but_a_fourth_channel_is_more(tmp_path):
    tifffile, path = pytest.importorskip("tifffile"), str(tmp_path / "a.tif")
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(GREY[::8, ::8], subfiletype=1)
        tiff.write(GREY)
    assert (decode_image(path).size, decode_image(path).has_more) == (GREY.shape[::-1], False)
    for n_channels, planes in product((4, 5), ("contig", "separate")):
        values = np.dstack([COLOUR] * 2)[..., :n_channels].astype(np.uint16)
        values = values if planes == "contig" else np.moveaxis(values, 2, 0)
        tifffile.imwrite(path, values, photometric="minisblack", planarconfig=planes)
        assert_array_equal(open_image(path), COLOUR)
        assert decode_image(path).has_more


def test_a_missing_tifffile_is_named(tmp_path, monkeypatch):
    pytest.importorskip("tifffile").imwrite(tmp_path / "a.tif", GREY.astype(float))
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(UnreadableImage, match="pip install tifffile"):
        open_image(str(tmp_path / "a.tif"))


def test_missing_values_are_black(tmp_path):
    values = (GREY / 255).astype(np.float32)
    values[GREY == 80], values[GREY == 40] = np.nan, np.finfo(np.float32).min
    pixels = seen(tmp_path / "a.tif", Image.fromarray(values))
    assert_array_equal(pixels[..., 0], np.where(GREY > 80, GREY, 0))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_000, 10_000, 100_000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    with pytest.raises(UnreadableImage, match="over 80,000,000 pixels"):
        open_image(write_png(tmp_path / "a.png", COLOUR, (side, side)))


def test_heic_is_read_with_its_plugin(tmp_path):
    heif = pytest.importorskip("pillow_heif")
    heif.from_pillow(Image.fromarray(GREY)).save(tmp_path / "a.HEIC", quality=-1)
    assert np.abs(open_image(str(tmp_path / "a.HEIC")) - GREY[..., None].astype(int)).mean() < 2


def test_what_cannot_be_read_says_why(tmp_path, monkeypatch):
    image, path = Image.fromarray(GREY), tmp_path / "a.png"
    with pytest.raises(UnreadableImage, match="no such file"):
        open_image(str(path))
    image.save(path, "EPS")
    with pytest.raises(UnreadableImage, match=r"a\.png' cannot be read: not in a known"):
        open_image(str(path))
    image.save(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(UnreadableImage, match="damaged"):
        open_image(str(path))
    monkeypatch.setattr(_image_files, "MAX_PIXELS", 1000)
    with pytest.raises(UnreadableImage, match="over 1,000 pixels"):
        open_image(str(path))
