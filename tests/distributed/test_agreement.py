"""With an approximate search in several cells, a cluster still agrees with one machine."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_classification

import suffuse as sf
from sample_files import messages
from suffuse.distributed import label

pytestmark = pytest.mark.usefixtures("client")


def table():
    X, truth = make_classification(1500, 10, n_informative=5, n_classes=3, random_state=0)
    frame = pd.DataFrame(X * np.arange(1, 11), columns=list("abcdefghij"))
    frame["a"] = pd.cut(frame.a, 4, labels=list("pqrs")).astype(str)
    frame.loc[::50, "b"] = None
    return frame, truth, {}


def texts():
    notes, truth = messages(1500)
    return pd.DataFrame({"note": notes}), np.asarray(truth), {}


def embeddings():
    X, truth = load_digits(return_X_y=True)
    projection = np.random.default_rng(0).normal(size=(64, 128))
    return np.tanh((X - X.mean(axis=0)) @ projection / 50), truth, {"metric": "cosine"}


@pytest.mark.parametrize("load", [table, texts, embeddings])
def test_at_least_99_percent_of_the_rows_get_the_local_label(load):
    data, truth, options = load()
    rows = np.random.default_rng(0).choice(len(truth), 100, replace=False)
    y = dict(zip(rows.tolist(), truth[rows].tolist(), strict=True))
    is_frame = isinstance(data, pd.DataFrame)
    blocks = dd.from_pandas(data, 3) if is_frame else da.from_array(data, chunks=(700, -1))
    ours = label(blocks, y, cell_rows=1000, neighbors="approximate", **options).compute()
    local = sf.label(data, y, **options)
    is_same = np.where(
        local.reached, ours.label.to_numpy(object, na_value=None) == local.labels, ~ours.reached
    )
    assert np.delete(is_same, rows).mean() >= 0.99
