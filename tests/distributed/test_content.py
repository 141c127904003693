"""Texts and images on a cluster, against one machine."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from sample_files import messages, write_images
from suffuse.distributed import label

pytestmark = pytest.mark.usefixtures("client")


def assert_local_answer(table, y, **options):
    frame = label(dd.from_pandas(table, npartitions=3), y, proba=True, n_blocks=1, **options)
    found, local = frame.compute(), sf.label(table, y, **options)
    assert found.reached.tolist() == local.reached.tolist()
    np.testing.assert_allclose(found.filter(like="proba_"), local.proba, atol=5e-3)
    assert frame.attrs["blend"] == pytest.approx(local.blend, abs=5e-3)
    return frame


def test_texts_alone_get_the_local_answer():
    texts, truth = messages(90)
    table = pd.DataFrame({"note": [*texts, texts[40], None]})
    assert_local_answer(table, dict(enumerate(truth[:24])))


def test_texts_and_images_beside_other_columns_get_the_local_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (texts, truth), (names, _) = messages(90), write_images(".", 90)
    noise = np.random.default_rng(0).normal(size=90)
    table = pd.DataFrame({"x": noise, "note": texts, "scan": names})
    table.loc[[50, 51], "note"], table.loc[60, "note"] = None, texts[30]
    found = assert_local_answer(table, dict(enumerate(truth[:24])))
    assert [use.kind for use in found.attrs["columns"].values()] == ["numbers", "text", "images"]
    assert (found.compute().label == truth).mean() > 0.9


def test_the_workers_embed_the_texts():
    def letter_counts(texts):
        return np.array([[text.count(letter) for letter in "aeinorst"] for text in texts], float)

    texts, truth = messages(90)
    table = pd.DataFrame({"note": texts})
    assert_local_answer(table, dict(enumerate(truth[:24])), embed=letter_counts)
