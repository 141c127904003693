"""The commands, from arguments to exit code."""

import csv
import io
import os
import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from suffuse.cli import main

COMMAND = [sys.executable, "-m", "suffuse"]
# Two far groups of 20 rows, and a label for the first row of each.
POINTS = np.random.default_rng(0).normal(size=(40, 2)) + np.repeat([[0], [50]], 20, axis=0)
TRUTH = ["007"] * 20 + ["7"] * 20
KNOWN = [label if row % 20 == 0 else "" for row, label in enumerate(TRUTH)]
TEXT = "id,x,y,kind\n" + "".join(
    f"{row:03},{x:.2f},{y:.2f},{KNOWN[row]}\n" for row, (x, y) in enumerate(POINTS)
)


@pytest.fixture(autouse=True)
def _with_a_table(tmp_path):
    (tmp_path / "t.csv").write_text(TEXT)


def column(text, name):
    return [row[name] for row in csv.DictReader(io.StringIO(text))]


def test_a_table_comes_back_with_three_more_columns(capfd):
    assert main(["label", "t.csv", "--target", "Kind"]) == 0
    out, err = capfd.readouterr()
    assert [line.rsplit(",", 3)[0] for line in out.splitlines()] == TEXT.splitlines()
    assert column(out, "predicted") == TRUTH
    assert all(0.5 <= float(value) <= 1 for value in column(out, "confidence"))
    assert "x, y (numbers)" in err
    assert "id (row counter)" in err
    assert "\r" not in err


def test_its_own_output_can_be_labelled_again(tmp_path, capfd):
    for _ in range(2):
        assert main(["label", "t.csv", "-t", "kind", "-o", "t.csv"]) == 0
    assert column((tmp_path / "t.csv").read_text(), "predicted_2") == TRUTH
    assert "predicted, confidence, novelty (earlier result)" in capfd.readouterr().err


def test_parquet_keeps_its_types(capfd):
    kind = pa.array([int(label[0]) if label else None for label in KNOWN], pa.uint8())
    colour = pa.array(["red", "blue"] * 20).dictionary_encode()
    data = pa.table({"x": POINTS[:, 0].astype("f4"), "colour": colour, "kind": kind})
    pq.write_table(data, "t.parquet")
    arguments = ["label", "t.parquet", "-t", "kind", "--exclude", "colour", "-q"]
    assert main([*arguments, "-o", "out.parquet"]) == 0
    out = pq.read_table("out.parquet")
    assert out.select(data.column_names) == data
    assert out["predicted"] == pa.chunked_array([[0] * 20 + [7] * 20], pa.uint8())
    assert capfd.readouterr() == ("", "")


def test_images_with_a_labels_file(tmp_path, capfd):
    noise = np.random.default_rng(0).integers(0, 20, (40, 4, 4, 3))
    np.save("x.npy", (noise + np.repeat([0, 200], 20).reshape(-1, 1, 1, 1)).astype(np.uint8))
    (tmp_path / "known.csv").write_text("0,007\n20,7\n")
    assert main(["label", "x.npy", "--labels", "known.csv"]) == 0
    out = capfd.readouterr().out
    assert out.startswith("row,predicted,confidence,novelty\n0,007,")
    assert column(out, "predicted") == TRUTH


def test_a_row_without_features_gets_no_answer(tmp_path, capfd):
    (tmp_path / "t.csv").write_text(TEXT + "040,,NA,\n")
    assert main(["label", "t.csv", "-t", "kind", "-q"]) == 0
    out, err = capfd.readouterr()
    assert out.endswith("040,,NA,,,,1\n")
    assert "no label reached 1 row" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t.csv -t kinds", "did you mean 'kind'"),
        ("missing.csv -t kind", "missing.csv: No such file"),
        ("t.csv -t kind --exclude x,y", "no column to use"),
        ("t.csv -t kind --columns kind", "names the target"),
        ("t.csv -t kind --unlabeled 7 --unlabeled 007", "no labels"),
        ("missing.csv -t kind -o nowhere/out.csv", "nowhere/out.csv"),
    ],
)
def test_bad_input_is_named_and_leaves_the_output_alone(tmp_path, capfd, arguments, message):
    (tmp_path / "out.csv").write_text("old")
    assert main(["label", "-o", "out.csv", *arguments.split()]) == 1
    assert message in capfd.readouterr().err
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.mark.parametrize("arguments", ["", "label t.csv", "label x.npy -t a", "demo -j 0"])
def test_wrong_usage_exits_with_2(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())


def test_ctrl_c_is_silent(monkeypatch, capfd):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("suffuse.label", interrupt)
    assert main(["label", "t.csv", "-t", "kind", "-q", "-o", "out.csv"]) == 130
    assert (capfd.readouterr().err, os.listdir()) == ("", ["t.csv"])


def test_standard_input_into_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "label", "-", "-t", "kind", "-q"]
    done = subprocess.run(command, input=TEXT, text=True, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "label", "--help"]
    done = subprocess.run(command, text=True, capture_output=True, check=True)
    assert "--target" in done.stdout
    assert not re.search("numpy|pyarrow|scipy|sklearn", done.stderr)


def test_demo(capfd):
    assert main(["demo"]) == 0
    assert float(re.search(r"Accuracy +([\d.]+)%", capfd.readouterr().out)[1]) > 90
