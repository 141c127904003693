"""`label` and `predict` for values and tags, `--proba`, and the summary of each class."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import suffuse as sf
from suffuse.cli import main

X = np.random.default_rng(0).normal(size=(120, 2)).round(3)
AMOUNTS = (10 * X[:, 0]).round(2)
TAGS = [["sea"] * int(a > 0) + ["sun" if b > 0 else "fog"] for a, b in X]
KINDS = np.where(X[:, 0] > 0, "Cat", "dog")
N_KNOWN = 60


@pytest.fixture
def run(capfd):
    """Gives the JSON summary, or the error's text."""

    def command(line, output="out.csv"):
        try:
            code = main([*line.split(), "--json", "-o", output])
        except SystemExit as stop:
            code = stop.code
        out, err = capfd.readouterr()
        return out + err if code else json.loads(out)

    return command


def write(labels, **options):
    frame = pd.DataFrame(X, columns=["a", "b"])
    frame["y"] = pd.Series(labels[:N_KNOWN], dtype=object)
    frame.to_csv("t.csv", index=False, **options)


def test_values_are_recognised_and_equal_those_of_the_library(run):
    write(AMOUNTS)
    facts, out = run("label t.csv -t y --save-model m"), pd.read_csv("out.csv")
    expected = sf.label_values(pd.read_csv("t.csv"), "y")
    assert (facts["task"], facts["n_predicted"]) == ("values", 60)
    assert facts["expected_r2"] == pytest.approx(expected.model.expected_r2)
    assert_allclose(out[["low", "high"]], expected.interval, atol=1e-3)
    assert_allclose(out["predicted"], expected.values, atol=1e-3)
    assert run("predict m t.csv", "new.csv")["task"] == "values"
    assert_allclose(pd.read_csv("new.csv")["predicted"], AMOUNTS, atol=4)
    assert "--proba does not apply to values" in run("predict m t.csv --proba")


@pytest.mark.parametrize("form", ["{}", "{} kg", "{} €"])
def test_values_are_read_with_their_decimal_mark_and_unit(run, form):
    known = np.append(-1, AMOUNTS[1:N_KNOWN])
    write([form.format(f"{value:g}".replace(".", ",")) for value in known], sep=";", decimal=",")
    assert run("label t.csv -t y")["n_labels"] == N_KNOWN
    assert_allclose(pd.read_csv("out.csv")["predicted"][:N_KNOWN], known)


def test_a_word_among_values_is_named_with_its_row(run):
    write([*AMOUNTS[:4], "soon", "NA", *AMOUNTS[6:]])
    assert "gives data row 5 'soon'" in run("label t.csv -t y")
    assert run("label t.csv -t y --unlabeled soon --unlabeled NA")["n_labels"] == N_KNOWN - 2


def test_counts_need_a_task_but_numbered_classes_do_not(run):
    write((12 + 4 * X[:, 0]).astype(int))
    assert "--task values or --task classes" in run("label t.csv -t y")
    assert run("label t.csv -t y --task values")["expected_r2"] > 0.9
    write(X[:N_KNOWN, 0].argsort().argsort() // 4)
    facts = run("label t.csv -t y")
    assert len(facts["per_class"]) == 15
    assert [line["topic"] for line in facts["summary"]].count("Class") == 5


@pytest.mark.parametrize("separator", [";", "|", ","])
def test_tags_are_written_as_they_came(run, separator):
    write([separator.join(tags) for tags in TAGS])
    assert run("label t.csv -t y --save-model m")["tags"] == ["fog", "sea", "sun"]
    run("predict m t.csv --proba", "new.csv")
    truth = [separator.join(sorted(tags)) for tags in TAGS]
    for name in ("out.csv", "new.csv"):
        assert (pd.read_csv(name)["predicted"] == truth).mean() > 0.9
    assert list(pd.read_csv("new.csv"))[4:] == [
        "confidence",
        "proba_fog",
        "proba_sea",
        "proba_sun",
        "novelty",
    ]


def test_lists_stay_lists(run):
    y = [[len(tags), 7] for tags in TAGS[:N_KNOWN]] + [None] * 60
    pq.write_table(pa.table({"a": X[:, 0], "b": X[:, 1], "y": y}), "t.parquet")
    assert run("label t.parquet -t y --min-confidence 1", "out.parquet")["task"] == "tags"
    predicted = pq.read_table("out.parquet")["predicted"].to_pylist()
    assert predicted[:N_KNOWN] == y[:N_KNOWN]
    assert None in predicted
    assert "needs classes" in run("review t.parquet -t y")
    assert run("audit t.parquet -t y", "out.parquet")["n_checked"] == N_KNOWN
    audit = pq.read_table("out.parquet").to_pydict()
    assert audit["given"] == [y[row] for row in audit["row"]]
    write(TAGS)
    run("label t.csv -t y")
    assert json.loads(pd.read_csv("out.csv")["predicted"][0]) == sorted(TAGS[0])


@pytest.mark.parametrize("data", ["x.npy", "--graph edges.csv"])
@pytest.mark.parametrize(("task", "labels"), [("values", ["-1", "4.5"]), ("tags", ["a;b", "c"])])
def test_arrays_and_graphs_take_a_file_of_labels(run, data, task, labels):
    np.save("x.npy", np.arange(6.0)[:, None])
    Path("edges.csv").write_text("source,target\n0,1\n1,2\n2,3\n3,4\n4,5\n")
    Path("known.csv").write_text(f"0,{labels[0]}\n5,{labels[1]}\n")
    assert run(f"label {data} --labels known.csv --task {task}")["n_predicted"] == 4
    assert pd.read_csv("out.csv", dtype=str)["predicted"][[0, 5]].tolist() == labels


def test_each_class_has_its_probability_and_its_line(run):
    write(KINDS)
    facts, out = run("label t.csv -t y --proba"), pd.read_csv("out.csv")
    expected = sf.label(pd.read_csv("t.csv"), "y")
    assert_allclose(out[["proba_Cat", "proba_dog"]], expected.proba, atol=1e-4)
    assert facts["per_class"][0] == {
        "class": "Cat",
        "n_labels": (KINDS[:N_KNOWN] == "Cat").sum(),
        "n_predicted": (out["predicted"][N_KNOWN:] == "Cat").sum(),
        "expected_recall": expected.expected_recall[0],
        "share": expected.per_class.share[0],
        "share_interval": expected.per_class.share_interval[0].tolist(),
        "precision": expected.per_class.precision[0],
        "recall": expected.per_class.recall[0],
    }


@pytest.mark.parametrize(("labels", "options"), [(AMOUNTS, ""), (KINDS, "--proba")])
def test_results_are_no_features_but_their_namesakes_are(run, labels, options):
    write(labels, header=["low", "high", "y"])
    run(f"label t.csv -t y {options}")
    assert run("label out.csv -t y", "again.csv")["used"] == {"numbers": ["low", "high"]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("label --proba", "--proba does not apply to values"),
        ("label --min-confidence 0.5", "--min-confidence does not apply to values"),
        ("label --task tags --class-prior a=1", "--class-prior does not apply to tags"),
        ("label --task classes --tag-separator ;", "--tag-separator does not apply to classes"),
        ("suggest --task values --tag-separator ;", "--tag-separator does not apply to values"),
        ("review", "suffuse review needs classes"),
        ("review --task values", "suffuse review needs classes"),
    ],
)
def test_what_is_for_another_task_is_refused(run, line, message):
    write(AMOUNTS)
    assert message in run(f"{line} t.csv -t y")


def test_audit_finds_a_wrong_value(run):
    write([*AMOUNTS[:7], 900, *AMOUNTS[8:]])
    run("audit t.csv -t y --top 1")
    [suspect] = pd.read_csv("out.csv").itertuples()
    assert (suspect.row, suspect.given) == (7, 900)
    assert suspect.suggested == pytest.approx(AMOUNTS[7], abs=3)


def test_audit_finds_a_wrong_tag_and_writes_tags_as_they_came(run):
    row = int(X[:N_KNOWN].min(axis=1).argmax())
    texts = ["|".join(tags) for tags in TAGS]
    write([*texts[:row], "fog", *texts[row + 1 :]])
    run("audit t.csv -t y --top 1")
    [suspect] = pd.read_csv("out.csv").itertuples()
    assert (suspect.row, suspect.given, suspect.suggested) == (row, "fog", "sea|sun")


@pytest.mark.parametrize(
    ("labels", "metric"), [(AMOUNTS, "expected_r2"), ([";".join(t) for t in TAGS], "expected_f1")]
)
def test_after_suggested_values_or_tags_only_checks_give_an_estimate(run, labels, metric):
    def suggest_and_fill_in(options, name):
        run(f"suggest t.csv -t y {options}", name)
        todo = pd.read_csv(name)
        assert todo["row"].min() >= N_KNOWN
        todo.assign(y=[labels[row] for row in todo["row"]]).to_csv(name, index=False)

    write(labels)
    suggest_and_fill_in("-n 5", "learn.csv")
    facts = run("label t.csv -t y --labels learn.csv")
    assert (facts["sampling"], facts[metric]) == ("biased", None)
    suggest_and_fill_in("--labels learn.csv --purpose check -n 20", "check.csv")
    facts = run("label t.csv -t y --labels learn.csv --labels check.csv")
    assert (facts["sampling"], facts["n_checks"]) == ("random", 20)
    assert facts[metric] > 0.8
    assert pd.read_csv("out.csv")["novelty"].between(0, 1).all()


def test_json_has_the_fields_of_an_error_and_the_commands_remedy(run):
    write([*AMOUNTS[:4], "soon", *AMOUNTS[5:]])
    error = json.loads(run("label t.csv -t y").splitlines()[0])["error_details"]
    assert (error["code"], error["details"]) == ("unparsable_label", {"value": "soon"})
    assert "--unlabeled 'soon'" in error["remedy"]
