"""--classes, --votes and --ask, and the loop from weak labels through checks to a saved model."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from mock_chat import MockChat, labelled
from sample_files import N_ROWS, TOPICS, messages, write_sample_files
from suffuse.cli import main
from suffuse.io import read_class_file

pytestmark = pytest.mark.filterwarnings("default::UserWarning")

TRUTH = np.array(messages(N_ROWS)[1])
GROUPS = np.arange(N_ROWS) % 3


@pytest.fixture
def run(run_for_json):
    write_sample_files()
    return run_for_json


def accuracy(found, truth=TRUTH):
    return (found["table"]["predicted"] == truth).mean()


def fill_in_checks(run, summary, column="label"):
    """Run the command that the `summary` names, and label its rows."""
    command = re.search(r"`suffuse (suggest .*) -o checks.csv`", summary["text"])[1]
    todo = run(command, "drawn.csv")["table"]
    todo.assign(**{column: TRUTH[todo["row"]]}).to_csv("checks.csv", index=False)


def wide_votes():
    return pd.read_csv("crowd.csv").pivot(index="item", columns="source", values="label")


def test_class_names_lead_through_checks_to_a_promise(run):
    line = "label tickets.csv -t topic --classes topics.csv --precision 0.8"
    first = run(line)
    assert (first["expected_accuracy"], first["n_accepted"]) == (None, 0)
    assert first["classes"] == list(TOPICS)
    assert "no label is trusted" in first["warnings"][-1]
    fill_in_checks(run, first, "topic")
    second = run(f"{line} --labels checks.csv")
    assert (second["n_checks"], second["warnings"]) == (75, [])
    assert second["expected_accuracy"] > 0.9
    assert accuracy(second) > 0.9


def test_columns_of_votes_are_no_features_and_the_model_needs_none(run):
    first = run("label ruled.csv --votes RULE_* --save-model m.suffuse")
    rules = [f"rule_{topic}" for topic in TOPICS]
    assert first["left_out"] == {"votes": rules}
    coverage = pd.read_csv("ruled.csv")[rules].notna().mean()
    assert [each["coverage"] for each in first["sources"]] == pytest.approx(coverage.tolist())
    assert accuracy(first) > 0.95
    new = run("predict m.suffuse inbox.csv")
    assert accuracy(new, messages(20, seed=1)[1]) > 0.9
    assert new["expected_accuracy"] is None
    fill_in_checks(run, first)
    assert run(f"label ruled.csv --votes {','.join(rules)} --labels checks.csv")["n_checks"] == 75


@pytest.mark.parametrize("has_numbers", [False, True])
def test_checks_cost_no_second_call(run, monkeypatch, has_numbers):
    monkeypatch.setenv("SUFFUSE_CACHE", str(Path("cache").resolve()))
    monkeypatch.delenv("SUFFUSE_API_KEY", raising=False)
    frame = pd.read_csv("ruled.csv")
    frame.assign(**{"age": GROUPS + 0.5} if has_numbers else {}).to_csv("t.csv", index=False)
    truth = dict(zip(frame["message"], TRUTH.tolist(), strict=True))
    with MockChat() as server:
        server.reply = lambda item, _: labelled(truth[item["message"] if has_numbers else item])
        line = "label t.csv --classes topics.csv --votes rule_*"
        line += f" --ask {server.url} --ask-model tiny --budget 30"
        first = run(line)
        fill_in_checks(run, first)
        second = run(f"{line} --labels checks.csv")
        assert "rule_" not in str(server.items)
        assert (first["n_calls"], first["n_cached"], len(server.items)) == (30, 0, 30)
        assert (second["n_calls"], second["n_cached"], second["n_prompt_tokens"]) == (0, 30, 0)
        assert (first["n_prompt_tokens"], first["n_completion_tokens"]) == (300, 90)
        assert (first["sources"][-1]["source"], first["sources"][-1]["coverage"]) == ("ask", 0.2)
        assert second["expected_accuracy"] > 0.9

        server.reply = lambda *_: (401, "no key")
        failed = run(line.replace("tiny", "other"), code=1)
        assert (failed["error_details"]["code"], failed["n_calls"]) == ("chat_unauthorized", 0)


def test_fitted_rows_and_new_rows_have_their_own_estimates(run):
    rng, kinds = np.random.default_rng(0), np.arange(400) % 2
    frame = pd.DataFrame(rng.normal(size=(400, 2)) + 0.7 * kinds[:, None], columns=["x", "y"])
    frame.assign(expert=kinds).to_csv("t.csv", index=False)
    frame.to_csv("new.csv", index=False)
    checks = pd.DataFrame({"row": range(100), "purpose": "check", "label": kinds[:100]})
    checks.to_csv("checks.csv", index=False)
    fitted = run("label t.csv --votes expert --labels checks.csv --precision 0.9 --save-model m")
    new = run("predict m new.csv --precision 0.9")
    assert fitted["expected_accuracy"] > 0.9 > 0.8 > new["expected_accuracy"]
    assert fitted["n_accepted"] > 250 > 50 > new["n_accepted"]
    assert f"New rows: {new['expected_accuracy']:.1%}" in fitted["text"]


def test_every_form_of_votes_gives_the_same_ballots(run):
    long, wide = pd.read_csv("crowd.csv"), wide_votes().reindex(range(N_ROWS))
    tickets = pd.read_csv("tickets.csv").assign(id=[f"t{row}" for row in range(N_ROWS)])
    tickets.to_csv("t.csv", index=False)
    wide[::-1].rename_axis("row").to_csv("wide.csv", sep=";")
    wide.to_csv("ordered.csv", index=False)
    wide.set_axis(tickets["id"]).reset_index().to_parquet("ids.parquet")
    long.set_axis(["Task", "worker_id", "Answer"], axis=1).assign(seconds=3).to_csv("named.csv")
    long[:99].to_csv("a.csv", index=False)
    long[90:].assign(label=long["label"].str.upper()).to_csv("b.csv", index=False)
    expected = run("audit t.csv --votes crowd.csv")["table"].sort_values(["row", "source"])
    assert expected[["row", "source", "given"]].to_numpy().tolist() == sorted(long.values.tolist())
    for form in ("wide.csv", "ordered.csv", "ids.parquet", "named.csv", "a.csv --votes b.csv"):
        found = run(f"audit t.csv --votes {form} --classes topics.csv")["table"]
        found = found.sort_values(["row", "source"])[["row", "source", "given"]]
        assert found.to_numpy().tolist() == sorted(long.values.tolist()), form


def test_audit_puts_the_wrong_votes_first(run):
    found = run("audit tickets.csv --votes crowd.csv --top 20")
    assert found["n_checked"] == len(pd.read_csv("crowd.csv"))
    assert (found["table"]["given"] != TRUTH[found["table"]["row"]]).all()


def test_votes_alone_are_combined(run):
    expected = sf.combine_votes(pd.read_csv("crowd.csv"))
    wide_votes().rename_axis("id").to_csv("wide.csv")
    for line in ("--votes crowd.csv", "--votes wide.csv", "wide.csv --votes ann,bo,cy"):
        table = run(f"label {line} --proba")["table"]
        table = table.set_index(table.columns[0]).loc[expected.nodes]
        assert table["predicted"].tolist() == expected.labels.tolist()
        assert table.filter(like="proba_").to_numpy() == pytest.approx(expected.proba, abs=1e-3)
    assert "--save-model" in run("label wide.csv --votes ann,bo,cy --save-model m", code=1)["error"]


def test_a_hundred_sources_take_a_few_lines(run):
    votes = [(item, f"w{(7 * item + n) % 100}", item % 3) for item in range(300) for n in range(4)]
    pd.DataFrame(votes, columns=["item", "source", "label"]).to_csv("many.csv", index=False)
    found = run("label --votes many.csv")
    assert (len(found["sources"]), found["text"].count("Source")) == (100, 4)


@pytest.mark.parametrize(
    "data",
    [
        "images.npy",
        "--graph citations.csv",
        "--graph citations.csv --features words.npz",
        "--graph citations.csv --nodes nodes.csv --votes own",
    ],
)
def test_votes_label_arrays_and_graphs(run, data):
    # pandas writes whole numbers as 1.0 in a column that has gaps.
    votes = pd.Series(GROUPS).where(np.arange(N_ROWS) % 5 < 2)
    pd.DataFrame({"node": range(N_ROWS), "rule": votes}).to_csv("v.csv", index=False)
    nodes = pd.DataFrame({"name": range(N_ROWS), "x": GROUPS + 0.5, "own": votes.shift(3)})
    nodes[::-1].to_csv("nodes.csv", index=False)
    Path("codes.txt").write_text("0\n1\n2\n")
    found = run(f"label {data} --votes v.csv --classes codes.txt")
    table = found["table"]
    assert (table["predicted"] == table.iloc[:, 0] % 3).mean() > 0.9
    assert found["sources"][-1]["coverage"] == 0.4


def test_votes_name_images(run):
    found = run("label scans --votes scans.csv")
    assert accuracy(found, np.resize(["top", "middle", "bottom"], 30)) > 0.9
    assert found["sources"][0]["source"] == "scans.csv"


def test_one_trusted_label_groups_blank_rows_and_a_prior_go_with_weak_labels(run):
    frame = pd.read_csv("ruled.csv").assign(customer=np.arange(N_ROWS) // 5, topic=None)
    frame.loc[0, "topic"], frame.loc[[4, 9], "message"] = "billing", ""
    pd.concat([frame, frame[20:40]]).to_csv("t.csv", index=False)
    options = "-t topic --classes topics.csv --votes rule_* --groups customer"
    found = run(f"label t.csv {options} --class-prior billing=1,delivery=1,login=1")
    assert accuracy(found, np.append(TRUTH, TRUTH[20:40])) > 0.9
    assert "single_class" not in [each["code"] for each in found["warning_details"]]
    assert len(run(f"suggest t.csv {options} -n 5")["table"]) == 5


@pytest.mark.parametrize(
    ("text", "options", "code"),
    [
        ("item,source,label\n0,a,x\n0,a,y\n", "", "conflicting_labels"),
        ("item,source,label\n0,Ann,x\n0,ann,y\n", "", "conflicting_labels"),
        ("item,source,label\n0,a,x\n150,a,y\n", "", "unknown_row"),
        ("item,source,label\n0,,x\n", "", "bad_vote"),
        ("0,a,x\n0,b,x\n1,a,y\n", "", "missing_header"),
        ("a,b\nx,y\nx,x\n", "", "bad_vote_file"),
        ("row,who,a\n0,p,x\n1,q,y\n2,r,x\n", "", "not_votes"),
        ("row,a\n0,\n1,NA\n", "--unlabeled NA", "no_labels"),
        ("row,a\n0,x\n1,y\n", "--classes topics.csv", "no_labels"),
        ("row,a\n0,x\n1,y\n", "--votes absent", "unknown_column"),
        ("row,a\n0,x\n1,y\n", "-t topic --votes topic", "bad_argument"),
    ],
)
def test_bad_votes_are_refused_by_their_cause(run, text, options, code):
    Path("v.csv").write_text(text)
    found = run(f"label messages.csv --exclude topic --votes v.csv {options}", code=1)
    assert found["error_details"]["code"] == code


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("label tickets.csv --classes topics.csv -o topics.csv", "would alter the input"),
        ("suggest tickets.csv --votes crowd.csv -o crowd.csv", "would alter the input"),
        ("label tickets.csv --votes crowd.csv --scheduler x", "--votes has no distributed form"),
        ("label tickets.csv --classes topics.csv --scheduler x", "--classes has no distributed"),
        ("label tickets.csv --votes crowd.csv --task values", "are for classes"),
        ("label --votes crowd.csv --precision 0.9", "--precision needs DATA"),
        ("label tickets.csv --classes topics.csv --budget 9", "go together"),
        ("label tickets.csv --ask u --ask-model m --budget 9", "--ask needs --classes"),
        ("label images.npy --classes topics.csv --ask u --ask-model m --budget 9", "needs a table"),
        ("label --classes topics.csv", "DATA --graph is required"),
        ("audit tickets.csv --classes topics.csv", "--labels --votes is required"),
    ],
)
def test_options_that_do_not_go_together(run, capfd, line, message):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert message in capfd.readouterr().err


NAMES = {"lost card": "", "new card": ""}
DESCRIBED = {"lost card": "gone, stolen", "fee": ""}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lost card\nnew card\n", NAMES),
        ("\ufeffClass\r\n\r\nlost card \r\nnew card", NAMES),
        ("# cards\n```\n- lost card\n- new card\n```\n", NAMES),
        ("lost card, new card\n", NAMES),
        ("id,name\n0,lost card\n1,new card\n", NAMES),
        ("food, drink\nrent\ntravel\n", {"food, drink": "", "rent": "", "travel": ""}),
        ("card: lost\ncard: new\n", {"card: lost": "", "card: new": ""}),
        ("name\nchange name\nlost card\n", {"change name": "", "lost card": ""}),
        ("change name\nlost card\n", {"change name": "", "lost card": ""}),
        ('lost card,"gone, stolen"\nfee\n', DESCRIBED),
        ("fee,\nlost card,gone, stolen\n", DESCRIBED),
        ("Our topics;\nName;Description\nlost card;gone, stolen\nfee;\n;\n", DESCRIBED),
        (',description,label\n0,"gone,\nstolen",lost card\n1,,fee\n', DESCRIBED),
        ("lost card\tgone, stolen\nfee\n", DESCRIBED),
        ("lost card: gone, stolen\nfee: a charge\n", DESCRIBED | {"fee": "a charge"}),
    ],
)
def test_a_class_file_is_read_as_it_was_typed(tmp_path, text, expected):
    (path := tmp_path / "classes.txt").write_text(text, "utf-8")
    assert read_class_file(str(path))[0] == expected


def test_a_class_file_may_be_json_or_parquet(tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(DESCRIBED))
    pd.DataFrame(DESCRIBED.items(), columns=["a", "b"]).to_parquet(tmp_path / "c.parquet")
    for name in ("c.json", "c.parquet"):
        assert read_class_file(str(tmp_path / name))[0] == DESCRIBED


@pytest.mark.parametrize("text", ["cat\n", "cat\nCat\n", "cat,a\ncat,b\ndog,c\n", "cat,a\n,b\n"])
def test_a_bad_class_file_is_named(tmp_path, text):
    (path := tmp_path / "classes.txt").write_text(text)
    with pytest.raises(sf.SuffuseError, match=r"classes\.txt"):
        read_class_file(str(path))
