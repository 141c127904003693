"""The graph of neighbours on a cluster, against the local one."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import suffuse as sf
from suffuse._base.runtime import Runtime
from suffuse.distributed import knn_graph
from suffuse.distributed._search import find_cells
from suffuse.distributed._table import read_numbers

pytestmark = pytest.mark.usefixtures("client")


def upper_triangle(edges, n_rows):
    edges = edges.compute()
    assert not edges.duplicated(["source", "target"]).any()
    return sparse.csr_array((edges.weight, (edges.source, edges.target)), (n_rows, n_rows))


def assert_same_graph(edges, graph):
    ours, local = upper_triangle(edges, graph.n_nodes), sparse.triu(graph.to_scipy())
    np.testing.assert_allclose(ours.toarray(), local.toarray(), rtol=1e-6)


@pytest.mark.parametrize("options", [{"sigma": 0.7}, {"metric": "cosine", "mutual": True}])
def test_small_data_gives_the_local_graph(options):
    X = np.random.default_rng(0).normal(size=(120, 5))
    X[50:65], X[100] = X[3], 0
    blocks = da.from_array(X, chunks=((0, 70, 1, 0, 49), (2, 3)))
    edges = knn_graph(blocks, 6, cell_rows=60, **options)
    assert edges.attrs["recall"] == 1
    assert_same_graph(edges, sf.knn_graph(X, 6, **options))


def test_parquet_files_are_numbered_in_order(tmp_path):
    table = pd.DataFrame(np.random.default_rng(1).integers(9, size=(60, 3)), columns=list("abc"))
    dd.from_pandas(table, npartitions=12).to_parquet(tmp_path)
    assert_same_graph(knn_graph(tmp_path), sf.knn_graph(table))


@pytest.mark.parametrize("n_rows", [0, 1, 2])
def test_the_default_k_is_cut_to_fit(n_rows):
    assert len(knn_graph(da.arange(n_rows, chunks=1))) == n_rows // 2


def test_cells_find_the_neighbours_of_structured_rows():
    rng = np.random.default_rng(2)
    X = (rng.normal(size=(4000, 3)) @ rng.normal(size=(3, 20))).astype(np.float32)
    edges = knn_graph(da.from_array(X, chunks=1500), cell_rows=800)
    true = sparse.triu(sf.knn_graph(X).to_scipy()) > 0
    assert true.multiply(upper_triangle(edges, len(X)) > 0).sum() > 0.99 * true.sum()
    assert edges.attrs["recall"] > 0.99


def test_a_poor_recall_is_measured_and_warned_of():
    X = np.random.default_rng(3).normal(size=(2000, 30))
    with pytest.warns(sf.SuffuseWarning, match="of the nearest neighbours; raise overlap"):
        edges = knn_graph(da.from_array(X, chunks=1000), 5, overlap=1, cell_rows=300)
    found = upper_triangle(edges, len(X)).toarray()
    true = np.take_along_axis(found + found.T, sf.nearest_neighbors(X, 5).indices, axis=1)
    assert edges.attrs["recall"] == pytest.approx((true > 0).mean(), abs=0.04)


def test_duplicates_of_one_row_do_not_crowd_a_cell():
    X = np.zeros((4000, 2))
    cells = find_cells(read_numbers(da.from_array(X)), 200, 3, seed=0)
    assert np.bincount(cells.of(X, np.arange(4000), Runtime(1)).ravel()).max() <= 500


def test_bad_input_is_named():
    table = pd.DataFrame({"a": np.arange(30.0), "b": 1.0})
    table.loc[[17, 25], "b"] = np.nan
    frame = dd.from_pandas(table, npartitions=3)
    with pytest.raises(ValueError, match="X has NaN at row 17, column 'b'"):
        knn_graph(frame)
    with pytest.raises(TypeError, match="column 'b' of type String"):
        knn_graph(frame.assign(b="text"))
    with pytest.raises(ValueError, match="k is 30, but each row has only 29"):
        knn_graph(frame[["a"]], 30)
    with pytest.raises(TypeError, match="must be a Dask array"):
        knn_graph(table)
