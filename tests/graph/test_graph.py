"""Graph: what each kind of input becomes, and what is refused."""

import gc
import pickle
import re
import subprocess
import sys

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from suffuse import Graph
from suffuse.graph import as_graph, is_graph

MATRIX = np.array([[1, 2, 0, 0], [0, 0, 3, 0], [4, 0, 0, 0], [0, 0, 0, 0]])
COLUMNS = [list, np.array, pd.Series, pd.Categorical, pd.array, pl.Series, pa.array, iter]


def dense(graph):
    return graph.to_scipy().toarray()


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("dtype", [np.float32, np.int64, bool])
def test_every_sparse_format_gives_its_entries(layout, kind, dtype):
    graph = Graph(kind(MATRIX.astype(dtype)).asformat(layout))
    assert_array_equal(dense(graph), MATRIX.astype(dtype))
    assert (graph.n_nodes, graph.n_edges, graph.directed) == (4, 4, True)


@pytest.mark.parametrize(
    "convert",
    [np.asfortranarray, np.ndarray.tolist, pd.DataFrame, lambda a: a.astype(">f4"), Graph],
)
def test_dense_containers_give_their_entries(convert):
    assert_array_equal(dense(Graph(convert(MATRIX))), MATRIX)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_long_columns_of_ids_with_gaps(n_jobs):
    ends = np.random.default_rng(0).integers(500, size=(2, 150_000))
    graph = Graph.from_edges(*(3 * ends), directed=True, n_jobs=n_jobs)
    expected = np.zeros((500, 500))
    expected[tuple(ends)] = 1
    assert graph.nodes.tolist() == list(range(0, 1500, 3))
    assert (graph.to_scipy().toarray() == expected).all()


def test_rows_are_made_canonical_and_the_input_is_unchanged():
    indices = np.array([2, 1, 2, 0], np.int64)
    matrix = sparse.csr_array(([1.0, 0.0, 2.0, 5.0], indices, [0, 3, 4, 4]), shape=(3, 3))
    graph = Graph(matrix)
    assert_array_equal(matrix.indices, [2, 1, 2, 0])
    matrix.data[:] = -1
    assert_array_equal(dense(graph), [[0, 0, 3], [5, 0, 0], [0, 0, 0]])
    assert graph.n_edges == 2


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize(
    ("part", "values"),
    [
        ("indices", [0, 1, 9, 0]),
        ("indices", [0, 1, -1, 0]),
        ("indices", [0, 1, 2**32, 0]),
        ("indptr", [0, 3, 2, 4, 4]),
        ("indptr", [0, 2, 3, 4, 9]),
        ("indptr", [0, 4]),
        ("data", [1]),
    ],
)
def test_malformed_arrays_are_refused(layout, part, values):
    matrix = sparse.csr_array(MATRIX).asformat(layout)
    setattr(matrix, part, np.array(values))
    with pytest.raises(ValueError, match=r"ind|data"):
        Graph(matrix)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_rounding_is_averaged_and_a_real_difference_is_direction(scale):
    close = Graph(np.array([[0, 1, 1e-12], [1 + 2e-7, 0, 1], [0, 1, 0]]) * scale)
    assert not close.directed
    assert_allclose(dense(close)[[0, 1], [1, 0]] / scale, 1 + 1e-7, rtol=1e-14)
    assert Graph(np.array([[0, 1], [1 + 1e-5, 0]]) * scale).directed
    assert Graph(np.array([[0, 1e9, 0], [1e9, 0, 1], [0, 0, 0]]) * scale).directed


def test_directed_overrides_the_input():
    assert_array_equal(dense(Graph(MATRIX, directed=False)), (MATRIX + MATRIX.T) / 2)
    undirected = Graph(MATRIX).to_undirected()
    assert_array_equal(dense(undirected), (MATRIX + MATRIX.T) / 2)
    assert undirected.to_undirected() is undirected
    assert (undirected.n_edges, Graph(undirected, directed=True).n_edges) == (4, 7)


@pytest.mark.parametrize("bad", [-0.5, np.nan, np.inf])
@pytest.mark.parametrize(
    "make",
    [
        lambda w: Graph.from_edges(["a"], ["b"], [w]),
        lambda w: Graph([[0, w], [0, 0]], nodes=["a", "b"]),
        lambda w: Graph(sparse.coo_array([[0, w], [0, 0]]), nodes=["a", "b"]),
        lambda w: Graph(nx.Graph([("a", "b", {"weight": w})])),
        lambda w: Graph(igraph.Graph.TupleList([("a", "b", w)], weights=True)),
    ],
)
def test_a_bad_weight_is_named_with_its_edge(make, bad):
    with pytest.raises(ValueError, match=rf"(?i)edge \('a', 'b'\) has weight {bad}"):
        make(bad)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Graph(np.ones((3, 2))), "shape (3, 2)"),
        (lambda: Graph("edges.csv"), "not str"),
        (lambda: Graph(MATRIX * 1j), "complex"),
        (lambda: Graph(MATRIX, directed="no"), "directed must be"),
        (lambda: Graph(MATRIX, nodes=[1, 2]), "nodes has 2 names"),
        (lambda: Graph(sparse.coo_array((2**31, 2**31))), "more than the limit"),
        (lambda: Graph.from_edges([0, 1], [1]), "target has 1 values"),
        (lambda: Graph.from_edges([0], [1], [1, 2]), "weight has 2 values"),
        (lambda: Graph.from_edges([0], [1], ["heavy"]), "weight must hold real numbers"),
        (lambda: Graph.from_edges([[0, 1]], [[1, 2]]), "source holds a value that is not"),
        (lambda: Graph.from_edges([0], [1], nodes=[0]), "names 1, which is not a node"),
        (lambda: Graph.from_edges([0], [1], nodes=[0, 1, 1]), "holds 1 2 times"),
        (lambda: Graph(MATRIX).positions([-1], "y"), "y names -1"),
    ],
)
def test_bad_input_is_explained(make, message):
    with pytest.raises((ValueError, TypeError), match=re.escape(message)):
        make()


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([(0, 1, 2), (1, 0, 2)], 2),
        ([(0, 1, 2), (0, 1, 2)], 4),
        ([(0, 1, 2), (1, 0, 3)], 5),
        ([(0, 1, 2), (1, 0, 2), (1, 0, 2)], 6),
        ([(0, 1, 0)], 0),
    ],
)
def test_repeated_edges(lines, expected):
    source, target, weight = zip(*lines, strict=True)
    assert_array_equal(dense(Graph.from_edges(source, target, weight)), (1 - np.eye(2)) * expected)
    assert_array_equal(dense(Graph.from_edges(source, target)), 1 - np.eye(2))


def test_a_self_loop_keeps_its_weight():
    assert_array_equal(dense(Graph.from_edges([7], [7], [3])), [[3]])


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize(
    "names",
    [[0, 1, 3], [-5, 2, 10**12], ["007", "7", "NA"], ["-1", "9", "10"], ["C#", "F#", "é"]],
)
def test_names_are_sorted_and_kept(column, names):
    low, middle, high = names
    graph = Graph.from_edges(column([high, middle]), column([middle, low]), directed=True)
    assert graph.nodes.tolist() == names
    assert_array_equal(dense(graph), np.eye(3, k=-1))
    assert_array_equal(graph.positions([high, low], "y"), [2, 0])


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("name", [1, "a"])
def test_a_missing_end_is_refused(column, name):
    with pytest.raises(ValueError, match=r"target\[1\] is"):
        Graph.from_edges([name, name], column([name, None]))


def test_unusual_names_stay_apart():
    assert Graph.from_edges([1, "1"], [(0, 1), 2**70]).nodes.tolist() == [1, 2**70, "1", (0, 1)]
    huge = np.array([2**64 - 1, 2**64 - 2], np.uint64)
    assert Graph.from_edges(huge, [-1, -1]).nodes.tolist() == [-1, 2**64 - 2, 2**64 - 1]


def test_nodes_gives_the_order_and_keeps_lone_nodes():
    graph = Graph.from_edges(["a"], ["b"], directed=True, nodes=["z", "b", "a"])
    assert graph.nodes.tolist() == ["z", "b", "a"]
    assert_array_equal(np.argwhere(dense(graph)), [[2, 1]])


@pytest.mark.parametrize("step", [1, 3, 10**12])
def test_many_edges_match_scipy_in_any_order_on_any_threads(step):
    rng = np.random.default_rng(0)
    (source, target), weight = rng.integers(900, size=(2, 300_000)), rng.random(300_000)
    one = Graph.from_edges(source * step, target * step, weight, directed=True, n_jobs=1)
    other = Graph.from_edges(source[::-1], target[::-1], weight[::-1], directed=True, n_jobs=3)
    assert_array_equal(dense(one), dense(other))
    assert_allclose(dense(one), sparse.coo_array((weight, (source, target))).toarray())


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("weight", ["weight", "cost", None])
def test_other_libraries_give_the_matrix_of_networkx(kind, weight):
    theirs = kind([("z", (0, 1), {"weight": 2}), ((0, 1), "z", {"weight": 2, "cost": 5}), (3, 3)])
    theirs.add_node("lone")
    expected = nx.to_numpy_array(theirs, weight=weight)
    for source in (theirs, igraph.Graph.from_networkx(theirs, vertex_attr_hashable="name")):
        graph = Graph(source, weight=weight)
        assert (graph.nodes.tolist(), graph.directed) == (list(theirs), theirs.is_directed())
        assert_array_equal(dense(graph), expected)
        assert_array_equal(nx.to_numpy_array(graph.to_networkx(), list(theirs)), expected)


@pytest.mark.parametrize(
    "graph",
    [Graph(np.zeros((0, 0))), Graph.from_edges([], []), Graph(nx.Graph()), Graph(igraph.Graph())],
)
def test_a_graph_may_have_no_nodes(graph):
    assert (graph.n_nodes, graph.n_edges, graph.directed) == (0, 0, False)
    assert len(graph.components()) == len(graph.to_networkx()) == 0


def test_views_are_read_only_and_outlive_the_graph():
    graph = Graph(MATRIX, nodes=list("abcd"))
    matrix, nodes = graph.to_scipy(), graph.nodes
    del graph
    gc.collect()
    for array in (matrix.data, matrix.indices, matrix.indptr, nodes):
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True
    assert_array_equal(matrix.toarray(), MATRIX)


def test_pickling_keeps_everything():
    graph = pickle.loads(pickle.dumps(Graph(MATRIX, nodes=list("abcd"))))
    assert (graph.nodes.tolist(), graph.directed) == (list("abcd"), True)
    assert_array_equal(dense(graph), MATRIX)


def test_components_match_scipy():
    matrix = sparse.random(200, 200, 0.004, random_state=0)
    assert_array_equal(Graph(matrix).components(), connected_components(matrix)[1])


def test_a_matrix_is_not_a_graph_but_can_be_converted():
    graph = as_graph(MATRIX)
    assert as_graph(graph) is graph
    assert [is_graph(x) for x in (MATRIX, graph, nx.Graph(), igraph.Graph())] == [0, 1, 1, 1]


def test_other_graph_libraries_are_not_imported():
    code = (
        "import sys, suffuse; suffuse.Graph([[0]]); print({'networkx', 'igraph'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
