"""Paths of images, alone and among other columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import suffuse as sf
from sample_files import messages, write_images
from suffuse.encoding import Encoder, open_image

NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])


@pytest.fixture
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_images(".", 60, size=(10, 12))


def stripes(paths):
    """A function for `embed`."""
    return [np.asarray(Image.open(path)).reshape(3, -1).mean(axis=1) for path in paths]


def test_small_grey_images_are_their_array(images):
    names, truth = images
    array, known = np.array([Image.open(name) for name in names]), dict(enumerate(truth[:9]))
    assert_array_equal(Encoder().fit_transform(names).values, array.reshape(60, -1))
    result = sf.label(list(map(Path, names)), known)
    assert_allclose(result.proba, sf.label(array, known).proba, atol=1e-5)
    why = result.explain(30)
    assert why.cells == {"file": [names[row] for row in why.rows]} != {"file": []}


def test_other_images_are_reduced_to_one_size(images):
    colours = {"a.jpg": (200, 0, 0), "b.webp": (0, 200, 0), "c.PNG": (0, 0, 200)}
    for name, size in zip(colours, [(512, 512), (20, 90), (1, 1)], strict=True):
        Image.new("RGB", size, colours[name]).save(name)
    rows = Encoder().fit_transform(list(colours)).values
    assert_allclose(rows, np.tile(list(colours.values()), 32 * 32), atol=4)
    assert Encoder().fit_transform(["a.jpg"]).values.shape == (1, 32 * 32 * 3)


@pytest.mark.parametrize("embed", [None, stripes])
def test_an_unreadable_image_gets_no_label_and_is_named(images, embed):
    names, truth = images
    Path("bad.png").write_text("no image")
    with pytest.warns(UserWarning, match=r"2 images .*'bad.png' \(not in a.*'gone.png' \(no such"):
        result = sf.label(
            [*names, "bad.png", "gone.png", None], truth[:9] + [None] * 54, embed=embed
        )
    assert result.labels.tolist() == [*truth, None, None, None]
    with pytest.warns(UserWarning, match="bad.png"):
        assert result.model.predict(["bad.png"]).labels.tolist() == [None]


def test_a_saved_model_of_a_table_takes_images_of_another_size(images):
    names, truth = images
    result = sf.label(NOISE.assign(scan=names), dict(enumerate(truth[:18])))
    assert (result.labels == truth).mean() > 0.9
    result.model.save("m")
    new = NOISE[:6].assign(scan=[f"new/{n}" for n in write_images("new", 6, 1, (20, 24))[0]])
    model = sf.load_model("m")
    assert model.predict(new).labels.tolist() == truth[:6]
    assert_allclose(model.predict(new[2:3]).proba[0], model.predict(new).proba[2], atol=1e-5)


def test_names_of_absent_files_fail_only_if_they_are_all_there_is(images):
    absent = [f"{row}.jpg" for row in range(60)]
    columns = Encoder().fit(NOISE.assign(photo=absent, icon=absent[:3] * 20)).columns
    assert str(columns["photo"]) == "left out (no such files as '0.jpg')"
    assert columns["icon"].kind == "categories"
    for data in (absent, pd.DataFrame({"photo": absent})):
        with pytest.raises(ValueError, match=r"no such files as '0\.jpg'"):
            sf.label(data, {0: "a"})


def test_files_of_another_format_are_no_texts(images):
    Path("a.svg").write_text("<svg/>")
    with pytest.raises(ValueError, match=r"a\.svg': SVG format"):
        sf.label(["a.svg"], ["a"])


def test_colour_images_are_labelled(images):
    for name, colour in zip(images[0], [(200, 0, 0), (0, 200, 0), (0, 0, 200)] * 20, strict=True):
        noise = np.asarray(Image.open(name))[..., None] // 5
        Image.fromarray(noise + np.array(colour, np.uint8)).save(name)
    assert sf.label(images[0], dict(enumerate("rgb" * 3))).labels.tolist() == list("rgb" * 20)


def rewritten(names, convert, suffix="tif"):
    paths = [f"{Path(name).stem}-deep.{suffix}" for name in names]
    for name, path in zip(names, paths, strict=True):
        Image.fromarray(convert(np.asarray(Image.open(name)))).save(path)
    return paths


@pytest.mark.parametrize(
    ("convert", "suffix"),
    [
        *(
            (lambda a, k=k: a.astype(np.uint16) * k, s)
            for k in (1, 16, 257)
            for s in ("png", "tif")
        ),
        (lambda a: np.round(a * (4095 / 255)).astype(np.uint16), "tif"),
        (lambda a: a.astype(np.int32), "tif"),
        (lambda a: a.astype(np.float32), "tif"),
        (lambda a: a.astype(np.float32) / 255, "tif"),
    ],
)
def test_every_bit_depth_gives_the_rows_of_8_bits(images, convert, suffix):
    rows = Encoder().fit_transform(rewritten(images[0], convert, suffix)).values
    assert_array_equal(rows, Encoder().fit_transform(images[0]).values)


@pytest.mark.parametrize(("scale", "offset"), [(1 / 128, -1), (1e-9, 0), (1, 30_000), (1e6, 0)])
def test_values_on_any_other_scale_keep_their_detail(images, scale, offset):
    paths = rewritten(images[0], lambda a: a.astype(np.float32) * scale + offset)
    rows, expected = (Encoder().fit_transform(each).values for each in (paths, images[0]))
    assert_allclose(rows, expected * (256 / 249), atol=3)


def test_hot_pixels_and_one_odd_image_do_not_darken_the_rest(images):
    def with_hot_pixel(pixels):
        deep = pixels.astype(np.uint16)
        deep[0, 0] = 65535
        return deep

    paths = rewritten(images[0], with_hot_pixel)
    rewritten(images[0][:1], lambda a: a.astype(np.uint16) * 257)
    with pytest.warns(sf.SuffuseWarning, match="1 image .* 0 to 256: '000-deep.tif'"):
        rows = Encoder().fit_transform(paths).values
    assert_array_equal(rows[1:, 1:], Encoder().fit_transform(images[0]).values[1:, 1:])


def test_brightness_can_be_the_class_in_any_batch(images):
    rng, truth = np.random.default_rng(0), ["dim", "medium", "bright"] * 20
    paths = [f"cell-{row}.png" for row in range(60)]
    for path, high in zip(paths, [200, 800, 3200] * 20, strict=True):
        Image.fromarray(rng.integers(high // 2, high, (8, 8), np.uint16)).save(path)
    result = sf.label(paths, dict(enumerate(truth[:12])))
    assert result.labels.tolist() == truth
    result.model.save("m")
    model = sf.load_model("m")
    assert [model.predict([path]).labels[0] for path in paths[-3:]] == truth[-3:]

    def brightness(files):
        return [[np.mean(open_image(file)), 1] for file in files]

    vectors = sf.embed(paths, brightness)[:3]
    expected = [np.mean(np.asarray(Image.open(path)) // 16) for path in paths[:3]]
    assert_allclose(vectors[:, 0] / vectors[:, 1], expected, rtol=1e-4)


def test_a_model_of_8_bits_takes_12_bits_and_version_1_keeps_its_scale(images):
    encoder, deep = Encoder().fit(images[0]), rewritten(images[0], lambda a: a * np.uint16(16))
    assert_array_equal(encoder.transform(deep).values, encoder.transform(images[0]).values)
    old = sf.load_model(Path(__file__).parents[1] / "saved_models/encoder/columns-1.suffuse")
    assert old.predictor.encoder.value_range("photo") == (0, 65536)


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp"])
def test_further_frames_are_not_cut_unsaid(images, suffix):
    first, second = (Image.open(name) for name in images[0][:2])
    first.save(path := f"stack.{suffix}", save_all=True, append_images=[second], lossless=True)
    with pytest.warns(sf.SuffuseWarning, match=f"1 image .* more than the one frame.*{path}"):
        rows = Encoder().fit_transform([path]).values
    assert_array_equal(rows[0], np.ravel(first))


def test_a_function_embeds_one_modality(images):
    table = pd.DataFrame({"scan": images[0], "note": messages(60)[0]})
    with pytest.raises(ValueError, match="either texts or images, but data has both"):
        sf.label(table, {0: "a"}, embed=stripes)
