"""--precision, `novelty`, and the loop from `suggest` through a spreadsheet back to `label`."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import suffuse as sf
from sample_files import write_images
from suffuse.cli import main
from suffuse.labelling.active.gain import _kappa

pytestmark = pytest.mark.filterwarnings("default::UserWarning")

N_ROWS = 400
SIDE = np.arange(N_ROWS) % 2
TRUTH = np.array(["a", "b"])[SIDE]


@pytest.fixture
def run(run_for_json):
    return run_for_json


def write_table(known, gap=3.0, **columns):
    """Two overlapping groups, of which the rows `known` have their labels."""
    points = np.random.default_rng(0).normal(size=(N_ROWS, 2)) + gap * SIDE[:, None] * [1, 0]
    frame = pd.DataFrame(points.round(3), columns=["x", "y"]).assign(**columns)
    frame["kind"] = pd.Series(TRUTH)[list(known)]
    frame.to_csv("t.csv", index=False)
    return frame


def fill_in(name, n=None, truth=TRUTH):
    todo = pd.read_csv(name)
    todo["kind"] = pd.Series(truth[todo["row"]])[:n]
    todo.to_csv(name, index=False)
    return todo["row"].to_numpy()


def test_precision_keeps_the_rows_that_the_library_accepts(run, monkeypatch):
    frame = write_table(range(200))
    result = sf.label(frame, "kind")
    accepted = result.accepted(0.95)
    assert 0 < accepted.sum() < 200
    found = run("label t.csv -t kind --precision 0.95 --save-model m")
    assert found["table"]["predicted"].notna().tolist() == [*[True] * 200, *accepted[200:]]
    assert found["table"]["confidence"].notna().all()
    assert f"Accepted: {accepted.sum()} of 200 rows" in found["text"]
    np.testing.assert_allclose(found["table"]["novelty"], result.novelty, atol=1e-4)

    monkeypatch.setattr("suffuse.cli.streaming._ROWS_PER_BATCH", 150)
    frame[["x", "y"]].add(0.01).to_csv("new.csv", index=False)
    new = result.model.predict(pd.read_csv("new.csv"))
    found = run("predict m new.csv --precision 0.95")
    assert found["table"]["predicted"].notna().tolist() == new.accepted(0.95).tolist()
    assert found["n_accepted"] == new.accepted(0.95).sum()
    np.testing.assert_allclose(found["table"]["novelty"], new.novelty, atol=1e-4)
    assert len(run("predict m new.csv --precision 0.9999")["warnings"]) == 1


def test_a_model_of_a_graph_promises_nothing_for_new_nodes(run):
    np.save("x.npy", write_table([])[["x", "y"]])
    graph = nx.gnp_random_graph(N_ROWS, 0.02, seed=0)
    sf.label(graph, dict(enumerate(TRUTH[:100])), features=np.load("x.npy")).model.save("m")
    assert "which new ones lack" in run("predict m x.npy")["text"]
    assert "with their edges" in run("predict m x.npy --precision 0.9", code=1)["error"]


def test_as_many_checks_as_it_asks_for_are_enough(run):
    write_table(range(20), gap=12)
    found = run("label t.csv -t kind --precision 0.95")
    assert found["table"]["predicted"].notna().tolist() == [True] * 20 + [False] * 380
    assert "`suffuse suggest --purpose check`" in found["warnings"][0]
    # No fewer can show it: 0.95 ** 44 is above the risk of 0.1.
    needed = found["n_checks_needed"]
    assert needed >= 45
    run(f"suggest t.csv -t kind --purpose check -n {needed}", "c.csv")
    fill_in("c.csv")
    found = run("label t.csv -t kind --labels c.csv --precision 0.95")
    assert found["table"]["predicted"].tolist() == TRUTH.tolist()
    assert f"by cross-validation on {needed} checks" in found["text"]


def test_suggested_labels_promise_nothing(run):
    write_table(range(150), gap=12)
    assert run("label t.csv -t kind --precision 0.9")["n_accepted"] > 0
    run("suggest t.csv -t kind -n 3", "s.csv")
    fill_in("s.csv")
    for line in ("label t.csv --labels s.csv --save-model m", "predict m t.csv"):
        found = run(f"{line} --precision 0.9")
        assert (found["sampling"], found["expected_accuracy"]) == ("biased", None)
        assert "label those of `suffuse suggest --purpose check`" in found["text"]
        assert found["warning_details"][0]["code"] == "nothing_accepted"
        assert found["n_accepted"] == 0
        assert "no random sample" in found["warnings"][0]


def test_checks_go_on_where_they_were_left_and_gaps_are_told(run):
    frame = write_table(range(20))
    run("suggest t.csv -t kind --purpose check -n 60", "c.csv")
    drawn = fill_in("c.csv", 50)
    again = run("suggest t.csv --labels c.csv --purpose check -n 30")["table"]["row"]
    assert again[:10].tolist() == drawn[50:].tolist()
    assert not set(again) & {*range(20), *drawn[:50]}

    found = run("label t.csv --labels c.csv")
    frame.loc[drawn[:50], "kind"] = TRUTH[drawn[:50]]
    expected = sf.label(frame, "kind", checks=drawn[:50])
    assert found["accuracy_interval"] == pytest.approx(expected.accuracy_interval)
    assert "Checks: no label for 10 of the 60 rows drawn as checks" in found["text"]
    assert "skipped" in run("label t.csv --labels c.csv --precision 0.8")["warnings"][0]


SAVED = {
    "semicolons.csv": lambda todo, name: todo.to_csv(name, index=False, sep=";", decimal=","),
    "book.xlsx": lambda todo, name: todo.to_excel(name, index=False, startrow=2),
    "sorted.csv": lambda todo, name: todo.iloc[::-1, ::-1].to_csv(name, index=False),
    "index.parquet": lambda todo, name: todo.to_parquet(name),
    "capitals.csv": lambda todo, name: Path(name).write_text(
        todo.rename(columns=str.title).to_csv(index=False).replace("check", "Check ")
    ),
    "bare.csv": lambda todo, name: todo.filter(regex="row|kind|_2").to_csv(name, index=False),
}


@pytest.mark.parametrize("name", SAVED)
def test_checks_come_back_however_they_are_saved_beside_a_tables_own_purpose(run, name):
    write_table(range(4), purpose=np.resize(["car", "loan", "check"], N_ROWS))
    todo = run("suggest t.csv -t kind --purpose check -n 8", "c.csv")["table"]
    assert list(todo)[-2:] == ["row", "purpose_2"]
    fill_in("c.csv", 6, np.array(list("pq"))[SIDE])
    SAVED[name](pd.read_csv("c.csv"), name)
    found = run(f"label t.csv --labels {name}")
    assert (found["n_labels"], found["n_checks"], found["n_skipped_checks"]) == (10, 6, 2)
    rows = todo["row"][:6]
    assert found["table"]["predicted"][rows].tolist() == ["pq"[row % 2] for row in rows]


@pytest.mark.parametrize(
    "source", ["x.npy", "bare.csv", "scans", "--graph g.csv", "--graph g.csv --features x.npy"]
)
def test_every_kind_of_input_takes_its_suggestions_back(run, source):
    points = np.random.default_rng(0).normal(size=(30, 2))
    np.save("x.npy", points)
    np.savetxt("bare.csv", points, delimiter=",")
    write_images("scans", 30)
    nx.write_edgelist(nx.cycle_graph(30), "g.csv", delimiter=",", data=False)
    todo = run(f"suggest {source} -n 4", "s.csv")["table"]
    assert todo["purpose"].tolist() == ["learn"] * 4
    if source != "bare.csv":
        assert "no labels yet" in run(f"label {source} --labels s.csv", code=1)["error"]
    todo.assign(mine=list("abab")).to_csv("s.csv", index=False)
    todo = run(f"suggest {source} --labels s.csv --purpose check -n 5", "c.csv")["table"]
    todo.assign(mine=[*"abab", None]).to_csv("c.csv", index=False)
    found = run(f"label {source} --labels s.csv --labels c.csv")
    assert (found["classes"], found["n_labels"], found["n_checks"]) == (["a", "b"], 8, 4)


def test_a_column_named_purpose_may_hold_labels_and_a_mistyped_purpose_is_named(run):
    write_table([])
    Path("k.csv").write_text("row,purpose\n0,car\n1,check\n2,car\n")
    assert run("label t.csv --labels k.csv")["classes"] == ["car", "check"]
    Path("k.csv").write_text("row,purpose\n0,learn\n1,check\n")
    assert run("label t.csv --labels k.csv -t purpose")["classes"] == ["check", "learn"]
    Path("k.csv").write_text("row,purpose,kind\n0,check,a\n1,chek,b\n2,check,a\n")
    assert "'chek' in its column 'purpose'" in run("label t.csv --labels k.csv", code=1)["error"]


def test_novelty_is_no_feature_unless_it_is_the_tables_own(run):
    write_table(range(20), novelty=SIDE + 0.5)
    first = run("label t.csv -t kind", "first.csv")
    assert list(first["table"])[-3:] == ["predicted", "confidence", "novelty_2"]
    second = run("label first.csv -t kind")
    assert second["used"] == first["used"] == {"numbers": ["x", "y", "novelty"]}


@pytest.mark.parametrize(
    ("source", "words", "first"), [("t.csv", "data rows", 1), ("x.npy", "rows", 0)]
)
def test_a_group_without_labels_is_pointed_to(run, source, words, first):
    frame = write_table(range(40))
    frame.loc[300:, "y"] += 60
    frame.to_csv("t.csv", index=False)
    np.save("x.npy", frame[["x", "y"]])
    frame["kind"].dropna().to_csv("k.csv")
    found = run(f"label {source} --labels k.csv")
    (group,) = found["unlabelled_groups"]
    assert group["size"] == 100
    assert min(group["rows"]) >= 300
    named = ", ".join(str(row + first) for row in group["rows"])
    assert f"100 rows that no label describes; label {words} {named}" in found["text"]
    assert found["table"]["novelty"][300:].eq(1).all()


def test_labels_unlike_the_rest_give_no_estimate_and_advice_for_the_command(run):
    write_table(np.argsort(write_table([])["y"])[:60])
    found = run("label t.csv -t kind")
    assert (found["sampling"], found["expected_accuracy"]) == ("biased", None)
    assert "sample of the rows; label those of `suffuse suggest --purpose check`" in found["text"]
    assert [each["code"] for each in found["warning_details"]] == ["shifted_rows"]
    write_table(np.argsort(write_table([])["y"].abs())[:60])
    (warning,) = run("label t.csv -t kind")["warnings"]
    assert "a random sample from `suffuse suggest --purpose check`" in warning
    assert warning.endswith("pass --groups COLUMN")
    (warning,) = run("suggest t.csv -t kind --purpose check -n 999")["warning_details"]
    assert warning["code"] == "too_few_rows_left"


def test_the_gain_is_the_difference_between_two_runs(run):
    write_table(range(10), gap=1.5)
    run("suggest t.csv -t kind --purpose check -n 40", "c.csv")
    checks = fill_in("c.csv")
    before = run("label t.csv --labels c.csv")
    assert before["gain"]["accuracies"] is None
    run("suggest t.csv --labels c.csv -n 20", "s.csv")
    rows = fill_in("s.csv")
    after = run("label t.csv --labels c.csv --labels s.csv")
    changed = before["table"]["predicted"] != after["table"]["predicted"]
    gain = after["gain"]
    assert gain["n_changed"] == changed.drop([*range(10), *checks, *rows]).sum() > 0
    assert gain["n_surprises"] == changed[rows].sum()
    # The new labels surround one check, which is dropped from both accuracies.
    assert gain["accuracies"][0] == pytest.approx(before["expected_accuracy"], abs=1 / 39)
    assert gain["accuracies"][1] == after["expected_accuracy"]
    assert "Settled" not in after["text"]
    assert "no new label" in run("label t.csv --labels s.csv --labels s.csv")["text"]


def test_the_checks_are_quoted_only_for_a_change_beyond_chance(run):
    write_table([])
    lines = (f"{row},check,{TRUTH[row]}\n" for row in range(40))
    Path("c.csv").write_text("row,purpose,kind\n" + "".join(lines))
    Path("few.csv").write_text(f"40,{TRUTH[40]}\n")
    Path("wrong.csv").write_text("".join(f"{row},{TRUTH[row - 1]}\n" for row in range(40, 300)))
    assert "checks went" not in run("label t.csv --labels c.csv --labels few.csv")["text"]
    assert "checks went" in run("label t.csv --labels c.csv --labels wrong.csv")["text"]


@pytest.mark.parametrize(
    ("options", "is_settled"), [("-n 20", True), ("-n 3", False), ("-n 20 --purpose check", False)]
)
def test_only_enough_suggested_labels_show_that_more_will_not_help(run, options, is_settled):
    write_table(range(20), gap=12)
    run(f"suggest t.csv -t kind {options}", "s.csv")
    fill_in("s.csv")
    assert ("unlikely to help" in run("label t.csv --labels s.csv")["text"]) == is_settled


def test_nothing_is_learned_twice_for_one_source_or_no_summary(run, monkeypatch):
    monkeypatch.delattr("suffuse.cli.advice.measure_gain")
    Path("k.csv").write_text("30,a\n31,b\n")
    write_table([])
    assert "gain" not in run("label t.csv -t kind --labels k.csv")
    write_table(range(4))
    assert main(["label", "t.csv", "-t", "kind", "--labels", "k.csv", "-q", "-o", "out.csv"]) == 0


def test_kappa_is_scikit_learns():
    rng = np.random.default_rng(0)
    old = rng.choice(3, 200, p=[0.8, 0.15, 0.05])
    new = np.where(rng.random(200) < 0.2, rng.integers(4, size=200), old)
    assert _kappa(old, new) == pytest.approx(cohen_kappa_score(old, new))


@pytest.mark.parametrize(
    "line",
    [
        "label t.csv -t kind --precision 0.9 --min-confidence 0.9",
        "predict m t.csv --precision 0.9 --min-confidence 0.9",
        "label t.csv -t kind --precision 95",
        "label t.csv -t kind --precision 1",
        "label t.csv -t kind --precision 0.9 --task tags",
        "label t.csv -t kind --precision 0.9 --task values",
        "suggest t.csv --features x.npy",
    ],
)
def test_wrong_usage_exits_with_2(run, line):
    with pytest.raises(SystemExit, match="2"):
        run(line)
