"""The constant Potts model against its definition, igraph and planted groups."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import suffuse as sf
from reference.community import potts_quality
from suffuse.cli import main

each_method = pytest.mark.parametrize("method", [sf.louvain, sf.leiden])


def random_weights(seed, directed, low):
    rng = np.random.default_rng(seed)
    weights = rng.uniform(low, 3, (24, 24)) * (rng.random((24, 24)) < 0.3)
    return weights if directed else np.triu(weights) + np.triu(weights, 1).T


def factions(n, size, degree):
    """Friends within each faction and foes across, on a random graph that shows neither."""
    rng, truth = np.random.default_rng(0), np.arange(n) // size
    ends = rng.integers(n, size=(2, n * degree // 2))
    signs = np.where(truth[ends[0]] == truth[ends[1]], 1.0, -1.0)
    matrix = sparse.coo_array((signs, ends), shape=(n, n))
    return (matrix + matrix.T).tocsr(), truth


@each_method
def test_small_cliques_are_found_beside_a_large_group(method):
    graph = nx.disjoint_union(nx.ring_of_cliques(50, 5), nx.gnp_random_graph(400, 0.3, seed=0))
    graph.add_edge(0, 250)
    truth = np.minimum(np.arange(650) // 5, 50)
    peer = igraph.Graph.from_networkx(graph).community_leiden("CPM", resolution=0.1)
    assert adjusted_rand_score(truth, peer.membership) == 1
    for seed in range(5):
        assert_array_equal(method(graph, 0.1, objective="cpm", seed=seed).labels, truth)
    assert method(graph).n_communities < 51


@each_method
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("low", [0.1, -3])
@pytest.mark.parametrize("resolution", [0, 0.3])
def test_quality_is_the_definition_and_no_merger_gains(method, directed, low, resolution):
    for seed in range(5):
        weights = random_weights(seed, directed, low)
        found = method(weights, resolution, objective="cpm", seed=seed)
        labels = found.labels
        assert found.quality == pytest.approx(potts_quality(weights, labels, resolution, directed))
        assert found.modularity == pytest.approx(sf.metrics.modularity(weights.clip(0), labels))
        for pair in zip(*np.triu_indices(found.n_communities, 1), strict=True):
            merged = np.where(labels == pair[0], pair[1], labels)
            assert potts_quality(weights, merged, resolution, directed) <= found.quality + 1e-5


@pytest.mark.parametrize("ensemble", [1, 4])
def test_no_node_of_a_signed_graph_gains_by_moving(ensemble):
    weights = random_weights(1, False, -3)
    found = sf.leiden(weights, 0.1, ensemble, objective="cpm", n_passes=None)
    for node, goal in np.ndindex(24, found.n_communities + 1):
        moved = np.where(np.arange(24) == node, goal, found.labels)
        assert potts_quality(weights, moved, 0.1, False) <= found.quality + 1e-5


@each_method
def test_a_large_signed_graph_gives_its_factions_at_any_thread_count(method):
    matrix, truth = factions(4000, 1000, 40)
    one, three = (method(matrix, 0, objective="cpm", n_jobs=n_jobs) for n_jobs in (1, 3))
    assert_array_equal(one.labels, three.labels)
    assert one.quality == three.quality
    assert adjusted_rand_score(truth, one.labels) > 0.99


def test_the_default_resolution_is_the_density_in_any_unit():
    weights = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
    found = sf.leiden(weights, objective="cpm")
    assert found.resolution == pytest.approx(78 / (34 * 33 / 2))
    for unit in (2.0**-600, 2.0**600):
        assert_array_equal(sf.leiden(weights * unit, objective="cpm").labels, found.labels)


@pytest.mark.parametrize("directed", [False, True])
def test_every_form_of_a_signed_graph_gives_the_same(directed):
    weights = random_weights(2, directed, -3)
    network = nx.from_numpy_array(weights, create_using=nx.DiGraph if directed else nx.Graph)
    expected = sf.leiden(weights, 0.1, objective="cpm")
    forms = [sparse.csc_array(weights), pd.DataFrame(weights), network]
    for form in [*forms, igraph.Graph.from_networkx(network)]:
        assert sf.leiden(form, 0.1, objective="cpm").quality == pytest.approx(expected.quality)
        with pytest.raises(ValueError, match="not negative"):
            sf.leiden(form)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_weights_must_still_be_finite(bad):
    with pytest.raises(ValueError, match="finite"):
        sf.leiden([[0, -1, bad], [-1, 0, 0], [bad, 0, 0]], objective="cpm")


@pytest.fixture
def signed_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges = "a,b,2\nb,c,1\nc,d,2\na,d,-5\n"
    (tmp_path / "e.csv").write_text("source,target,weight\n" + edges)
    return ["communities", "e.csv", "--objective", "cpm", "--resolution", "0", "-o", "out.csv"]


@pytest.mark.parametrize("name", ["e.csv", "both-ways.csv", "e.parquet", "in.graphml"])
def test_the_command_reads_negative_weights_for_cpm_only(signed_file, name, capsys):
    edges = pd.read_csv("e.csv")
    edges.to_parquet("e.parquet")
    back = edges.rename(columns={"source": "target", "target": "source"})
    pd.concat([edges, back]).to_csv("both-ways.csv", index=False)
    nx.write_graphml(nx.from_pandas_edgelist(edges, edge_attr=True), "in.graphml")
    assert main(["communities", name, *signed_file[2:]]) == 0
    assert pd.read_csv("out.csv").community.tolist() == [0, 0, 1, 1]
    assert "quality 4 " in capsys.readouterr().err
    for command in ("communities", "rank"):
        assert main([command, name]) != 0
        assert "not negative" in capsys.readouterr().err


def test_the_command_starts_from_communities_joined_by_name(signed_file, tmp_path, capsys):
    (tmp_path / "start.csv").write_text("node,community\nd,east\ngone,7\na,5\n")
    assert main([*signed_file, "--initial", "start.csv"]) == 0
    assert "1 line of start.csv" in capsys.readouterr().err
    first = (tmp_path / "out.csv").read_text()
    assert pd.read_csv("out.csv").community.tolist() == ["5", "5", "east", "east"]
    assert main([*signed_file[:-1], "again.csv", "--initial", "out.csv"]) == 0
    assert (tmp_path / "again.csv").read_text() == first


@pytest.mark.parametrize(("lines", "cause"), [("a,1\na,2", "both 1 and 2"), ("x,1", "no node")])
def test_a_start_that_does_not_fit_is_refused(signed_file, tmp_path, capsys, lines, cause):
    (tmp_path / "start.csv").write_text(f"node,community\n{lines}\n")
    assert main([*signed_file, "--initial", "start.csv"]) != 0
    assert cause in capsys.readouterr().err


def test_negative_edges_survive_a_table_of_nodes_and_graphml(signed_file, tmp_path):
    (tmp_path / "nodes.csv").write_text("name,age\na,1\nlone,2\n")
    assert main([*signed_file[:-1], "out.graphml", "--nodes", "nodes.csv"]) == 0
    written = nx.read_graphml("out.graphml")
    assert written["a"]["d"]["weight"] == -5
    assert dict(written.nodes("community")) == {"a": 0, "b": 0, "c": 1, "d": 1, "lone": 2}
