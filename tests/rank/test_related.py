"""Personalised PageRank by local push, against the dense solution and igraph."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import suffuse as sf
from reference.rank import pagerank
from suffuse.cli import main


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("damping", [0.3, 0.85, 0.99])
@pytest.mark.parametrize("tol", [1, 0.01, 1e-10])
def test_scores_are_within_their_bounds(directed, weighted, damping, tol):
    rng = np.random.default_rng(0)
    weights = (rng.random((40, 40)) < 0.05) * (rng.lognormal(0, 2, (40, 40)) if weighted else 1.0)
    weights = weights if directed else np.maximum(weights, weights.T)
    found = sf.personalized_pagerank(weights, k=5, damping=damping, tol=tol)
    for source, row in enumerate(found.indices):
        exact, listed = pagerank(weights, damping, np.eye(40)[source]), row >= 0
        exact[source] = 0
        gaps = np.abs(found.scores[source] - exact[row] * listed)
        assert (gaps <= found.errors[source] + 1e-13).all()
        assert source not in row
        if tol < 1e-6:
            assert_allclose(found.scores[source], np.sort(exact)[:-6:-1], atol=1e-8)
            assert found.errors[source].max() < 1e-7


def test_the_top_ten_are_those_of_igraph_at_any_thread_count():
    peer = igraph.Graph.from_networkx(nx.powerlaw_cluster_graph(12_000, 5, 0.5, seed=0))
    graph, sources = sf.Graph(peer), range(0, 12_000, 400)
    found, other = (sf.personalized_pagerank(graph, sources, n_jobs=n) for n in (1, 3))
    assert_array_equal(found.scores, other.scores)
    hits = []
    for source, row in zip(sources, found.indices, strict=True):
        exact = np.array(peer.personalized_pagerank(reset_vertices=source))
        exact[source] = 0
        hits.append(exact[row] >= np.sort(exact)[-10] - 1e-12)
    assert np.mean(hits) >= 0.97


def test_a_hub_beside_the_source_is_followed():
    star = sf.Graph.from_edges(np.zeros(60_000, int), np.arange(1, 60_001))
    assert sf.personalized_pagerank(star, [1], 1).scores[0, 0] == pytest.approx(0.85 / 1.85, 0.3)


def test_rows_are_filled_when_few_nodes_can_be_reached():
    path = sf.Graph.from_edges(["a", "b"], ["b", "c"], directed=True)
    found = sf.personalized_pagerank(path, ["c", "a"], 4, damping=0.5)
    assert found.indices.tolist() == [[-1] * 4, [1, 2, -1, -1]]
    assert_allclose(found.scores, [[0] * 4, [2 / 7, 1 / 7, 0, 0]], atol=1e-6)
    assert found.to_frame()[["node", "related"]].to_numpy().tolist() == [["a", "b"], ["a", "c"]]
    assert (sf.personalized_pagerank(path, damping=0).indices == -1).all()
    assert sf.personalized_pagerank(path, []).indices.shape == (0, 10)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"sources": [9]}, "9"), ({"sources": 0}, "list"), ({"k": 0}, "k is"), ({"tol": 0}, "tol is")],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        sf.personalized_pagerank([[0, 1], [1, 0]], **arguments)


def test_the_command_gives_every_source_a_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "e.csv").write_text("source,target\na,b\nb,c\n")
    command = ["rank", "e.csv", "--related", "5", "--damping", "0.5", "-o", "out.csv"]
    assert main(command) == 0
    lines = pd.read_csv("out.csv")
    assert (lines.node + lines.related.fillna("")).tolist() == ["ab", "ac", "bc", "c"]
    assert_allclose(lines.score, [2 / 7, 1 / 7, 1 / 3, np.nan], atol=1e-6)
    assert main([*command, "--personalize", "b"]) == 0
    assert pd.read_csv("out.csv").node.tolist() == ["b"]
