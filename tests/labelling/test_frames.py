"""pandas, Polars and Arrow tables give what arrays give, and their names come back."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.datasets import make_blobs

import suffuse as sf

X, TRUTH = make_blobs(60, centers=[[3, 3], [9, 3]], random_state=0)
COLUMNS = {"u": X[:, 0], "v": X[:, 1]}
ROWS = [f"row {i}" for i in range(60, 0, -1)]
Y = [["cat", "dog"][truth] if i < 12 else None for i, truth in enumerate(TRUTH)]
AMOUNTS = [x if i < 12 else None for i, x in enumerate(X[:, 0].tolist())]
EDGES = {"from": list("aabcdde"), "to": list("bccdeff"), "w": [1, 2, 3, 1, 4, 5, 6]}
GRAPH = sf.Graph.from_edges(*EDGES.values())
ESTIMATORS = [
    (sf.LabelPropagation(), Y),
    (sf.LabelSpreading("rbf"), Y),
    (sf.GraphClassifier(), Y),
    (sf.GraphRegressor(), AMOUNTS),
    (sf.SpectralClustering(2), Y),
    (sf.AffinityPropagation(2), Y),
    (sf.MAHR(), TRUTH),
    (sf.NMF(1), Y),
]


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def table(request):
    return request.param


def column(table, values):
    return table({"values": values})["values"]


def assert_same(found, expected):
    if isinstance(expected, sf.Graph):
        assert_array_equal(found.nodes, expected.nodes)
        assert_allclose(found.to_scipy().toarray(), expected.to_scipy().toarray())
    elif hasattr(expected, "to_frame"):
        pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    else:
        assert_array_equal(found, expected)


NAMING = {
    "nearest_neighbors": lambda X, y: sf.nearest_neighbors(X, 3),
    "knn_graph": lambda X, y: sf.knn_graph(X),
    "epsilon_graph": lambda X, y: sf.epsilon_graph(X, 1),
    "NeighborIndex": lambda X, y: sf.NeighborIndex(X).graph(),
    "label": sf.label,
    "label with features": lambda X, y: sf.label(sf.knn_graph(X), y, features=X),
    "find_label_errors": sf.find_label_errors,
}
PLAIN = {
    "suggest": lambda X, y: sf.suggest(X, y, 3),
    "queries": lambda X, y: sf.nearest_neighbors(X, 3, queries=X).indices,
    "bandwidth": lambda X, y: sf.bandwidth(X),
    "gaussian_affinity": lambda X, y: sf.gaussian_affinity(X),
    "polynomial_affinity": lambda X, y: sf.polynomial_affinity(X),
    "sigmoid_affinity": lambda X, y: sf.sigmoid_affinity(X),
}
# Each takes a function that makes a column of one value per node.
PER_NODE = {
    "label": lambda c: sf.label(GRAPH, c(["x", None, None, None, "y", None])),
    "label_propagation": lambda c: sf.label_propagation(GRAPH, c([1, 1, *[None] * 3, 2])).proba,
    "mu": lambda c: sf.label_propagation(GRAPH, {"a": 0, "f": 1}, c([1, 2, 3, 4, 5, 6])),
    "label_spreading": lambda c: sf.label_spreading(GRAPH, c(["x", *[None] * 4, "y"])),
    "poisson_learning": lambda c: sf.poisson_learning(GRAPH, c([0, -1, -1, -1, 1, -1])),
    "propagate_values": lambda c: sf.propagate_values(GRAPH, c([0.5, *[None] * 4, 2.0])),
    "energy": lambda c: sf.energy(GRAPH, c([1, 2, 4, 8, 9, 9])),
    "gradient": lambda c: sf.gradient(GRAPH, c([1, 2, 4, 8, 9, 9])),
    "rayleigh_quotient": lambda c: sf.rayleigh_quotient(GRAPH, c([1, 2, 4, 8, 9, 9])),
    "pagerank": lambda c: sf.pagerank(GRAPH, personalization=c([1, 0, 0, 2, 0, 0])),
    "louvain": lambda c: sf.louvain(GRAPH, fixed=c(["x", *[None] * 4, "y"])),
    "leiden": lambda c: sf.leiden(GRAPH, fixed=c(["x", *[None] * 4, "y"])),
    "lpa": lambda c: sf.lpa(GRAPH, initial=c(list("xxxyyy"))),
    "modularity": lambda c: sf.metrics.modularity(GRAPH, c(list("xxyyyy"))),
    "conductance": lambda c: sf.metrics.conductance(GRAPH, c(list("xxyyzz"))),
    "normalized_cut": lambda c: sf.metrics.normalized_cut(GRAPH, c(list("xxyyyy"))),
}


@pytest.mark.parametrize("name", NAMING | PLAIN)
def test_features_and_labels_may_be_tables(table, name):
    call = (NAMING | PLAIN)[name]
    assert_same(call(table(COLUMNS), column(table, Y)), call(X, Y))


@pytest.mark.parametrize("name", NAMING)
def test_the_index_names_the_rows(name):
    found = NAMING[name](pd.DataFrame(X, ROWS), pd.Series(Y, ROWS)[::-1])
    assert found.nodes.tolist() == [ROWS[row] for row in NAMING[name](X, Y).nodes]


@pytest.mark.parametrize("name", PER_NODE)
def test_a_value_for_each_node_may_be_a_column(table, name):
    assert_same(PER_NODE[name](lambda values: column(table, values)), PER_NODE[name](list))


@pytest.mark.parametrize("name", PER_NODE)
def test_a_series_that_is_indexed_by_node_goes_by_name(name):
    found = PER_NODE[name](lambda values: pd.Series(values, GRAPH.nodes).iloc[[3, 0, 5, 1, 2, 4]])
    assert_same(found, PER_NODE[name](list))


def test_a_series_may_weigh_a_few_nodes():
    weights = {"e": 1, "a": 3}
    assert_same(sf.pagerank(GRAPH, 0.8, pd.Series(weights)), sf.pagerank(GRAPH, 0.8, weights))


CATEGORIES = [
    pd.Categorical,
    lambda names: pl.Series(names, dtype=pl.Categorical),
    lambda names: pa.array(names).dictionary_encode(),
]


def test_edges_may_be_columns(table):
    edges = table(EDGES)
    assert_same(sf.Graph.from_edges(edges["from"], edges["to"], edges["w"]), GRAPH)
    with pytest.raises(ValueError, match="from_edges"):
        sf.Graph(edges)


@pytest.mark.parametrize("category", CATEGORIES)
def test_names_and_labels_may_be_categories(category):
    ends = category(EDGES["from"]), category(EDGES["to"])
    assert_same(sf.Graph.from_edges(*ends, EDGES["w"]), GRAPH)
    assert_same(sf.label(X, category(Y)), sf.label(X, Y))


def test_the_header_of_a_square_table_names_the_nodes(table):
    assert_same(
        sf.Graph(table(dict(zip("abcdef", GRAPH.to_scipy().toarray(), strict=True)))), GRAPH
    )


def test_the_columns_of_a_square_frame_follow_its_index():
    frame = pd.DataFrame(GRAPH.to_scipy().toarray(), GRAPH.nodes, GRAPH.nodes)
    assert_same(sf.Graph(frame[list("fbadce")]), GRAPH)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize(
    "method",
    [
        sf.pagerank,
        sf.louvain,
        sf.leiden,
        sf.lpa,
        sf.slpa,
        lambda graph: sf.spectral_clustering(graph, 2),
        lambda graph: sf.spectral_embedding(graph, 2),
        lambda graph: sf.label(graph, {"a": "x", "f": "y"}),
        lambda graph: sf.propagate_values(graph, {"a": 1}),
    ],
)
def test_node_names_come_back_in_any_table(method, backend):
    assert set(np.asarray(method(GRAPH).to_frame(backend)["node"])) == set("abcdef")


def test_the_header_names_the_labels(table):
    tags = {"left": X[:, 0] < 6, "far left": X[:, 0] < 3, "high": X[:, 1] > 3}
    found = sf.label_communities(table(COLUMNS), table(tags), 2, n_splits=2, n_init=1)
    assert found.nodes.tolist() == list(tags)
    expected = sf.MAHR().fit(X, np.column_stack(list(tags.values()))).predict(X)
    assert_array_equal(sf.MAHR().fit(table(COLUMNS), table(tags)).predict(table(COLUMNS)), expected)


def output(model, rows):
    for method in ("predict", "transform"):
        if hasattr(model, method):
            return getattr(model, method)(rows)
    return model.labels_


@pytest.mark.parametrize(("model", "y"), ESTIMATORS, ids=[repr(m) for m, _ in ESTIMATORS])
def test_estimators_take_tables(table, model, y):
    fitted = clone(model).fit(table(COLUMNS), column(table, y))
    assert fitted.feature_names_in_.tolist() == ["u", "v"]
    assert_array_equal(output(fitted, table(COLUMNS)), output(clone(model).fit(X, y), X))


@pytest.mark.parametrize(("model", "y"), ESTIMATORS[:5], ids=[repr(m) for m, _ in ESTIMATORS[:5]])
def test_estimators_name_their_results_but_take_y_by_position(model, y):
    found = clone(model).fit(pd.DataFrame(X, ROWS), pd.Series(y, ROWS[::-1])).result_.to_frame()
    expected = clone(model).fit(X, y).result_.to_frame().assign(node=ROWS).set_axis(ROWS)
    pd.testing.assert_frame_equal(found, expected)


def test_nmf_can_return_a_frame_with_the_index():
    weights = sf.NMF(1).set_output(transform="pandas").fit_transform(pd.DataFrame(X, ROWS))
    assert (weights.index.tolist(), weights.columns.tolist()) == (ROWS, ["nmf0"])


@pytest.mark.parametrize("nodes", [[0, 1, 2, 3, 4, 5], [50, 40, 30, 20, 10, 0], list("uvwxyz")])
def test_a_column_of_labels_follows_its_shuffled_features_to_their_nodes(nodes):
    graph = sf.Graph(np.kron(np.eye(2), 1 - np.eye(3)), nodes=nodes)
    kinds = ["a", None, None, None, None, "b"]
    frame = pd.DataFrame({"size": [0.1, 0.2, 0.3, 5.1, 5.2, 5.3], "kind": kinds}, nodes)
    result = sf.label(graph, "kind", features=frame.iloc[[5, 3, 1, 4, 0, 2]])
    assert result.labels.tolist() == list("aaabbb")


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(list("hgfedcba"), name="id"),
        pd.Index(range(17, 9, -1)),
        pd.MultiIndex.from_product([["x", "y"], range(4)], names=["shop", "day"]),
        pd.date_range("2024-01-01", periods=8, tz="Europe/Paris", name="day"),
    ],
)
def test_a_result_joins_to_its_frame(index):
    frame = pd.DataFrame({"x": [0.0, 0.1, 0.2, 0.3, 5.0, 5.1, 5.2, 5.3]}, index=index)
    y = ["a", None, None, None, "b", None, None, None]
    result = sf.label(frame, y)
    graph = pickle.loads(pickle.dumps(sf.knn_graph(frame, 3)))
    votes = sf.combine_votes(pd.DataFrame({"ann": list("aaaabbbb")}, index))
    others = votes, sf.label(graph, y), sf.label_spreading(graph, y)
    for each in (
        sf.pagerank(graph),
        sf.leiden(result.graph),
        sf.lpa(graph),
        sf.spectral_clustering(graph, 2),
        sf.spectral_embedding(graph, 2),
        sf.propagate_values(graph, frame["x"]),
    ):
        assert each.to_frame().index.tolist() == index.tolist()
    for each in (result, result.model.predict(frame), sf.label(result, y), *others):
        assert each.to_frame().index.names == index.names
        assert frame.join(each.to_frame())["label"].tolist() == list("aaaabbbb")
    assert (
        frame.join(sf.find_clusters(frame, 2).to_frame())["cluster"].tolist() == [0] * 4 + [1] * 4
    )


def test_a_list_of_images_is_named_by_its_paths(tmp_path):
    paths = [tmp_path / f"{shade}.png" for shade in (0, 10, 20, 200, 210, 220)]
    for path in paths:
        Image.new("L", (8, 8), int(path.stem)).save(path)
    result = sf.label(paths, {0: "dark", 5: "light"})
    for each in (result, result.model.predict(paths), sf.find_clusters(paths)):
        assert each.to_frame()["node"].tolist() == list(map(str, paths))
