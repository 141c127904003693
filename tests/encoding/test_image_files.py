"""An image's file is read as it is meant to be seen."""

import numpy as np
import pytest
from PIL import Image

from suffuse.encoding import _image_files
from suffuse.encoding._image_files import UnreadableImage, open_image

GREY = np.repeat(np.repeat(np.array([[0, 80, 160], [240, 40, 200]], np.uint8), 16, 0), 16, 1)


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


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_an_image_is_turned_as_its_exif_says(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned a quarter clockwise.
    lying = Image.fromarray(np.rot90(GREY))
    pixels = seen(tmp_path / f"a.{suffix}", lying, exif=exif, quality=100)
    assert np.abs(pixels - GREY[..., None]).mean() < 2


def test_what_cannot_be_read_says_why(tmp_path, monkeypatch):
    image, path = Image.fromarray(GREY), tmp_path / "a.png"
    with pytest.raises(UnreadableImage, match="no such file"):
        open_image(str(path))
    image.save(path, "BMP")
    with pytest.raises(UnreadableImage, match="not PNG, JPEG or WebP"):
        open_image(str(path))
    image.save(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(UnreadableImage, match="damaged"):
        open_image(str(path))
    monkeypatch.setattr(_image_files, "MAX_PIXELS", 1000)
    with pytest.raises(UnreadableImage, match="over 1,000 pixels"):
        open_image(str(path))
