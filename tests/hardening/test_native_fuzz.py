"""Every native function answers damaged arrays with a result or an error, never with a panic.

Each has one valid call here. A case replaces one or more of its arrays, sizes or graphs.
"""

import inspect
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import suffuse as sf
from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse._core import affinity, approximate, community, distributed, graph, lpa, multilabel
from suffuse._core import propagate as solvers

RUN = Runtime(2)
N = 40
X = np.random.default_rng(0).normal(size=(N, 3))
ROWS = np.arange(N, dtype="i4")
HALVES = ROWS // (N // 2)
ONES = np.ones(N)


def ring(n):
    nodes = np.arange(n, dtype="u4")
    return graph.from_edges(n, nodes, np.roll(nodes, 1), None, False, None, RUN)


def messages(width):
    return tuple(np.zeros(shape, "f4") for shape in ((N, width), (N, width), N, N))


CSR = ring(N)
PARTS = (CSR.indptr.copy(), CSR.indices.copy(), np.ones(2 * N))
UNSIGNED = [part.astype("u4") for part in PARTS[:2]]
NEAREST, DISTANCES = affinity.exact_neighbors(X, None, None, 3, RUN)
BRIDGE = ROWS[[X[:, 0].argmin(), X[:, 0].argmax()]]
TREE = approximate.routing_tree(X, ROWS, 0, RUN)
INDEX = _core.sparse.invert(PARTS, False, RUN)
TAGS = np.array([HALVES == 0, X[:, 0] > 0])
STEPS = multilabel.mahr(X, ROWS[:3], TAGS, 3, True, RUN)


class Fields(SimpleNamespace):
    """An argument whose attributes the native module reads."""


FINDER = Fields(rows=ROWS, next_copies=np.full(N, -1, "i4"), csr=CSR)
FINDER.branches, FINDER.order, FINDER.peak = TREE
SOLVING = {"alpha": 0.9, "mu": None, "scores": True, "solver": "auto", "tol": 1e-6, "max_iter": 9}
SEEDS = (ROWS[[0, 20]], np.eye(2))
MOVING = {"resolution": 1.0, "at_random": False, "max_size": 30, "seed": 0}
RANKING = {"damping": 0.85, "tol": 1e-6, "max_iter": 9}
RANKING |= dict.fromkeys(("personalization", "dangling", "start"), ONES / N)
EXAMPLES = (X.astype("f4"), np.eye(2, dtype="f4")[HALVES], ONES[:3])
GROWING = {"n_tries": 2, "min_rows": 1, "seed": 0}
BOOSTING = {"n_rounds": 2, "rate": 0.1, "depth": 2, "penalty": 1.0, **GROWING}
FOREST = _core.trees.forest(*EXAMPLES, n_trees=2, extra=False, runtime=RUN, **GROWING)
TEXTS = ["A lost card", "", "我的猫病了"]
HASHES = _core.text.count_documents(TEXTS, "ngrams", RUN)[0]
# A function, its positional arguments but for the runtime, and perhaps its keywords.
CALLS = [
    (graph.from_edges, (N, ROWS.astype("u4"), HALVES.astype("u4"), ONES, False, None)),
    (graph.from_rows, (*UNSIGNED, PARTS[2], None)),
    (graph.undirected_form, (CSR, False)),
    (graph.components, (CSR,)),
    (graph.median_hops, (CSR, ROWS[:2])),
    (graph.quotient, (CSR, HALVES)),
    (graph.neighbor_means, (CSR, EXAMPLES[0])),
    (graph.relative_degrees, (CSR,)),
    (affinity.first_duplicates, (X,)),
    (affinity.exact_neighbors, (X, ROWS, None, 3)),
    (affinity.exact_neighbors, (X, None, X[:5], 3)),
    (affinity.bridges, (X, ROWS, HALVES, 9.0)),
    (affinity.knn_graph, (NEAREST.ravel(), DISTANCES, (1.0, 1.0, 1.0), None, BRIDGE)),
    (affinity.knn_graph, (NEAREST.ravel(), DISTANCES, (1.0, 0.0, 0.5), 1.0, BRIDGE)),
    (affinity.neighbor_weights, (DISTANCES, None)),
    (affinity.epsilon_graph, (X, 1.0, N * N)),
    (affinity.grid_graph, (X, (5, 8), True, None)),
    (affinity.exponential_affinity, (EXAMPLES[0], EXAMPLES[0][:5])),
    (affinity.dense_affinity, (X, "gaussian", [1.0])),
    (approximate.neighbors, (X, ROWS, 3, (0, False, 0.9, 0.99, False))),
    (approximate.neighbors, (X, ROWS, 3, (0, False, 0.8, 0.85, True))),
    (approximate.routing_tree, (X, ROWS, 0)),
    (approximate.find, (X, FINDER, X[:5], 3)),
    (approximate.bridges, (X, ROWS, CSR, HALVES, 9.0, 0)),
    (_core.sparse.first_duplicates, (PARTS,)),
    (_core.sparse.invert, (PARTS, False)),
    (_core.sparse.multiply, (*PARTS[:2], PARTS[2].astype("f4"), ROWS, EXAMPLES[0])),
    (_core.text.split_words, (TEXTS,)),
    (_core.text.count_documents, (TEXTS, "stems")),
    (_core.text.tfidf, (TEXTS, HASHES, np.ones(len(HASHES), "f4"), "ngrams", 2.0)),
    (INDEX.neighbors, (PARTS, 3)),
    (INDEX.bridges, (HALVES, 9.0)),
    (INDEX.epsilon_graph, (1.5, N * N)),
    (community.maximize_modularity, (CSR, False, (HALVES, ROWS < 2)), {"leiden": None, **MOVING}),
    (community.maximize_modularity, (CSR, True, (HALVES, ROWS < 2)), {"leiden": (2, 1), **MOVING}),
    (
        community.maximize_modularity,
        (CSR, True, None),
        {"leiden": (2, 1), "potts": True, "negative": CSR, **MOVING},
    ),
    (community.small_clusters, (CSR, 8, 0.1)),
    (community.modularity, (CSR, False, HALVES)),
    (lpa.propagate, (CSR, ROWS, ROWS < 2, False, False, False, 9, 0)),
    (lpa.propagate, (CSR, ROWS, ROWS < 2, True, True, True, 9, 0)),
    (lpa.memories, (CSR, 5, False, False, 0)),
    (lpa.cover, (CSR, lpa.memories(CSR, 5, False, False, 0, RUN), 0.1)),
    (_core.cluster.chebyshev_filter, (*PARTS, X, (3, -2.0, 2.0), True)),
    (_core.cluster.chebyshev_filter, (*PARTS, X, (3, -2.0, 2.0), False)),
    (_core.cluster.k_means, (X, 3, X[:3], 2, 0)),
    (_core.cluster.update_messages, (-DISTANCES.astype("f4"), NEAREST, messages(3), (0.5, 0.5))),
    (_core.cluster.update_messages, (np.eye(N, dtype="f4"), None, messages(N), (0.5, 0.5))),
    (distributed.multiply, (*PARTS, X)),
    (distributed.vote, (CSR, (5, 20), 5, ROWS.astype("u4"), False, 0)),
    (multilabel.mahr, (X, ROWS[:3], TAGS, 3, True)),
    (multilabel.mahr, (PARTS, ROWS, TAGS, 3, True)),
    (multilabel.predict, (STEPS, 2, X)),
    (solvers.solve, (CSR, False, "clamp", *SEEDS), SOLVING | {"mu": ONES[:2]}),
    (solvers.solve, (CSR, True, "spreading", *SEEDS), SOLVING),
    (solvers.solve, (CSR, False, "poisson", *SEEDS), SOLVING),
    (solvers.sample, (CSR, SEEDS[0], ROWS[:2], ONES[:2], (1, 2), ROWS[:4], [0.9], 1e-3)),
    (solvers.spread_top_scores, (CSR, ((0, 0, 1.0), (20, 1, 1.0)), 0.9, 3)),
    (solvers.energy, (CSR, X)),
    (_core.trees.forest, EXAMPLES, {"n_trees": 2, "extra": False, **GROWING}),
    (_core.trees.forest, EXAMPLES, {"n_trees": 2, "extra": True, **GROWING}),
    (_core.trees.boost, (*EXAMPLES, ONES[:2]), {"loss": "squared", **BOOSTING}),
    (_core.trees.boost, (*EXAMPLES, ONES[:2]), {"loss": "softmax", **BOOSTING}),
    (_core.trees.predict, (tuple(FOREST[0]), tuple(FOREST[1]), EXAMPLES[0], 2)),
    (
        _core.rank.related_nodes,
        (CSR, False, ROWS),
        {"k": 3, "damping": 0.5, "tol": 0.01, "relaxation": 1.0, "incoming_share": 0.5},
    ),
    (_core.rank.pagerank, (CSR,), {"power": True, **RANKING}),
    (_core.rank.pagerank, (CSR,), {"power": False, **RANKING}),
]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].__name__)


def damaged_arrays(array):
    yield from (array[:0], array[:1], array[:-1], array[::2], array[::-1].copy())
    yield from (np.concatenate([array, array]), np.zeros_like(array))
    if array.ndim == 2:
        yield from (array[:, :0].copy(), array[:, :-1].copy(), array.T.copy())
    floats = (np.nan, np.inf, -1, 1e38 if array.itemsize == 4 else 1e300, N)
    for value in floats if array.dtype.kind == "f" else (-1, -2, 0, N, 2**31 - 1):
        for place in (0, array.size // 2, array.size - 1) if array.size else ():
            changed = array.copy()
            changed.flat[place] = np.array(value).astype(array.dtype)
            yield changed


def damages(value, path=()):
    """Each way to spoil one part of `value`: where, and what to put there."""
    if isinstance(value, tuple | dict | Fields):
        parts = vars(value) if isinstance(value, Fields) else value
        for key, part in enumerate(parts) if isinstance(parts, tuple) else parts.items():
            yield from damages(part, (*path, key))
    elif isinstance(value, np.ndarray):
        yield from ((path, array) for array in damaged_arrays(value))
    elif isinstance(value, graph.Csr):
        yield from ((path, ring(n)) for n in (0, 1, N - 1, 2 * N))
    elif type(value) is int:
        yield from ((path, number) for number in (-1, 0, 1, N, N + 1))


def replaced(value, path, part):
    if not path:
        return part
    key, *rest = path
    if isinstance(value, Fields):
        return Fields(**replaced(vars(value), path, part))
    if isinstance(value, dict):
        return value | {key: replaced(value[key], rest, part)}
    return (*value[:key], replaced(value[key], rest, part), *value[key + 1 :])


def run(function, positional, keywords=None):
    runtime = (
        {} if function in (graph.components, affinity.exponential_affinity) else {"runtime": RUN}
    )
    return function(*positional, **keywords or {}, **runtime)


def test_every_native_function_has_a_call():
    owners = [module for _, module in inspect.getmembers(_core, inspect.ismodule)] + [INDEX]
    functions = {
        function
        for owner in owners
        for name, function in inspect.getmembers(owner, inspect.isbuiltin)
        if not name.startswith("_")
    }
    assert functions == {call[0] for call in CALLS}


@each_call
def test_one_damaged_argument(call):
    run(*call)
    for path, part in damages(call):
        with suppress(ValueError, TypeError, OverflowError):
            run(*replaced(call, path, part))


@pytest.mark.parametrize(
    "call", [call for call in CALLS if any(damages(call))], ids=lambda call: call[0].__name__
)
@settings(max_examples=20)
@given(data=st.data())
def test_several_damaged_arguments(call, data):
    ways = list(damages(call))
    for way in data.draw(st.lists(st.integers(0, len(ways) - 1), min_size=2, max_size=4)):
        call = replaced(call, *ways[way])
    with suppress(ValueError, TypeError, OverflowError):
        run(*call)


@settings(max_examples=200)
@given(st.lists(st.integers(0, 5), max_size=5), st.lists(st.integers(0, 4), max_size=5))
def test_compressed_rows_are_accepted_only_if_well_formed(indptr, indices):
    n = len(indptr) - 1
    arrays = np.array(indptr, "u4"), np.array(indices, "u4"), np.ones(len(indices))
    in_order = n >= 0 and indptr == sorted(indptr) and (indptr[0], indptr[-1]) == (0, len(indices))
    if in_order and all(index < n for index in indices):
        assert graph.from_rows(*arrays, None, RUN).n_nodes == n
    else:
        with pytest.raises(ValueError, match=r"\w"):
            graph.from_rows(*arrays, None, RUN)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("field", ["indptr", "indices"])
@pytest.mark.parametrize("value", [-1, 2**31 - 1])
@pytest.mark.parametrize("n_entries", [0, 2 * N])
@pytest.mark.parametrize("function", [sf.Graph, sf.pagerank, sf.knn_graph])
def test_a_scipy_matrix_that_was_edited_is_refused(kind, field, value, n_entries, function):
    matrix = kind(PARTS[::-1], (N, N), copy=True)
    getattr(matrix, field)[7] = value
    matrix.indptr[-1] = n_entries
    with pytest.raises(ValueError, match=r"\w"):
        function(matrix)
