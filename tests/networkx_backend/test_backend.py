"""`backend="suffuse"` against networkx itself. Its entry points need an installed package."""

import pickle
import subprocess
import sys
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from networkx import community

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")
KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
LPA = [
    community.asyn_lpa_communities,
    community.fast_label_propagation_communities,
    community.label_propagation_communities,
]
SEEDED = [community.louvain_communities, community.leiden_communities, *LPA[:2]]


def tangle(kind, loops=True):
    """Names of mixed types, a lone node, repeated edges, and edges that lack an attribute."""
    rng, graph = np.random.default_rng(0), kind()
    names = [*range(20), *"abcdefghij", *((0, i) for i in range(10))]
    graph.add_nodes_from(["alone", *names])
    for i, j in rng.integers(40, size=(120, 2)):
        if loops or i != j:
            graph.add_edge(names[i], names[j], **{str(rng.choice(["weight", "w"])): rng.random()})
    return graph


def test_importing_networkx_loads_only_the_description():
    code = "import sys, networkx; print(*networkx.pagerank.backends, *sys.modules, sep='\\n')"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert words[:2].count("suffuse") == 1
    assert [word for word in words if word.startswith("suffuse.")] == ["suffuse.networkx_backend"]
    assert not {"numpy", "scipy"} & set(words)


@pytest.mark.parametrize("kind", KINDS)
def test_pagerank_and_modularity_agree_whatever_weight_was_cached(kind):
    graph = tangle(kind)
    options = {"personalization": {"a": 1, 3: 2, "no node": 5}, "dangling": {(0, 1): 1}}
    options |= {"nstart": {0: 1}, "tol": 1e-13, "max_iter": 1000}
    halves = [list(graph)[:15], list(graph)[15:]]
    for weight in ("weight", None, "w"):
        ours = nx.pagerank(graph, 0.7, weight=weight, **options, backend="suffuse")
        assert list(ours) == list(graph)
        assert ours == pytest.approx(nx.pagerank(graph, 0.7, weight=weight, **options), abs=1e-10)
        score = community.modularity(graph, iter(halves), weight, 1.3, backend="suffuse")
        assert score == pytest.approx(community.modularity(graph, halves, weight, 1.3))
    assert nx.utils.graphs_equal(pickle.loads(pickle.dumps(graph)), graph)


def test_pagerank_fails_to_converge_when_networkx_does():
    def converges(max_iter, backend):
        try:
            return bool(nx.pagerank(tangle(nx.DiGraph), max_iter=max_iter, backend=backend))
        except nx.PowerIterationFailedConvergence:
            return False

    expected = [converges(max_iter, "networkx") for max_iter in range(50)]
    assert set(expected) == {False, True}
    assert [converges(max_iter, "suffuse") for max_iter in range(50)] == expected


def test_a_new_edge_is_seen():
    graph = nx.path_graph(3)
    nx.pagerank(graph, backend="suffuse")
    graph.add_edge(0, 2)
    assert nx.pagerank(graph, backend="suffuse") == pytest.approx(dict.fromkeys(graph, 1 / 3))


@pytest.mark.parametrize("function", SEEDED)
def test_every_kind_of_seed_repeats(function):
    graph = tangle(nx.Graph, loops=False)
    for make in (int, np.random.RandomState, np.random.default_rng):
        first, second = (list(function(graph, seed=make(1), backend="suffuse")) for _ in range(2))
        assert first == second
        assert community.is_partition(graph, first)


@pytest.mark.parametrize("function", [*SEEDED, LPA[2]])
@pytest.mark.parametrize("n_nodes", [0, 2])
def test_nodes_without_edges_stay_alone(function, n_nodes):
    found = function(nx.empty_graph(n_nodes), backend="suffuse")
    assert list(found) == [{node} for node in range(n_nodes)]


def test_louvain_is_as_good_as_networkx_and_stops_at_the_threshold():
    graph = nx.grid_2d_graph(12, 12)
    ours, theirs = (
        community.louvain_communities(graph, seed=0, backend=name) for name in ("suffuse", None)
    )
    assert community.modularity(graph, ours) > community.modularity(graph, theirs) - 0.02
    first, *_, last = community.louvain_partitions(graph, seed=0, backend="suffuse")
    assert last == ours
    assert community.louvain_communities(graph, threshold=1, seed=0, backend="suffuse") == first


@pytest.mark.parametrize("function", LPA)
def test_each_node_ends_with_a_commonest_label_as_networkx_counts_them(function):
    graph = tangle(nx.MultiGraph, loops=False)
    graph.add_edges_from(list(graph.edges())[::5] * 3)
    found = function(graph, backend="suffuse")
    labels = {node: number for number, nodes in enumerate(found) for node in nodes}
    for node in graph:
        each_edge = function is community.fast_label_propagation_communities
        voters = [to for _, to in graph.edges(node)] if each_edge else graph[node]
        votes = Counter(map(labels.get, voters))
        assert votes[labels[node]] == max(votes.values(), default=0)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (nx.pagerank, {"alpha": 1}),
        (nx.pagerank, {"personalization": {0: 3, 1: -1}}),
        (nx.pagerank, {"weight": lambda *_: 1}),
        (nx.pagerank, {"colour": "red"}),
        (community.louvain_communities, {"resolution": -1}),
        *((function, {}) for function in LPA),
    ],
)
def test_unsupported_calls_are_declined(function, options):
    with pytest.raises(NotImplementedError, match="for the given arguments"):
        function(nx.Graph([(0, 1), (1, 1)]), **options, backend="suffuse")


def test_negative_weights_are_left_to_networkx():
    graph = nx.Graph([(0, 1, {"weight": 3}), (1, 2, {"weight": -1})])
    parts = [{0, 1}, {2}]
    expected = community.modularity(graph, parts)
    with pytest.raises(NotImplementedError) as caught:
        community.modularity(graph, parts, backend="suffuse")
    assert "has weight -1" in str(caught.value.__cause__)
    with nx.config.backend_priority(algos=["suffuse"]):
        assert community.modularity(graph, iter(parts)) == expected


def test_leiden_maximises_the_metric_that_is_named():
    graph = nx.ring_of_cliques(30, 5)

    def found(**options):
        return community.leiden_communities(graph, seed=0, backend="suffuse", **options)

    # Modularity merges such small cliques, and the Potts model does not (Traag et al. 2011).
    cliques = [set(range(first, first + 5)) for first in range(0, 150, 5)]
    assert found(metric="cpm", resolution=0.5) == cliques
    assert len(found(metric="modularity")) < 20
    assert len(found(metric="cpm", resolution=1.5)) == 150
    with pytest.raises(nx.NetworkXError, match="surprise"):
        found(metric="surprise")


def test_the_manuals_characters_form_six_communities_at_any_theta():
    graph, first_levels = nx.les_miserables_graph(), []
    for theta in (0.01, 100):
        options = {"metric": "modularity", "theta": theta, "seed": 0, "backend": "suffuse"}
        assert len(community.leiden_communities(graph, **options)) == 6
        first_levels.append(next(community.leiden_partitions(graph, **options)))
    assert first_levels[0] != first_levels[1]
