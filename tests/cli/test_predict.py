"""`label --save-model` and `predict`."""

import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from saved_models import table
from suffuse.cli import main

NEW = table(1, 200).drop(columns="kind")


@pytest.fixture(autouse=True)
def _with_a_model():
    frame = table(0, 90)
    frame.assign(kind=frame["kind"][:30]).to_csv("old.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    assert run("label old.csv -t kind --save-model m -o labelled.csv") == 0


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("suffuse.cli.streaming._BLOCK_BYTES", 1000)


def run(line):
    try:
        return main([*line.split(), "-q"])
    except SystemExit as stop:
        return stop.code


def test_the_command_and_python_read_each_others_models():
    model = sf.label(pd.read_csv("old.csv"), "kind").model
    model.save("python")
    expected = model.predict(NEW)
    assert sf.load_model("m").predict(NEW).labels.tolist() == expected.labels.tolist()
    assert run("predict python new.csv -o out.csv") == 0
    out = pd.read_csv("out.csv")
    assert list(out) == [*NEW, "predicted", "confidence", "novelty"]
    assert out["predicted"].tolist() == expected.labels.tolist()
    np.testing.assert_allclose(out["confidence"], expected.confidence, atol=1e-4)


@pytest.mark.parametrize("classes", [[7, -5], [True, False], [0.5, 2.0], ["007", "7e1"]])
def test_a_fully_labelled_table_saves_its_own_classes(classes):
    frame = pd.DataFrame({"x": [0.1, 0.2, 0.3, 5.1, 5.2, 5.3], "y": np.repeat(classes, 3)})
    frame.to_parquet("full.parquet")
    assert run("label full.parquet -t y --save-model m -o a.parquet") == 0
    assert sf.load_model("m").predict(frame).labels.tolist() == frame["y"].tolist()
    assert run("predict m full.parquet -o b.parquet") == 0
    assert pd.read_parquet("b.parquet")["predicted"].equals(frame["y"])


@pytest.mark.parametrize("name", ["new.csv", "new.csv.gz", "new.parquet", "new.xlsx"])
def test_neither_format_nor_batch_size_changes_the_answers(name, request):
    assert run("predict m new.csv --min-confidence 0.8 -o whole.csv") == 0
    request.getfixturevalue("small_batches")
    write = {"parquet": NEW.to_parquet, "xlsx": NEW.to_excel}.get(name[4:], NEW.to_csv)
    write(name, index=False)
    assert run(f"predict m {name} --min-confidence 0.8 -o parts.parquet") == 0
    whole, parts = pd.read_csv("whole.csv"), pd.read_parquet("parts.parquet")
    assert whole["predicted"].isna().equals(whole["confidence"] < 0.8)
    pd.testing.assert_frame_equal(whole.iloc[:, -3:], parts.iloc[:, -3:])


def test_an_array_is_numbered_across_batches(small_batches, capfd):
    rows = np.random.default_rng(0).normal(size=(300, 2)) + 20 * (np.arange(300) % 2)[:, None]
    sf.label(rows, {0: "even", 1: "odd"}).model.save("m")
    np.save("x.npy", rows)
    assert run("predict m x.npy") == 0
    out = pd.read_csv(io.StringIO(capfd.readouterr().out))
    assert out["row"].tolist() == list(range(300))
    assert out["predicted"].tolist() == ["even", "odd"] * 150
    rows[250, 1] = np.nan
    np.save("x.npy", rows)
    assert run("predict m x.npy") == 1
    assert "250" in capfd.readouterr().err


def test_a_gzipped_pipe_is_read_and_leaves_no_copy(monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").resolve()))
    command = [sys.executable, "-m", "suffuse", "predict", "m", "-"]
    packed = gzip.compress(Path("new.csv").read_bytes())
    piped = subprocess.run(command, input=packed, capture_output=True, check=True)
    assert run("predict m new.csv -o out.csv") == 0
    assert piped.stdout == Path("out.csv").read_bytes()
    assert list(Path("temporary").iterdir()) == []


def test_the_new_files_own_decimal_mark_counts():
    frame = pd.DataFrame({"x": [1.1, 1.3, 1200.5, 1300.5], "y": ["low", "low", "high", "high"]})
    sf.label(frame, "y").model.save("m")
    Path("comma.csv").write_text("x;note\n1,25;a\n1,234;b\n")
    assert run("predict m comma.csv -o out.csv") == 0
    assert pd.read_csv("out.csv")["predicted"].tolist() == ["low", "low"]


@pytest.mark.parametrize("ending", ["", "\n", "\n\n", "\n,,,\n", None])
def test_a_header_without_rows_gives_a_header(ending, capfd):
    if ending is None:
        NEW[:0].to_parquet("none")
    else:
        Path("none").write_text(",".join(NEW) + ending)
    assert run("predict m none") == 0
    assert capfd.readouterr().out == "grams,years,born,coat,predicted,confidence,novelty\n"


@pytest.mark.parametrize("n_rows", [0, 200])
def test_a_missing_column_is_named_before_any_output(n_rows, capfd):
    NEW[:n_rows].drop(columns="years").to_csv("new.csv", index=False)
    assert run("predict m new.csv") == 1
    out, said = capfd.readouterr()
    assert out == ""
    assert "new.csv has no column 'years'" in said


@pytest.mark.parametrize(("line", "said"), [("1,2", "row 202 of"), ("inf,,,", "data row 201")])
def test_a_failure_halfway_names_its_row_and_leaves_the_old_file(line, said, small_batches, capfd):
    Path("new.csv").write_text(Path("new.csv").read_text() + line + "\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run("predict m new.csv -o labelled.csv") == 1
    assert said in capfd.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.filterwarnings("default")
def test_the_summary_counts_over_all_batches(small_batches, capfd):
    new = NEW.astype({"grams": object}).assign(note="x")
    new.loc[[99, 150, 199], "grams"] = "heavy"
    new.loc[120, list(NEW)] = None
    new.to_csv("new.csv", index=False)
    assert run("predict m new.csv --json -o out.csv") == 0
    facts = json.loads(capfd.readouterr().out)
    assert (facts["n_rows"], facts["n_predicted"], facts["n_unreached"]) == (200, 199, 1)
    strays, unreached = facts["warnings"]
    assert "data row 100); 3 such cells" in strays
    assert "data row 121" in unreached


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("label old.csv -t kind --save-model old.csv", 2, "would alter the input"),
        ("label old.csv -t kind --save-model a.csv -o a.csv", 2, "are one file"),
        ("label absent.csv -t kind --save-model nowhere/m", 1, "nowhere/m"),
        ("label --graph absent.csv --labels absent.csv --save-model g", 2, "bare graph"),
        ("label absent.parquet -t kind --save-model g --scheduler unused", 2, "--save-model"),
        ("predict m new.csv -o m", 2, "would alter the input"),
        ("predict m new.csv -o new.csv", 2, "would alter the input"),
        ("predict new.csv m", 1, "no model of Suffuse"),
    ],
)
def test_mistakes_are_refused_before_the_work(line, code, said, capfd):
    assert run(line) == code
    assert said in capfd.readouterr().err
