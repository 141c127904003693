"""Texts and images on a cluster."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from sample_files import messages, write_images
from suffuse.distributed import label

pytestmark = pytest.mark.usefixtures("client")


def test_they_count_beside_other_columns_and_are_refused_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (texts, truth), (names, _) = messages(90), write_images(".", 90)
    noise = np.random.default_rng(0).normal(size=90)
    table = dd.from_pandas(pd.DataFrame({"x": noise, "note": texts, "scan": names}), npartitions=3)
    known = dict(enumerate(truth[:24]))
    found = label(table, known)
    assert [use.kind for use in found.attrs["columns"].values()] == ["numbers", "text", "images"]
    assert (found.compute().label == truth).mean() > 0.9
    with pytest.raises(ValueError, match="only texts or images"):
        label(table[["note"]], known)
