"""`read_labels`: the command's label files in Python."""

from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import suffuse as sf
from suffuse.io import TextFormat, read_table, row_keys
from suffuse.review import LabelFile
from suffuse.targets import with_review

# The review page of the first release wrote labels.csv for data.csv.
RELEASED = Path(__file__).with_name("released_review")
FRAME = pd.DataFrame({"id": list("pqrs"), "x": [0, 0.1, 9, 9.1], "kind": ["a", None, None, None]})


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_label_has_its_source_and_purpose():
    Path("one.csv").write_text("id,purpose,kind\nr,learn,b\np,,A\n")
    Path("two.csv").write_text("row,purpose,kind\n3,check,b\n1,check,\n")
    y = sf.read_labels(["one.csv", Path("two.csv")], FRAME, spelling="loose")
    assert y.texts() == {0: "a", 2: "b", 3: "b"}
    assert [y.sources[i].name for i in y.source_ids] == ["column 'kind'", "one.csv", "two.csv"]
    assert y.purposes.tolist() == ["", "learn", "check"]
    assert (y.validation_rows.tolist(), y.skipped_checks.tolist()) == ([3], [1])


def test_the_column_that_held_labels_is_not_a_feature():
    Path("k.csv").write_text("id,kind\nr,b\n")
    result = sf.label(FRAME, sf.read_labels("k.csv", FRAME))
    assert result.columns["kind"].reason == "target"
    assert result.labels.tolist() == list("aabb")


def test_a_graph_takes_values_by_node():
    Path("k.csv").write_text("node;size\nc;2,5\na;-1\n")
    y = sf.read_labels("k.csv", nx.path_graph("abc"), task="values")
    assert (y.rows.tolist(), y.values.tolist()) == ([0, 2], [[-1], [2.5]])


@pytest.mark.parametrize(
    ("text", "code", "remedy"),
    [
        ("0,a\n1,A\n", "ambiguous_spelling", 'spelling="exact"'),
        ("0,EU\n1,NA\n", "ambiguous_marker", "unlabeled=['NA']"),
        ("0,a;b\n1,a\n2,a|c\n", "ambiguous_tag_separator", "tag_separator"),
        ("row,u,v\n0,a,b\n", "ambiguous_label_column", "target="),
    ],
)
def test_remedies_name_arguments_and_not_options(text, code, remedy):
    Path("k.csv").write_text(text)
    with pytest.raises(sf.InputError) as caught:
        sf.read_labels("k.csv", FRAME[["x"]])
    assert caught.value.code == code
    assert remedy in caught.value.remedy
    assert "--" not in str(caught.value)


def test_a_released_review_file_opens_whole():
    data, written = str(RELEASED / "data.csv"), (RELEASED / "labels.csv").read_bytes()
    y = sf.read_labels(RELEASED / "labels.csv", data)
    assert y.texts() == {0: "fir", 2: "=A1", 3: 'é, "b"', 4: "ash", 5: "ash"}
    assert y.purposes.tolist() == ["", "learn", "check", "learn", "learn"]
    assert y.skipped_checks.tolist() == [6]

    Path("labels.csv").write_bytes(written)
    keys = row_keys(read_table(data, TextFormat()), 9, "kind")
    with LabelFile("labels.csv", "kind", keys) as file:
        on_page = with_review(sf.read_labels([], data, target="kind"), file.entries, "page", 9)
    assert Path("labels.csv").read_bytes() == written
    assert on_page.texts() == y.texts()
    assert on_page.purposes.tolist() == y.purposes.tolist()
    assert on_page.skipped_checks.tolist() == [6]
