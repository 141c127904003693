"""--groups, columns that cannot help, the figures of each class, and drift in `predict`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import suffuse as sf
from sample_rows import customers, with_note
from suffuse.cli import main
from suffuse.cli.row_sample import RowSample
from suffuse.io import TextFormat, open_table

pytestmark = pytest.mark.filterwarnings("default::UserWarning")


@pytest.fixture
def run(run_for_json, monkeypatch):
    monkeypatch.setattr("suffuse.cli.streaming._ROWS_PER_BATCH", 400)
    customers().to_csv("t.csv", index=False)
    return run_for_json


def test_groups_give_the_estimates_of_python(run):
    facts = run("label t.csv -t kind --groups Customer --plot-classes classes.png")
    expected = sf.label(pd.read_csv("t.csv"), "kind", groups="customer")
    assert facts["left_out"] == {"groups": ["customer"]}
    assert (facts["n_groups"], facts["n_labelled_groups"]) == (100, 40)
    assert facts["accuracy_interval"] == pytest.approx(expected.accuracy_interval)
    assert facts["importances"] == pytest.approx(expected.importances)
    assert "Important: x " in facts["text"]
    bad = expected.per_class.to_frame().iloc[0]
    share = f"share {bad.share:.0%} ({bad.low:.0%} to {bad.high:.0%})"
    assert f"{share}, precision {bad.precision:.0%}, recall {bad.recall:.0%}" in facts["text"]
    assert Path("classes.png").read_bytes().startswith(b"\x89PNG")


def test_undeclared_groups_leave_the_figures_unknown_and_name_the_option(run):
    facts = run("label t.csv -t kind")
    assert facts["expected_accuracy"] is None
    assert "share unknown, precision unknown, recall unknown" in facts["text"]
    assert "pass --groups" in "".join(facts["warnings"])
    assert "groups=" not in "".join(facts["warnings"])


def test_audit_and_suggest_take_groups(run):
    assert run("suggest t.csv -t kind --groups customer")["left_out"] == {"groups": ["customer"]}
    run("audit t.csv -t kind --groups customer")
    expected = sf.find_label_errors(pd.read_csv("t.csv"), "kind", groups="customer")
    np.testing.assert_allclose(pd.read_csv("out.csv")["score"], expected.score, atol=1e-4)


@pytest.mark.parametrize("data", ["t.csv", "--graph g.csv --nodes t.csv"])
def test_a_column_of_only_labelled_rows_is_left_out_and_named(run, data):
    with_note(customers())[::-1].to_csv("t.csv", index_label="id")
    pd.DataFrame({"source": range(499), "target": range(1, 500)}).to_csv("g.csv", index=False)
    facts = run(f"label {data} -t kind --groups customer")
    assert "Left out: note (filled only in labelled rows)" in facts["text"]
    assert facts["said"]["column_left_out"]["column"] == "note"
    assert (facts["n_labelled_groups"], facts["importances"]["note"]) == (40, 0)


def test_the_groups_of_nodes_are_no_feature_even_if_there_is_no_other(run):
    customers()[["customer", "kind"]].to_csv("t.csv", index_label="id")
    pd.DataFrame({"source": range(499), "target": range(1, 500)}).to_csv("g.csv", index=False)
    facts = run("label --graph g.csv --nodes t.csv -t kind --groups customer")
    assert "the edges alone" in facts["text"]


def test_wrong_groups_and_a_single_class_are_refused(run, capfd):
    assert "did you mean 'customer'" in run("label t.csv -t kind --groups custmer", code=1)["error"]
    assert "holds the labels" in run("label t.csv -t kind --groups kind", code=1)["error"]
    customers(1).to_csv("t.csv", index=False)
    error = run("label t.csv -t kind", code=1)["error_details"]
    assert error["code"] == "one_class"
    assert "find=" not in error["remedy"]
    with pytest.raises(SystemExit):
        main(["label", "x.npy", "--labels", "t.csv", "--groups", "customer"])
    assert "--groups names a column" in capfd.readouterr().err


def test_importances_cost_nothing_if_they_are_not_shown(run, monkeypatch):
    monkeypatch.setattr("suffuse.labelling.tasks.result.column_importances", None)
    assert main(["label", "t.csv", "-t", "kind", "-q", "-o", "out.csv"]) == 0
    assert "importances" not in run("label t.csv -t kind --columns x")


def rows(seed, n):
    """`x` tells the kind and the price, and `y` nothing."""
    rng = np.random.default_rng(seed)
    side = rng.integers(2, size=n)
    x = rng.normal(size=n) + 6 * side
    columns = {"x": x, "y": rng.normal(size=n), "price": x + rng.normal(size=n)}
    return pd.DataFrame(columns).assign(kind=np.array(["a", "b"])[side])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, old = tmp_path_factory.mktemp("models"), rows(0, 500)
    sf.label(old[["x", "y"]], dict(old["kind"][:200])).model.save(folder / "classes")
    sf.label_values(old[["x", "y"]], dict(old["price"][:200])).model.save(folder / "values")
    return folder


@pytest.mark.parametrize(("options", "n_extra"), [("", 0), ("--precision 0.9", 1)])
def test_a_sorted_sound_file_has_no_drift(run, models, monkeypatch, options, n_extra):
    rows(1, 2000).sort_values("x").to_csv("new.csv", index=False)
    table, passes = open_table("new.csv", TextFormat(), 2**20), []
    read_again = table.read_again

    def counted():
        for part in read_again():
            passes.append(len(part))
            yield part

    vars(table)["read_again"] = counted
    monkeypatch.setattr("suffuse.cli.streaming.open_table", lambda *_, **__: table)
    facts = run(f"predict {models}/classes new.csv {options}")
    assert "drift" not in facts["said"]
    assert facts["n_predicted"] > 1900
    assert sum(passes) == 2000 * n_extra


@pytest.mark.parametrize("n_rows", [300, 2000])
def test_a_column_that_breaks_late_withholds_every_promise(run, models, n_rows):
    new = rows(1, n_rows)
    new.loc[n_rows // 4 :, "x"] = 0
    new.to_csv("new.csv", index=False)
    facts = run(f"predict {models}/classes new.csv --precision 0.9")
    assert [each["column"] for each in facts["warning_details"] if each["code"] == "drift"] == ["x"]
    assert (facts["n_accepted"], facts["expected_accuracy"]) == (0, None)
    assert pd.read_csv("out.csv")["predicted"].isna().all()
    assert run(f"predict {models}/classes new.csv")["said"]["drift"]["column"] == "x"
    run(f"predict {models}/values new.csv")
    assert pd.read_csv("out.csv")[["low", "high"]].isna().all(axis=None)


def test_a_pipe_is_tested_as_a_whole(models):
    new = rows(1, 20_000)
    new.loc[5000:, "x"] = 0
    command = [sys.executable, "-m", "suffuse", "predict", models / "classes", "-", "--json"]
    text = new.to_csv(index=False).encode()
    done = subprocess.run([*command, "--precision", "0.9"], input=text, capture_output=True)
    facts = json.loads(done.stderr)
    assert (facts["n_rows"], facts["n_accepted"]) == (20_000, 0)
    assert facts["warning_details"][0]["column"] == "x"


def test_a_bad_cell_in_the_sample_is_named_by_its_row_in_the_file(run, models):
    new = rows(1, 2000)
    new.loc[1990:, "x"] = np.inf
    new.to_csv("new.csv", index=False)
    assert run(f"predict {models}/values new.csv", code=1)["error_details"]["row"] >= 1990


@pytest.mark.parametrize("kind", ["array", "sparse", "view", "dictionary"])
def test_the_sample_is_uniform_whatever_the_batches(kind):
    whole, parts = RowSample(100), RowSample(100)
    whole.add(numbers := np.arange(1000)[:, None])
    for part in np.split(numbers, 8):
        cells = pa.array(part[:, 0].astype(str).tolist())
        tables = {"view": cells.cast(pa.string_view()), "dictionary": cells.dictionary_encode()}
        matrix = sparse.csr_array(part) if kind == "sparse" else part
        parts.add(pa.table({"n": tables[kind]}) if kind in tables else matrix)
    found = parts.rows["n"].to_pylist() if kind in tables else parts.rows.sum(axis=1)
    assert list(map(int, found)) == parts.numbers.tolist() == whole.numbers.tolist()
    assert 400 < whole.numbers.mean() < 600
