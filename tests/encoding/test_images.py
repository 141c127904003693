"""Paths of images, alone and among other columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import suffuse as sf
from sample_files import messages, write_images
from suffuse.encoding import Encoder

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
    with pytest.warns(UserWarning, match=r"2 images .*'bad.png' \(not PNG.*'gone.png' \(no such"):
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
    Image.open("000.png").save("a.gif")
    with pytest.raises(ValueError, match="not PNG, JPEG or WebP"):
        sf.label(["a.gif"], ["a"])


def test_a_function_embeds_one_modality(images):
    table = pd.DataFrame({"scan": images[0], "note": messages(60)[0]})
    with pytest.raises(ValueError, match="either texts or images, but data has both"):
        sf.label(table, {0: "a"}, embed=stripes)
