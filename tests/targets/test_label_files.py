"""Labels land on the row that the user meant, in the class that the user meant."""

import csv
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from suffuse.cli import main

# Odd ids are low and even ids high, so labels that are one row late invert every answer.
PLACES = [row % 2 * 9 + row / 100 for row in range(20)]
TRUTH = ["low", "high"] * 10
TABLE = "id,x\n" + "".join(f"{row + 1},{x}\n" for row, x in enumerate(PLACES))
EDGES = "source,target\nann,bo\ncy,ed\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Writes each keyword as NAME.csv, runs a command, and gives its columns or its error."""
    monkeypatch.chdir(tmp_path)

    def command(line, *more, out="out.csv", **files):
        for name, text in files.items():
            Path(f"{name}.csv").write_text(text, encoding="utf-8")
        if main([*line.split(), *more, "-q", "-o", out]):
            return capsys.readouterr().err
        with open(out, encoding="utf-8", newline="") as file:
            return {name: cells for name, *cells in zip(*csv.reader(file), strict=True)}

    return command


def labelled(*first, rest=""):
    cells = [*first, *[rest] * (20 - len(first))]
    return "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(PLACES, cells, strict=True))


@pytest.mark.parametrize(
    "known",
    [
        "id,label\n1,low\n2,high\n",
        "Kind;ID\nhigh;2.0\nlow;1.0\n",
        "label,row\nlow,0\nhigh,1\n",
        ",label\n0,low\n1,high\n",
        "id,x,row,mine\n4,9.03,3,high\n3,0.02,2,low\n5,0.04,4,\n",
    ],
)
def test_a_file_is_joined_on_the_column_that_its_header_names(run, known):
    assert run("label t.csv --labels k.csv", t=TABLE, k=known)["predicted"] == TRUTH


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ("id,label\n1,low\n0,high\n", "id '0', which is not in the column"),
        ("sample,label\n1,low\n2,high\n", "either 'row' or 'id'"),
        ("id,row,label\n1,1,low\n2,0,high\n", "the id '1' is in row 0"),
        ("row,a,b\n0,low,u\n1,high,v\n", "-t to name"),
    ],
)
def test_a_file_whose_rows_are_in_doubt_is_refused(run, known, message):
    assert message in run("label t.csv --labels k.csv", t=TABLE, k=known)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_and_the_split_into_files_change_no_answer(run, seed):
    rng = np.random.default_rng(seed)
    order, known = rng.permutation(20), rng.permutation(6)
    table = "x,id\n" + "".join(f"{PLACES[row]},{row + 1}\n" for row in order)
    a, b = ("id,y\n" + "".join(f"{r + 1},{TRUTH[r]}\n" for r in known[i::2]) for i in (0, 1))
    found = run("label t.csv --labels a.csv --labels b.csv", t=table, a=a, b=b)
    assert found["predicted"] == [TRUTH[row] for row in order]


def test_a_conflict_between_sources_names_the_row(run):
    error = run("label t.csv -t y --labels k.csv", t=labelled("low", "high"), k="1,low\n")
    assert "column 'y' and k.csv label row 1 both 'high' and 'low'" in error


@pytest.mark.parametrize("target", ["", "-t y"])
def test_suggestions_that_were_filled_in_join_the_column_despite_an_empty_row(run, target):
    lines = labelled("low", "high").splitlines(keepends=True)
    todo = pd.DataFrame(run("suggest t.csv -t y -n 3", t="".join([*lines[:3], ",\n", *lines[3:]])))
    todo["y"] = ["p", "q", "r"]
    found = run(f"label t.csv --labels k.csv {target}", k=todo.to_csv(index=False))
    answers = dict(zip(found["x"], found["predicted"], strict=True))
    assert [answers[x] for x in ["0.0", *todo["x"]]] == ["low", "p", "q", "r"]


def test_row_numbers_count_an_empty_row(run):
    table = "x,z\n0,0\n,\n0.1,0\n9,9\n9.1,9\n"
    found = run("label t.csv --labels k.csv", t=table, k="2,low\n3,high\n")
    assert found["predicted"] == ["low", "", "low", "high", "high"]


@pytest.mark.parametrize(
    ("command", "known"),
    [
        ("label t.csv --labels k.csv", "0,low\n3,high\n"),
        ("audit t.csv --labels k.csv", "row,label\n0,low\n3,high\n"),
        ("cluster t.csv --method ap --constraints k.csv", "0,3,cannot\n"),
    ],
)
def test_row_numbers_are_refused_if_a_blank_line_could_shift_them(run, command, known):
    assert "line 4 of t.csv is blank" in run(command, t=TABLE.replace("\n3,", "\n\n3,"), k=known)


def test_ids_are_joined_across_a_blank_line(run):
    files = {"t": TABLE.replace("\n3,", "\n\n3,"), "k": "id,label\n1,low\n4,high\n"}
    assert run("label t.csv --labels k.csv", **files)["predicted"] == TRUTH


@pytest.mark.parametrize("target", ["lable", "LABLE", "labels"])
def test_suggest_offers_the_column_that_was_mistyped(run, target):
    assert "mean 'label'" in run(f"suggest t.csv -t {target}", t="x,label\n0,a\n1,b\n2,\n")


def test_suggest_starts_without_the_column_of_labels(run):
    found = run("suggest t.csv -t species -n 2", t=TABLE)
    assert {TRUTH[int(row)] for row in found["row"]} == {"low", "high"}


@pytest.mark.parametrize("first", ["Ann", "zed", "#ann"])
def test_a_mistyped_first_node_is_no_header(run, first):
    error = run("label --graph e.csv --labels k.csv", e=EDGES, k=f"{first},red\ned,blue\n")
    assert f"{first!r}, which is no node" in error


def test_a_table_of_nodes_needs_its_target_named(run):
    files = {"e": EDGES, "k": "Id,Label,side,age\nann,Ann,l,3\nbo,Bo,,4\ned,Ed,r,5\n"}
    assert run("label --graph e.csv --labels k.csv -t side", **files)["predicted"] == list("llrr")
    assert "-t to name" in run("label --graph e.csv --labels k.csv")


def test_escaped_classes_and_nodes_read_back(run):
    files = {"e": "source,target\n@ann,@bo\n@cy,@ed\n", "k": "node,label\n@ann,+ve\n@ed,-ve\n"}
    first = run("label --graph e.csv --labels k.csv", out="first.csv", **files)
    again = run("label --graph e.csv --labels first.csv -t predicted")
    assert again["predicted"] == first["predicted"] == ["'+ve", "'+ve", "'-ve", "'-ve"]


@pytest.mark.parametrize(
    ("table", "options", "classes"),
    [
        (
            labelled("cat", "dog", "Cat", "dog\u200b", "cat ", "DOG", "CAT", "dog"),
            "",
            ["cat", "dog"],
        ),
        (labelled("it's", "2", "it\u2019s", "2.0"), "", ["it's", "2"]),
        (labelled("a", "A"), "--spelling exact", ["a", "A"]),
        (labelled("a", "b", "A", "B", "a", "b"), "--spelling loose", ["a", "b"]),
        (labelled("a", "b", "tbd", rest="TBD"), "--unlabeled TBD", ["a", "b"]),
        (labelled("1", "2", rest="0.0"), "--unlabeled 0", ["1", "2"]),
        (labelled("1", "2", "#VALUE!", rest="-1.00"), "", ["1", "2"]),
        (labelled("a", "b", "#VALUE!", "-1.00"), "", ["a", "b"]),
        (labelled("EU", "NA"), "--unlabeled=", ["EU", "NA"]),
        (labelled("a;b", "a"), "--task classes", ["a;b", "a"]),
        (labelled('"Paris, TX"', '"Austin, TX"'), "", ["Paris, TX", "Austin, TX"]),
    ],
)
def test_cells_become_the_classes_that_were_meant(run, table, options, classes):
    assert run(f"label t.csv -t y {options}", t=table)["predicted"] == classes * 10


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (labelled("EU", "APAC", "NA"), "--unlabeled 'NA'"),
        (labelled("-1", "0", "1"), "--unlabeled '-1'"),
        (labelled("-1", "1", "1", rest="-1"), "only -1 and +1"),
        (labelled("a", "b", "a", rest="Unknown"), "--unlabeled 'Unknown'"),
        (labelled("a", "b", "a", rest="later"), "--unlabeled 'later'"),
        (labelled("a", "A"), "--spelling"),
        (labelled("1.1", "1.10"), "--spelling"),
        (labelled("a;b", "a", "a|c"), "--tag-separator"),
        (labelled(*map(str, range(20, 32))), "--task"),
    ],
)
def test_cells_with_two_readings_are_refused(run, table, message):
    assert message in run("label t.csv -t y", t=table)


@pytest.mark.parametrize("command", ["audit", "label --save-model m"])
def test_a_full_column_can_be_audited_and_learned(run, command):
    assert len(run(f"{command} t.csv -t y", t=labelled(*TRUTH))["y"]) == 20


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([-1, 0, 1] + [None] * 37, "unlabeled="),
        ({0: -1, 1: 0, 2: 1}, "unlabeled="),
        (["a", "b"] + ["TBD"] * 38, r"unlabeled=\['TBD'\]"),
        ([[1, 1], [0, 1]] * 20, "tags"),
        (["a;b", "a", "b", None] * 10, "tags"),
        (np.arange(40) * 1000, "values"),
        (pd.Series(["a", "b"] * 20, index=range(1, 41)), "names 40"),
    ],
)
def test_the_library_refuses_labels_with_two_readings(y, message):
    with pytest.raises(ValueError, match=message):
        sf.label(pd.DataFrame({"x": np.linspace(0, 1, 40)}), y)


@pytest.mark.parametrize("seed", range(3))
def test_a_series_goes_by_index_wherever_the_data_has_one(seed):
    frame, y = pd.DataFrame({"x": PLACES}), pd.Series(TRUTH)
    mixed = y.sample(frac=1, random_state=seed)
    rows, expected = frame.loc[mixed.index], mixed.tolist()
    graph = nx.empty_graph(mixed.index.tolist())
    graph.add_edges_from((node, node + 2) for node in range(18))

    assert sf.label(frame, mixed).labels.tolist() == TRUTH
    assert sf.label(rows, y).labels.tolist() == expected
    assert sf.label_propagation(sf.knn_graph(frame, 3), mixed).labels.tolist() == TRUTH
    assert sf.label_propagation(graph, y).labels.tolist() == expected
    assert sf.label(graph, "y", features=frame.assign(y=y)).labels.tolist() == expected

    assert sf.label(rows.to_numpy(), mixed).labels.tolist() == expected
    assert sf.label_propagation(sf.knn_graph(rows.to_numpy(), 3), mixed).labels.tolist() == expected
    assert sf.GraphClassifier().fit(rows, y).transduction_.tolist() == TRUTH


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_series_mixed", [False, True])
def test_metrics_and_operators_follow_the_index_of_a_series(seed, is_series_mixed):
    order = np.random.default_rng(seed).permutation(10)
    graph = nx.empty_graph(range(10) if is_series_mixed else order.tolist())
    graph.add_edges_from(nx.barbell_graph(5, 0).edges)
    sides = pd.Series([0] * 5 + [1] * 5)
    sides = sides[order] if is_series_mixed else sides
    groups = [set(range(5)), set(range(5, 10))]

    assert sf.metrics.cut(graph, sides) == 1
    assert sf.metrics.modularity(graph, sides) == pytest.approx(
        nx.community.modularity(graph, groups)
    )
    assert sf.metrics.conductance(graph, sides) == pytest.approx([1 / 21] * 2)
    assert np.abs(sf.gradient(graph, sides)).sum() == 1
    assert sf.rayleigh_quotient(graph, sides) == pytest.approx(1 / 5)
    for other in (sides.iloc[order], sides.to_dict(), groups):
        assert sf.metrics.pairwise_f_measure(sides, other) == 1
        assert sf.metrics.omega_index(other, sides) == 1


def test_a_series_goes_by_position_on_a_bare_matrix_and_is_in_doubt_beside_its_result():
    matrix = nx.to_numpy_array(nx.barbell_graph(5, 0))
    sides = pd.Series([0] * 5 + [1] * 5, index=np.random.default_rng(0).permutation(10))
    assert sf.metrics.cut(matrix, sides) == 1
    assert np.abs(sf.gradient(matrix, sides)).sum() == 1
    with pytest.raises(ValueError, match=r"to_dict.*to_numpy"):
        sf.metrics.pairwise_f_measure(sides, sf.leiden(matrix))


@pytest.mark.parametrize(
    ("cells", "tags"),
    [
        (["billing#login", "login#billing", "refund"], ["billing", "login", "refund"]),
        (["C##Java", "Java", "C#"], ["C#", "Java"]),
    ],
)
def test_a_hash_separates_tags(cells, tags):
    assert sf.read_labels([], pd.DataFrame({"y": cells}), target="y").classes.tolist() == tags


@pytest.mark.parametrize(
    "cells",
    [
        ["T cell", "T cell, memory", "B cell", "B cell, memory"],
        ["T cell", "T cell|memory", "B cell", "B cell|memory"],
        ["billing/login", "login/billing", "billing", "refund"],
        ["a b", "b c", "a", "b", "c"],
    ],
)
def test_names_that_may_be_tags_need_the_task(run, cells):
    table = labelled(*(f'"{cell}"' for cell in cells))
    assert "--task classes, or --tag-separator" in run("label t.csv -t y", t=table)
    assert run("label t.csv -t y --task classes")["predicted"][: len(cells)] == cells
    y = cells + [None] * (20 - len(cells))
    assert sf.label(np.c_[PLACES], y).classes.tolist() == sorted(cells)


@pytest.mark.parametrize("cells", [["C#", "C", "F#"], ["Room#1", "Room#2"], ["spam", "not spam"]])
def test_marks_in_ordinary_names_separate_nothing(run, cells):
    assert run("label t.csv -t y", t=labelled(*cells))["predicted"][: len(cells)] == cells


@pytest.mark.parametrize("twins", [(1, "1"), (2.0, "2"), (True, "True"), (b"a", "a")])
def test_labels_that_differ_only_in_type_are_refused(twins):
    for function, cells in ((sf.label, twins), (sf.label_tags, [[each] for each in twins])):
        with pytest.raises(ValueError, match="differ only in type"):
            function(np.c_[PLACES], [*cells, "other", *[None] * 17])
