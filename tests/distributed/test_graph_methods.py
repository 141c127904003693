"""PageRank, propagation and LPA on a cluster give the local answers."""

import os
import pickle
import signal
import subprocess
import sys
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from suffuse import distributed as sfd
from suffuse._base.runtime import ProgressBar
from suffuse.distributed import _graph
from suffuse.distributed._edges import check_edges


def random_edges(weighted=True, named=False, n_nodes=40, n_edges=160):
    """With repeats, loops, edges listed both ways, weights of 0, a dead end and an island."""
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(n_nodes, size=(n_edges, 2)), columns=["source", "target"])
    edges["weight"] = rng.integers(4, size=n_edges) * 0.3
    mirrored = edges[:20].rename(columns={"source": "target", "target": "source"})
    odd = pd.DataFrame([(1, 1, 2.0), (2, 900, 1.0), (901, 902, 1.0)], columns=edges.columns)
    edges = pd.concat([edges, mirrored, edges[15:30], odd], ignore_index=True)
    if named:
        edges[["source", "target"]] = "n" + edges[["source", "target"]].astype(str)
    return edges if weighted else edges.drop(columns="weight")


def local(edges, directed=False, **options):
    return sf.Graph.from_edges(edges.source, edges.target, edges.get("weight"), directed, **options)


def lazy(edges):
    return dd.from_pandas(edges, npartitions=3)


def assert_same_ranking(frame, expected, tol=2e-8):
    found = frame.compute()
    assert found.node.tolist() == expected.nodes.tolist()
    assert np.abs(found.score - expected.scores).sum() <= tol


def assert_same_labelling(frame, expected):
    found = frame.compute()
    np.testing.assert_allclose(found.filter(like="proba_"), expected.proba, atol=1e-5)
    pd.testing.assert_frame_equal(
        found.iloc[:, :4], expected.to_frame(), check_dtype=False, atol=1e-5
    )


@pytest.mark.parametrize(
    ("weighted", "named", "directed", "n_blocks"),
    [(True, True, True, 3), (False, False, True, 1), (True, False, False, None)],
)
def test_pagerank_equals_the_local_one(client, weighted, named, directed, n_blocks):
    edges = random_edges(weighted, named)
    frame = sfd.pagerank(lazy(edges), 0.6, directed=directed, n_blocks=n_blocks)
    assert_same_ranking(frame, sf.pagerank(local(edges, directed), 0.6))
    assert frame.attrs["converged"]


def test_personalized_pagerank_goes_from_parquet_to_parquet(client, tmp_path, capsys):
    edges = random_edges(named=True)
    edges["weight"] *= 1e300
    edges.to_parquet(tmp_path / "edges.parquet")
    options = {"damping": 0.5, "personalization": {"n2": 3, "n7": 1}, "dangling": ["n5"]}
    sfd.pagerank(tmp_path / "edges.parquet", progress=True, **options).to_parquet(tmp_path / "out")
    expected = sf.pagerank(local(edges, True), **options)
    assert_same_ranking(dd.read_parquet(tmp_path / "out"), expected)
    assert "PageRank" in capsys.readouterr().err


def test_blocks_and_partitions_may_be_empty(client):
    edges = pd.DataFrame({"source": [10**12, -5, 0], "target": [-5, 7, 0]})
    frame = lazy(edges)
    frame, graph = frame[frame.source != 0], local(edges[:2])
    steps = {"tol": 0, "method": "power", "max_iter": 3}
    ranking = sfd.pagerank(frame, directed=False, n_blocks=5, **steps)
    assert_same_ranking(ranking, sf.pagerank(graph, **steps), 1e-14)
    y = {7: "a", -5: "b"}
    labelling = sfd.label_spreading(frame, y, n_blocks=5, proba=True)
    assert_same_labelling(labelling, sf.label_spreading(graph, y))
    found = sfd.lpa(frame, fixed={-5: 4}, n_blocks=5).compute()
    assert found.community.tolist() == [4, 4, 4]


def test_no_edges_give_no_rows_or_the_listed_nodes(client):
    frame = lazy(random_edges()[:0])
    assert len(sfd.pagerank(frame).compute()) == len(sfd.lpa(frame).compute()) == 0
    assert len(sfd.label_spreading(frame, {}).compute()) == 0
    found = sfd.pagerank(frame, nodes=["b", "a"]).compute()
    assert (found.node.tolist(), found.score.tolist()) == (["b", "a"], [0.5, 0.5])


@pytest.mark.parametrize(
    ("method", "directed", "options"),
    [
        ("label_spreading", False, {}),
        ("label_spreading", True, {"alpha": 0.4}),
        ("label_propagation", False, {}),
        ("label_propagation", False, {"mu": {0: 0.5, 1: 0, 2: 3}}),
    ],
)
def test_labels_equal_the_local_ones(client, method, directed, options):
    edges, y = random_edges(), {0: 5, 1: 6, 2: 7, 3: 5, 4: 8, 5: 9, 900: 6}
    frame = getattr(sfd, method)(lazy(edges), y, directed=directed, proba=True, **options)
    assert_same_labelling(frame, getattr(sf, method)(local(edges, directed), y, **options))


def test_far_nodes_get_their_label_however_small_their_scores(client):
    edges = pd.DataFrame({"source": range(14), "target": range(1, 15)})
    y = dd.from_pandas(pd.DataFrame({"node": [0, 14, 3], "label": ["a", "b", None]}))
    expected = sf.label_spreading(local(edges), {0: "a", 14: "b"}, 1e-3)
    assert_same_labelling(sfd.label_spreading(lazy(edges), y, 1e-3, proba=True), expected)


def test_a_solve_that_is_cut_short_warns_and_still_reaches_every_node(client):
    edges = pd.DataFrame({"source": range(4), "target": range(1, 5)})
    with pytest.warns(sf.ConvergenceWarning):
        frame = sfd.label_propagation(lazy(edges), {0: "a"}, max_iter=1)
    assert frame.compute().label.tolist() == ["a"] * 5


@pytest.mark.filterwarnings("ignore:the labels")
@pytest.mark.parametrize(
    ("weighted", "directed", "options"),
    [
        (False, False, {"seed": 3, "max_iter": 3}),
        (False, True, {"ties": "smallest", "max_iter": 11}),
        (True, False, {"fixed": {0: "x", 9: "y"}, "initial": {4: "z"}, "max_iter": 12}),
    ],
)
def test_lpa_equals_the_local_one(client, weighted, directed, options):
    edges = random_edges(weighted)
    frame = sfd.lpa(lazy(edges), directed=directed, n_blocks=3, **options)
    expected = sf.lpa(local(edges, directed), "synchronous", **options)
    assert frame.compute().community.tolist() == expected.labels.tolist()
    for fact in ("n_iter", "converged", "oscillating", "n_communities"):
        assert frame.attrs[fact] == getattr(expected, fact)


def test_a_block_receives_only_the_rows_that_it_needs(client):
    edges = pd.DataFrame({"source": range(99), "target": range(1, 100)})
    graph = _graph.partition(check_edges(lazy(edges)), n_blocks=3)
    left, right = graph.bounds[1:3]
    received = [[graph.bounds[i] + rows.result() for i, rows in route] for route in graph.routes]
    assert [np.concatenate(rows).tolist() for rows in received] == [
        [left],
        [left - 1, right],
        [right - 1],
    ]


def test_a_block_that_was_spilled_to_disk_can_be_multiplied(client):
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2], "weight": [1, 0.5]})
    [block] = _graph.partition(check_edges(lazy(edges)), n_blocks=1).blocks
    buffers = []
    head = pickle.dumps(block.result(), 5, buffer_callback=buffers.append)
    misaligned = [memoryview(b"-" + bytes(buffer))[1:] for buffer in buffers]
    restored = replace(pickle.loads(head, buffers=misaligned), n_jobs=1)
    assert restored.row_sums().tolist() == [1, 1.5, 0.5]


def test_the_task_graph_stays_bounded(client, cluster, monkeypatch):
    sizes = []
    monkeypatch.setattr(_graph, "CHECKPOINT_EVERY", 3)
    before = set(cluster.scheduler.tasks)

    def count(*_):
        sizes.append(len(cluster.scheduler.tasks.copy().keys() - before))

    monkeypatch.setattr(ProgressBar, "show", count)
    edges, steps = random_edges(), {"tol": 0, "method": "power", "max_iter": 24}
    frame = sfd.pagerank(lazy(edges), progress=True, **steps)
    assert_same_ranking(frame, sf.pagerank(local(edges, True), **steps), 1e-13)
    # Without checkpoints every step would leave four tasks behind.
    assert min(sizes[-6:]) <= max(sizes[:6]) + 8


def test_a_worker_that_is_killed_does_not_change_the_answer(client, monkeypatch):
    victim = min(client.run(os.getpid).values())

    def kill_once(bar, stage, done, total):
        if done == 5:
            os.kill(victim, signal.SIGKILL)

    monkeypatch.setattr(_graph, "CHECKPOINT_EVERY", 3)
    monkeypatch.setattr(ProgressBar, "show", kill_once)
    edges = random_edges()
    frame = sfd.pagerank(lazy(edges), 0.6, progress=True)
    assert_same_ranking(frame, sf.pagerank(local(edges, True), 0.6))
    assert victim not in client.run(os.getpid).values()


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("weight", -0.5, r"row 150 of edges: edge \('n\d+', 'n\d+'\) has weight -0.5"),
        ("weight", np.nan, "row 150 of edges: .* has weight nan"),
        ("target", None, "row 150 of edges: .* lacks an end"),
    ],
)
def test_the_first_bad_row_is_named(client, column, value, message):
    edges = random_edges(named=True)
    edges.loc[[150, 190], column] = value
    with pytest.raises(ValueError, match=message):
        sfd.pagerank(lazy(edges))


def test_bad_arguments_are_named(client):
    edges = lazy(random_edges())
    for call, message in [
        (lambda: sfd.lpa(edges, "asynchronous"), "asynchronous.* has no distributed form"),
        (lambda: sfd.label_spreading(edges, {0: 1}, class_prior=[1]), "no distributed form"),
        (lambda: sfd.label_spreading(edges, {77: 1}), "y names 77"),
        (lambda: sfd.pagerank(edges, personalization={77: 1}), "personalization names 77"),
        (lambda: sfd.pagerank(edges, nodes=range(900)), "an edge names 900"),
        (lambda: sfd.pagerank(edges, n_blocks=0), "n_blocks is 0"),
        (lambda: sfd.pagerank(edges[["source"]]), "no column 'target'"),
        (lambda: sfd.pagerank(edges.astype({"weight": str})), "weight holds"),
        (lambda: sfd.pagerank(random_edges()), "Dask data frame or a Parquet path"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()


def test_the_extra_is_named_when_dask_is_missing():
    code = "import sys; sys.modules['dask'] = None; import suffuse.distributed"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'dask[" in run.stderr
