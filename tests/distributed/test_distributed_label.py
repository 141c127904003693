"""`label` on a cluster, against the local one."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from suffuse.distributed import _chebyshev, label

pytestmark = pytest.mark.usefixtures("client")


def assert_same_labelling(frame, local):
    ours = frame.compute()
    assert ours.node.tolist() == local.nodes.tolist()
    assert ours.reached.tolist() == local.reached.tolist()
    assert ours.label[ours.reached].tolist() == local.labels[local.reached].tolist()
    np.testing.assert_allclose(ours.filter(like="proba_"), local.proba, atol=5e-3)
    assert frame.attrs["blend"] == pytest.approx(local.blend, abs=5e-3)
    assert frame.attrs["expected_accuracy"] == local.expected_accuracy
    return ours


def test_edges_get_the_local_answer(monkeypatch):
    rng = np.random.default_rng(0)
    source = rng.integers(150, size=900)
    target = np.where(
        rng.random(900) < 0.75, source % 3 + 3 * rng.integers(50, size=900), source - 1
    )
    # Then a loop, a component with one class, one with none, and a node without an edge.
    ends = np.c_[[source, target % 150], [[5, 200, 201, 300, 400], [5, 201, 202, 301, 5]]]
    names = np.char.add("n", ends.astype(str))
    weight = np.r_[rng.random(904), 0]
    edges = pd.DataFrame({"source": names[0], "target": names[1], "weight": weight})
    y = {f"n{node}": "abc"[node % 3] for node in [*range(25), 200]}
    monkeypatch.setattr(_chebyshev, "_CELLS_PER_BLOCK", 800)  # The folds then take two passes.
    frame = label(dd.from_pandas(edges, npartitions=3), y, directed=True, proba=True)
    local = sf.label(sf.Graph.from_edges(*names, weight, directed=True), y)
    ours = assert_same_labelling(frame, local).set_index("node")
    assert ours.label[["n300", "n301", "n400"]].isna().all()
    assert ours.confidence["n202"] == 1


def test_features_get_the_local_answer():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(90, 12))
    X[::2, 0] += 4
    y = np.where(np.arange(90) < 12, np.arange(90) % 2, -1)
    frame = label(da.from_array(X, chunks=40), da.from_array(y), proba=True, n_blocks=1)
    assert_same_labelling(frame, sf.label(X, y))
    assert frame.attrs["recall"] == 1


def test_blocks_may_be_empty():
    edges = dd.from_dict({"source": [0, 1], "target": [1, 2], "weight": [3, 1]}, npartitions=2)
    frame = label(edges, {0: 7, 2: 9}, proba=True, n_blocks=5)
    assert_same_labelling(
        frame, sf.label(sf.Graph.from_edges([0, 1], [1, 2], [3, 1]), {0: 7, 2: 9})
    )


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (("source", "target"), {"class_prior": [1]}, "class_prior has no distributed form"),
        (("source", "target"), {"features": np.eye(2)}, "features has no distributed form"),
        (("source", "target"), {"k": 1}, "k is for features"),
        (("src", "dst"), {}, "like edges; rename them"),
        (("a", "b"), {"directed": True}, "are for edges"),
        (("a", "b"), {}, "y names 5, which is not a node"),
    ],
)
def test_what_cannot_be_done_is_refused(columns, options, message):
    data = dd.from_dict({name: [0, 1] for name in columns}, npartitions=1)
    with pytest.raises(ValueError, match=message):
        label(data, {5: "a"}, **options)
