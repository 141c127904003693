"""The commands with --scheduler, against themselves without it."""

import io
from pathlib import Path

import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client

from sample_rows import customers, with_note
from suffuse import distributed
from suffuse.cli import main
from tiny_network import WORDS, write_folder

CLIQUES = nx.relabel_nodes(nx.barbell_graph(5, 0), dict(enumerate("abcdevwxyz")))
# Two groups of rows, too far apart to share a neighbour.
GROUPS = np.arange(40) % 2
POINTS = np.random.default_rng(0).normal(size=(40, 2)) + 20 * GROUPS[:, None]


@pytest.fixture
def run(cluster, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame([*CLIQUES.edges, ("p", "q")], columns=["from", "to"]).to_parquet("g.parquet")

    def table_or_error(arguments, code=0, local=False):
        where = [] if local else ["--scheduler", cluster.scheduler_address]
        ended = main([*arguments.split(), *where])
        out, err = capfd.readouterr()
        assert ended == code, err
        return pd.read_csv(io.StringIO(out)) if out else err

    return table_or_error


def test_rank_gives_the_local_scores_best_first(run):
    arguments = "rank g.parquet --personalize b --top 4 --damping 0.5"
    pd.testing.assert_frame_equal(run(arguments), run(arguments, local=True), atol=1e-7)


def test_communities_are_the_cliques(run):
    run("communities g.parquet --method lpa -o found.parquet")
    groups = pd.read_parquet("found.parquet").groupby("community").node.sum()
    assert {"abcde", "vwxyz"} <= set(groups)


def test_nodes_get_the_local_labels(run):
    Path("known.csv").write_text("who,what\na,red\nz,blue\nb,red\nc,\n")
    arguments = "label --graph g.parquet --labels known.csv"
    pd.testing.assert_frame_equal(run(arguments), run(arguments, local=True), atol=5e-3)


def test_a_table_keeps_its_columns(run):
    table = pd.DataFrame(POINTS, columns=["u", "v"]).assign(note="text", kind=None)
    table.loc[[0, 1, 39], "kind"] = ["=near", "far", "far"]
    dd.from_pandas(table, npartitions=3).to_parquet("rows")
    found = run("label rows --target kind --scale standard")
    assert list(found) == [*table, "predicted", "confidence", "novelty"]
    np.testing.assert_allclose(found[["u", "v"]], POINTS)
    assert found.predicted.tolist() == ["'=near", "far"] * 20


def test_a_messy_table_gets_the_local_labels(run):
    table = pd.DataFrame(POINTS, columns=["u", "v"]).assign(id=range(40), kind=None)
    table["pet"] = pd.Categorical(["cat", "dog", None, "cat"] * 10)
    table.loc[[0, 1, 2, 39], "kind"] = ["near", "far", "near", "far"]
    table.loc[5, "u"] = np.nan
    table.to_parquet("rows.parquet")
    arguments = "label rows.parquet --target kind --exclude v"
    pd.testing.assert_frame_equal(run(arguments), run(arguments, local=True), atol=5e-3)


def test_groups_and_screening_give_the_local_summary(run):
    with_note(customers()).to_parquet("rows.parquet")
    arguments = "label rows.parquet -t kind --groups customer -o out.csv"
    for summary in (run(arguments), run(arguments, local=True)):
        assert "100 groups by customer, 40 with a label" in summary
        assert "Left out  customer (groups)" in summary
        assert "Left out  note (filled only in labelled rows)" in summary
        assert "% right (" in summary


def test_rows_of_an_array_that_no_label_reaches_stay_empty(run):
    np.save("rows.npy", POINTS + 1000 * GROUPS[:, None])
    Path("known.csv").write_text("0,5\n2,6\n")
    found = run("label rows.npy --labels known.csv")
    assert found.predicted.isna().tolist() == found.confidence.isna().tolist() == list(GROUPS == 1)


@pytest.mark.parametrize(("precision", "accepts"), [(0.8, True), (0.99, False)])
def test_checks_and_precision_give_the_local_answer(run, precision, accepts):
    np.save("rows.npy", POINTS)
    lines = (f"{row},{'check' if row > 3 else 'learn'},{GROUPS[row]}\n" for row in range(24))
    Path("known.csv").write_text("row,purpose,label\n" + "".join(lines))
    arguments = f"label rows.npy --labels known.csv --precision {precision}"
    found = run(arguments)
    assert found.predicted.notna().tolist() == [True] * 24 + [accepts] * 16
    pd.testing.assert_frame_equal(found, run(arguments, local=True), atol=5e-3)


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ((POINTS[:, 0] * 1.5).tolist(), "--task values"),
        ([["sea;sun", "town"][group] for group in GROUPS], "--tag-separator ; --proba"),
        ([[["sea", "sun"], ["town"]][group] for group in GROUPS], ""),
        ([["near", "far"][group] for group in GROUPS], "--proba --min-confidence 0.6"),
    ],
    ids=["values", "joined tags", "lists of tags", "classes"],
)
def test_every_task_writes_the_local_columns(run, labels, options):
    table = pd.DataFrame(POINTS, columns=["u", "v"]).assign(y=labels[:20] + [None] * 20)
    table.to_parquet("rows.parquet")
    arguments = f"label rows.parquet --target y {options} -o"
    run(f"{arguments} cluster.parquet"), run(f"{arguments} local.parquet", local=True)
    found, local = pd.read_parquet("cluster.parquet"), pd.read_parquet("local.parquet")
    pd.testing.assert_frame_equal(found, local, atol=2e-2)
    assert found.predicted.notna().all()


def test_the_workers_load_the_model_of_embed(run):
    write_folder(Path("model"))
    rng = np.random.default_rng(0)
    notes = [" ".join(rng.choice([WORDS[1:4], WORDS[4:7]][group], 6)) for group in GROUPS]
    pd.DataFrame({"note": notes, "y": ["pet", "hue"] * 4 + [None] * 32}).to_parquet("t.parquet")
    arguments = "label t.parquet --target y --embed model"
    pd.testing.assert_frame_equal(run(arguments), run(arguments, local=True), atol=5e-3)


def test_what_has_no_distributed_form_is_refused(run, capfd):
    Path("g.csv").write_text("a,b\nb,c\n")
    assert "needs Parquet" in run("rank g.csv", code=1)
    assert "'k', which is not a node" in run("rank g.parquet --personalize k", code=1)
    for arguments in ("communities g.parquet", "label t.parquet -t y --class-prior a=1"):
        with pytest.raises(SystemExit):
            run(arguments)
        assert "no distributed form" in capfd.readouterr().err


def test_labels_are_joined_on_an_id_and_merged(run):
    pd.DataFrame(POINTS, columns=["a", "b"]).assign(id=range(1, 41)).to_parquet("t.parquet")
    Path("a.csv").write_text("id,label\n1,0\n")
    Path("b.csv").write_text("label,row\n1,1\n")
    found = run("label t.parquet --labels a.csv --labels b.csv")
    assert found.predicted.tolist() == GROUPS.tolist()


@pytest.mark.parametrize("container", [pd.Series, dict])
def test_labels_follow_the_index_of_a_frame(cluster, container):
    frame = pd.DataFrame(POINTS, columns=["a", "b"])[::-1]
    y = container({node: GROUPS[node] for node in range(1, 7)})
    with Client(cluster):
        found = distributed.label(dd.from_pandas(frame, 2, sort=False), y).compute()
    assert found.sort_values("node").label.tolist() == GROUPS.tolist()


def test_two_kinds_of_node_are_never_merged_unasked(run, capfd):
    pd.DataFrame({"user_id": [1, 1, 2], "item_id": [1, 2, 3]}).to_parquet("two.parquet")
    assert "--no-bipartite" in run("rank two.parquet", code=1)
    assert len(run("rank two.parquet --no-bipartite")) == 3
    with pytest.raises(SystemExit):
        run("rank two.parquet --bipartite")
    assert "--bipartite has no distributed form" in capfd.readouterr().err


def test_a_folder_is_read_as_on_one_machine(run, cluster):
    Path("edges").mkdir()
    first = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
    first.to_parquet("edges/000000_0")
    second = pd.DataFrame({"source": ["c", "a"], "target": ["d", "d"]})
    second.to_parquet("edges/part.parquet")
    pd.testing.assert_frame_equal(run("rank edges"), run("rank edges", local=True), atol=1e-7)

    second.assign(weight=[2.0, 5.0]).to_parquet("edges/part.parquet")
    assert "weight" in run("rank edges", 1)
    assert "weight" in run("rank edges", 1, local=True)
    with Client(cluster), pytest.raises(ValueError, match="weight"):
        distributed.pagerank("edges/*")
    command = "rank edges --unweighted"
    pd.testing.assert_frame_equal(run(command), run(command, local=True), atol=1e-7)

    Path("edges/_delta_log").mkdir()
    assert "Delta Lake" in run("rank edges", 1)


def test_polars_partitions_are_labelled(run):
    kinds = ["near", "far"] + [None] * 38
    table = pl.DataFrame({"u": POINTS[:, 0], "year": 2020 + np.arange(40) // 20, "kind": kinds})
    table.write_parquet("rows", partition_by="year")
    found = run("label rows -t kind --exclude year")
    assert found.predicted.tolist() == ["near", "far"] * 20
    assert found.year.tolist() == table["year"].to_list()
