"""`label` on a cluster, against the local one."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

import suffuse as sf
from sample_rows import customers, payments, with_note
from suffuse.distributed import _backend, _table, label, label_tags, label_values
from suffuse.targets import as_labels

pytestmark = pytest.mark.usefixtures("client")


def assert_same_labelling(frame, local):
    ours = frame.compute()
    assert ours.node.tolist() == local.nodes.tolist()
    assert ours.reached.tolist() == local.reached.tolist()
    assert ours.label[ours.reached].tolist() == local.labels[local.reached].tolist()
    np.testing.assert_allclose(ours.filter(like="proba_"), local.proba, atol=5e-3)
    np.testing.assert_allclose(ours.novelty, local.novelty, atol=5e-3)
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
    monkeypatch.setattr(_backend, "_CELLS_PER_BLOCK", 800)  # The folds then take two passes.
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


def test_groups_and_a_column_of_only_labelled_rows_are_treated_as_locally():
    table = with_note(customers())
    with pytest.warns(sf.SuffuseWarning, match="'note' cannot help"):
        frame = label(dd.from_pandas(table, npartitions=2), "kind", groups="customer", proba=True)
    local = sf.label(table.drop(columns="note"), "kind", groups="customer")
    assert frame.attrs["columns"]["customer"].reason == "groups"
    assert frame.attrs["columns"]["note"].kind == "left out"
    assert frame.attrs["accuracy_interval"] == pytest.approx(local.accuracy_interval, abs=0.01)
    np.testing.assert_allclose(frame.attrs["per_class"].share, local.per_class.share, atol=0.01)


def g241c():
    """The benchmark's recipe: two unit Gaussians in 241 dimensions, with centres 2.5 apart."""
    rng, truth = np.random.default_rng(0), np.arange(1500) % 2
    direction = rng.normal(size=241)
    X = rng.normal(size=(1500, 241)) + 2.5 * np.outer(truth, direction / np.linalg.norm(direction))
    return (X - X.mean(axis=0)) / X.std(axis=0), truth


@pytest.mark.parametrize(
    "load", [g241c, lambda: load_digits(return_X_y=True)], ids=["g241c", "digits"]
)
def test_accuracy_is_within_a_point_of_the_local_call(load):
    X, truth = load()
    y = np.where(np.random.default_rng(0).permutation(len(X)) < 100, truth, -1)
    ours = label(da.from_array(X, chunks=(700, -1)), y).compute()
    assert ours.reached.all()
    assert (ours.label == truth).mean() == pytest.approx(
        (sf.label(X, y).labels == truth).mean(), abs=0.01
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_frame_with_text_dates_gaps_and_duplicates_gets_the_local_answer(metric):
    rng, group = np.random.default_rng(2), np.arange(60) % 2
    table = pd.DataFrame(
        {
            "size": rng.normal(size=60) + 3 * group,
            "pet": rng.choice(["cat", "dog", None], 60),
            "born": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=60), "D"),
            "kind": np.where(np.arange(60) < 12, np.array(["a", "b"])[group], None),
        }
    )
    table.loc[20, "size"] = table.loc[30] = None
    table = table.iloc[[*range(60), *[40] * 30, 0]].reset_index(drop=True)
    table.loc[90, "kind"] = None
    options = {"metric": metric, "scale": "standard"}
    frame = label(dd.from_pandas(table, npartitions=4), "kind", proba=True, **options)
    local = sf.label(table, "kind", **options)
    ours = assert_same_labelling(frame, local)
    assert np.flatnonzero(~ours.reached).tolist() == [30]
    assert frame.attrs["columns"] == local.columns


def test_wide_embeddings_get_the_local_answer_under_the_cosine_metric():
    rng, truth = np.random.default_rng(6), np.arange(240) % 3
    X = (0.3 * rng.normal(size=(3, 80))[truth] + rng.normal(size=(240, 80))).astype(np.float32)
    X[100], X[101] = 0, 2 * X[50]
    y = dict(enumerate(truth[:30]))
    frame = label(da.from_array(X, chunks=(90, -1)), y, metric="cosine", proba=True, cell_rows=160)
    assert_same_labelling(frame, sf.label(X, y, metric="cosine"))


@pytest.mark.parametrize("repeats", [[2] * 8 + [1] * 112, [3] * 60, [12] * 25])
def test_near_duplicates_are_grouped_or_merged_as_on_one_machine(repeats):
    rng = np.random.default_rng(7)
    truth = np.repeat(np.arange(len(repeats)) % 2, repeats)
    X = np.repeat(rng.normal(size=(len(repeats), 6)), repeats, axis=0) + 2 * truth[:, None]
    X += 1e-6 * rng.normal(size=X.shape)
    y = dict(enumerate(truth[: sum(repeats[:12])]))
    frame = label(da.from_array(X, chunks=(70, -1)), y, proba=True, n_blocks=1)
    assert_same_labelling(frame, sf.label(X, y))


def test_a_sample_finds_the_ids_and_bridges_the_near_islands(monkeypatch):
    monkeypatch.setattr(_table, "_SAMPLE_ROWS", (60, 60))
    island = np.arange(300) // 75
    x = np.random.default_rng(3).random(300) + np.array([0, 1.5, 3, 1000])[island]
    table = dd.from_dict({"n": np.arange(300), "x": x}, npartitions=3)
    frame = label(table, {0: "a", 1: "b"}, scale="none", abstain=False)
    assert frame.attrs["columns"]["n"].kind == "left out"
    assert frame.compute().reached.tolist() == (island < 3).tolist()


def test_a_classifier_of_the_user_is_mapped_over_the_blocks():
    X = np.random.default_rng(4).normal(size=(200, 20))
    y = np.where(np.arange(200) < 60, X[:, 0] > 0, -1)
    candidates = [DecisionTreeClassifier(max_depth=1)]
    frame = label(da.from_array(X, chunks=(70, -1)), y, candidates=candidates, proba=True)
    assert_same_labelling(frame, sf.label(X, y, candidates=candidates))
    assert next(iter(frame.attrs["blend"])) == "DecisionTreeClassifier"


def test_values_of_a_column_get_the_local_answer():
    rng = np.random.default_rng(8)
    table = pd.DataFrame(rng.normal(size=(120, 3)), columns=["a", "b", "c"])
    table["price"] = (10 * table.a + table.b**2).where(table.index < 40)
    table.loc[100, ["a", "b", "c"]], table.loc[101] = table.loc[3, ["a", "b", "c"]], None
    frame, local = label_values(dd.from_pandas(table, 3), "price"), sf.label_values(table, "price")
    pd.testing.assert_frame_equal(frame.compute(), local.to_frame(), atol=0.02)
    assert frame.attrs["expected_r2"] == pytest.approx(local.model.expected_r2, abs=1e-3)


def test_tags_of_a_graph_get_the_local_answer():
    source = np.r_[np.arange(39), 50]
    edges = dd.from_dict({"source": source, "target": source + 1}, npartitions=2)
    y = {0: ["sea", "sun"], 9: ["sea"], 28: [], 39: ["town"]}
    frame = label_tags(edges, y, proba=True)
    ours, local = frame.compute(), sf.label_tags(sf.Graph.from_edges(source, source + 1), y)
    assert ours.tags.tolist() == local.tags.tolist()
    assert ours.reached.tolist() == [True] * 40 + [False] * 2
    np.testing.assert_allclose(
        ours[["proba_sea", "proba_sun", "proba_town"]], local.proba, atol=5e-3
    )


def test_checks_amid_bulk_labels_are_dropped_as_on_one_machine():
    x = np.sort(np.random.default_rng(9).normal(size=(200, 1)), axis=0)
    checks, y = list(range(5, 200, 10)), (x[:, 0] > -0.5).astype(int)
    suggested = sorted(set(range(80)) - set(checks))
    y, options = {row: y[row] for row in checks + suggested}, {"suggested": suggested}
    frame = label(da.from_array(x, chunks=70), y, checks=checks, proba=True, **options)
    local = sf.label(x, y, checks=checks, **options)
    assert_same_labelling(frame, local)
    assert frame.attrs["accuracy_interval"] == pytest.approx(local.accuracy_interval)
    assert len(local.model.assessment.calibration.errors) < len(checks)


@pytest.mark.parametrize("function", [label_values, label_tags])
@pytest.mark.parametrize("option", ["features", "class_prior", "unlabeled"])
def test_values_and_tags_refuse_an_option_by_its_name(function, option):
    with pytest.raises(ValueError, match=f"^{option} "):
        function(da.eye(2), [1, None], **{option: [1]})


def test_labels_that_carry_votes_are_refused():
    labels = as_labels(None, np.arange(2), votes={"rule": ["a", "b"]})
    with pytest.raises(ValueError, match="votes has no distributed form"):
        label(da.eye(2), labels)


def test_a_table_fetches_no_row_twice():
    values = np.arange(20.0).reshape(10, 2)
    table = _table.read_numbers(da.from_array(values, chunks=(4, 2)))
    table[np.array([7, 2])]
    table.blocks = [-block for block in table.blocks]
    assert table[np.array([7, 5, 2, 7])].tolist() == [[14, 15], [-10, -11], [4, 5], [14, 15]]


def test_a_worker_that_is_killed_does_not_change_the_labels(client, monkeypatch):
    victim, solve = min(client.run(os.getpid).values()), _backend.solve

    def kill_and_solve(*arguments):
        monkeypatch.setattr(_backend, "solve", solve)
        os.kill(victim, signal.SIGKILL)
        return solve(*arguments)

    monkeypatch.setattr(_backend, "solve", kill_and_solve)
    X = np.random.default_rng(5).normal(size=(90, 2)) + 3 * (np.arange(90) % 2)[:, None]
    y = {row: row % 2 for row in range(12)}
    assert_same_labelling(label(da.from_array(X, chunks=(30, 2)), y, proba=True), sf.label(X, y))
    assert victim not in client.run(os.getpid).values()


@pytest.mark.filterwarnings("ignore:the last row")
def test_a_line_of_totals_gets_no_label():
    cost = np.random.default_rng(0).uniform(1, 9, 40) + np.arange(40) % 2 * 20
    frame = pd.DataFrame({"shop": ["p", "q"] * 20 + ["Total"], "cost": [*cost, cost.sum()]})
    found = label(dd.from_pandas(frame, 3), {0: "a", 1: "b"}).compute()
    assert found.reached.tolist() == [True] * 40 + [False]
    assert found.label[:40].tolist() == ["a", "b"] * 20


def test_a_graph_whose_node_lists_exceed_100_kB_gets_the_local_answer():
    rng, n = np.random.default_rng(10), 15_000
    source = np.repeat(np.arange(n), 4)
    target = source % 2 + 2 * rng.integers(n // 2, size=len(source))
    target[::20] ^= 1
    y = {node: node % 2 for node in range(8)}
    frame = label(dd.from_dict({"source": source, "target": target}, npartitions=2), y)
    local = sf.label(sf.Graph.from_edges(source, target), y)
    assert (frame.compute().label == local.labels).mean() >= 0.99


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
        (("a", "b"), {"classes": ["a", "b"]}, "classes has no distributed form"),
        (("a", "b"), {"votes": ["b"]}, "votes has no distributed form"),
        (("a", "b"), {"ask": list, "budget": 1}, "ask has no distributed form"),
        (("source", "target"), {"k": 1}, "k is for features"),
        (("src", "dst"), {}, "like edges; rename them"),
        (("a", "b"), {"directed": True}, "are for edges"),
        (("source", "target"), {"nodes": [0, 1, 5], "checks": [1]}, "1, which has no label"),
        (("a", "b"), {}, "y names 5, which is not a node"),
    ],
)
def test_what_cannot_be_done_is_refused(columns, options, message):
    data = dd.from_dict({name: [0, 1] for name in columns}, npartitions=1)
    with pytest.raises(ValueError, match=message):
        label(data, {5: "a"}, **options)


@pytest.mark.parametrize("weighted", [False, True])
def test_degrees_count_as_on_one_machine(weighted):
    edges, is_mule = payments(600)
    edges = pd.concat([edges, edges[:200]])[["source", "target", "weight"][: 2 + weighted]]
    y = dict(enumerate(is_mule[:200].astype(int).tolist()))
    frame = label(dd.from_pandas(edges, npartitions=3), y, directed=True, proba=True)
    local = sf.label(sf.Graph.from_edges(*(edges[name] for name in edges), directed=True), y)
    assert "on degrees" in local.method
    assert_same_labelling(frame, local)
