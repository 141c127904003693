"""Topics, search, classes, bulk labels and Find, through the page's requests in this process."""

import json
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

import suffuse as sf
from suffuse import review
from suffuse.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::suffuse.SuffuseWarning")

WORDS = {
    "billing": ["invoice", "refund", "charge", "payment", "receipt", "fee"],
    "delivery": ["parcel", "courier", "tracking", "depot", "shipping", "van"],
    "login": ["password", "locked", "username", "reset", "token", "account"],
}
TRUTH = np.array(list(WORDS) * 40, object)


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"text": [" ".join(rng.choice(WORDS[name], 8)) for name in TRUTH]})
    frame.to_csv("data.csv", index=False)
    return frame


class Page:
    """The model is refitted only when a test says so."""

    def __init__(self, session):
        self.session = session
        self.client = TestClient(review.make_app(session, "t", 80), "http://127.0.0.1/t/api/")

    def get(self, path, **query):
        while True:
            reply = self.client.get(path, params=query).raise_for_status().json()
            if reply.get("ready", True):
                return reply
            time.sleep(0.05)

    def post(self, path, body, code=200):
        reply = self.client.post(path, json=body)
        assert reply.status_code == code, reply.text
        return reply.json()

    def label(self, rows, name, via="one", **more):
        return self.post("label", {"rows": list(map(int, rows)), "label": name, "via": via, **more})

    def refit(self):
        self.session.learner.refit(self.session.progress, self.session.curve.add)
        return getattr(self.session.learner.snapshot, "result", None)

    def rows(self, **query):
        return [each["item"]["row"] for each in self.get("browse", limit=500, **query)["items"]]


@contextmanager
def opened(*options):
    """The session that the command builds, without its server."""
    sessions = []
    with patch.object(review, "serve", lambda session, *_: sessions.append(session)):
        arguments = ["review", "data.csv", "-t", "kind", "-o", "labels.csv", "-q", "-j", "1"]
        assert main([*arguments, *options]) == 0
    try:
        yield Page(sessions[0])
    finally:
        sessions[0].learner.stop()


def on_disk():
    return sf.read_labels("labels.csv", "data.csv")


def test_topics_ignore_unrelated_columns_and_naming_them_labels_all_rows(frame):
    rng = np.random.default_rng(1)
    frame.assign(agent=rng.choice(["ann", "bo"], 120)).to_csv("data.csv", index=False)
    with opened() as page:
        overview = page.get("topics")
        assert len(overview["points"]) == 120
        for topic in overview["topics"]:
            [name] = set(TRUTH[page.rows(topic=topic["id"])])
            assert set(topic["traits"]) <= set(WORDS[name])
            typical = page.get("topic", id=topic["id"])["typical"]
            page.label([each["item"]["row"] for each in typical], name, "list")
        assert {topic["label"] for topic in page.get("topics")["topics"]} == set(WORDS)
        assert page.refit().labels.tolist() == TRUTH.tolist()


def test_words_are_found_in_any_script():
    texts = [
        "我的信用卡丢了",
        "信用很重要",
        "فقدت البطاقَة أمس",
        "บัตรเครดิตหาย",
        "Café PIN?",
        "shopping",
    ]
    texts += ["pins (a+b)", "मेरा कार्ड खो गया", None]
    pd.DataFrame({"text": texts, "x": range(9)}).to_csv("data.csv", index=False)
    expected = {"信用卡": [0], "信用": [1, 0], "بطاقة": [2], "เครดิต": [3], "cafe": [4], "कार्ड": [7]}
    expected |= {"pin": [4, 6, 5], "pin CAFÉ": [4], "(a+": [6], "absent": [], "[\\": []}
    with opened() as page:
        assert {words: page.rows(words=words) for words in expected} == expected


def test_rows_are_listed_by_similarity_class_and_confidence_but_no_pending_check():
    with opened() as page:
        assert set(TRUTH[page.rows(like=1)[:40]]) == {"delivery"}
        for row in range(4):
            page.label([row], TRUTH[row])
        result, check = page.refit(), page.get("next")
        assert check["purpose"] == "check"
        assert set(page.rows()) == set(range(120)) - {check["item"]["row"]}
        assert page.rows(show="labelled", **{"class": "billing"}) == [0, 3]
        rows = page.rows(order="unsure", **{"class": "login"})
        assert set(result.labels[rows]) == {"login"}
        assert (np.diff(result.confidence[rows]) >= 0).all()
        second = page.get("browse", offset=5, limit=5, order="unsure", **{"class": "login"})
        assert [each["item"]["row"] for each in second["items"]] == rows[5:10]


def test_changes_to_classes_are_on_disk_and_keep_checks_and_bulk_actions(frame):
    frame.assign(kind=["billing", *[None] * 119]).to_csv("data.csv", index=False)
    with opened() as page:
        page.label([3, 6], "billing", "bulk")
        for row in (1, 2, 4, 5):
            page.label([row], TRUTH[row])
        check = page.get("next")["item"]["row"]
        page.label([check], "billing")
        written, before = Path("labels.csv").read_text(), on_disk()
        page.post("class/rename", {"class": "billing", "label": "Login"}, 400)
        page.post("class/merge", {"class": "billing", "label": "new"}, 400)
        page.post("class/delete", {"class": "absent"}, 409)
        changes = {
            "rename": ({"label": "money"}, "money"),
            "merge": ({"label": "login"}, "login"),
            "split": ({"label": "money", "rows": [0, 3, 6, check]}, "money"),
            "delete": ({}, None),
        }
        for kind, (body, name) in changes.items():
            action = page.post(f"class/{kind}", {"class": "billing", **body})["action"]
            after = on_disk()
            assert [after.texts().get(row) for row in (0, 3, 6, check)] == [name] * 4
            if name is not None:
                assert after.rows_with("check").tolist() == [check]
                assert (after.groups >= 0).tolist() == (before.groups >= 0).tolist()
            page.post("undo", {"action": action})
            assert Path("labels.csv").read_text() == written


def test_bulk_labels_are_an_untrusted_source_with_a_group_for_each_action():
    with opened() as page:
        page.label([0], "billing")
        page.label([1, 4, 7], "delivery", "bulk")
        page.label([2, 5], "login", "list")
        for labels in (page.session.progress().labels, on_disk()):
            assert labels.rows.tolist() == [0, 1, 2, 4, 5, 7]
            assert [labels.sources[i].trusted for i in labels.source_ids] == [True] + [False] * 5
            assert pd.factorize(labels.groups)[0].tolist() == [0, 1, 2, 1, 2, 1]
    assert main(["label", "data.csv", "--labels", "labels.csv", "-o", "out.csv"]) == 0
    assert pd.read_csv("out.csv")["predicted"].tolist() == TRUTH.tolist()


def test_the_page_starts_from_class_names_and_takes_new_classes():
    lines = [f"{name},{' '.join(words[:2])}" for name, words in WORDS.items()]
    Path("classes.csv").write_text("\n".join(["name,description", *lines]))
    with opened("--classes", "classes.csv") as page:
        assert page.refit().labels.tolist() == TRUTH.tolist()
        assert [each["labels"] for each in page.get("status")["classes"]] == [0, 0, 0]
        asked = page.get("next")
        assert asked["guesses"][0]["label"] == TRUTH[asked["item"]["row"]]
        assert page.get("bulk")["items"]
        assert page.get("evidence", row=0) == {"items": []}
        assert TRUTH[page.get("find", **{"class": "login"})["item"]["row"]] == "login"
        refusal = page.post("class/rename", {"class": "login", "label": "access"}, 400)
        assert "--classes" in refusal["error"]
        page.label([0], "another")
        assert page.refit().classes.tolist() == ["another", *WORDS]


def test_a_search_stops_by_its_own_answers_and_goes_on_after_a_restart():
    sought = {"class": "Lost Parcel"}
    with opened() as page:
        page.label([1], "Lost Parcel", "list")
        read = [1]
        while not (asked := page.get("find", **sought))["progress"]["can_stop"]:
            read.append(row := asked["item"]["row"])
            name = "Lost Parcel" if TRUTH[row] == "delivery" else "other"
            page.label([row], name, "find", sought="Lost Parcel")
    assert set(TRUTH[read[:40]]) == {"delivery"}
    assert len(read) < 100
    assert asked["progress"] == sf.search_progress(TRUTH[read] == "delivery", 120)._asdict()
    with opened() as page:
        page.post("class/rename", sought | {"label": "late"})
        assert page.get("find", **{"class": "late"})["progress"] == asked["progress"]
        page.label([np.setdiff1d(range(120), read)[0]], "rare", "list")
        assert page.get("find", **{"class": "rare"})["progress"]["confidence"] == 0


def test_the_command_finds_a_class_and_counts_the_finds_of_a_file_last(capfd):
    def search(*files):
        labels = [word for name in files for word in ("--labels", name)]
        arguments = ["suggest", "data.csv", *labels, "--find", "1", "-o", "next.csv", "--json"]
        assert main(arguments) == 0
        return json.loads(capfd.readouterr().out)

    is_sought = pd.Series(1 * (TRUTH == "login"), name="label").rename_axis("row")
    is_sought[[2]].to_csv("example.csv")
    assert not search("example.csv")["can_stop"]
    assert set(TRUTH[pd.read_csv("next.csv")["row"]]) == {"login"}
    is_sought[is_sought == 1].to_csv("finds.csv")
    is_sought[is_sought == 0][:60].to_csv("misses.csv")
    pd.concat(map(pd.read_csv, ["finds.csv", "misses.csv"])).to_csv("both.csv", index=False)
    summary = search("finds.csv", "misses.csv")
    assert (summary["can_stop"], summary["n_found"], summary["n_read"]) == (True, 40, 100)
    assert not search("misses.csv", "finds.csv")["can_stop"]
    assert not search("both.csv")["can_stop"]


@pytest.mark.parametrize("step", [1, -1], ids=["in place", "sorted"])
@pytest.mark.parametrize("places", [[2], [0], [1], [0, 2, 4]])
def test_labels_stay_with_their_rows_when_columns_are_added(frame, places, step):
    frame["x"] = np.arange(120) % 7
    frame.to_csv("data.csv", index=False)
    with opened() as page:
        page.label([0, 1, 5], "a", "bulk")
    for place in places:
        frame.insert(place, f"new {place}", np.arange(120) % 5)
    frame[::step].to_csv("data.csv", index=False)
    expected = {list(range(120))[::step][row]: "a" for row in (0, 1, 5)}
    assert on_disk().texts() == expected
    with opened() as page:
        assert page.session.labels() == expected
    frame[["text", "x"]][::step].to_csv("data.csv", index=False)
    assert on_disk().texts() == expected


def test_a_released_file_keeps_its_labels_when_a_column_is_added():
    released = Path(__file__).parents[1] / "targets" / "released_review"
    pd.read_csv(released / "data.csv", dtype=str).assign(more="z").to_csv("data.csv", index=False)
    labels = sf.read_labels(released / "labels.csv", "data.csv")
    assert labels.texts() == {0: "fir", 2: "=A1", 3: 'é, "b"', 4: "ash", 5: "ash"}


@pytest.fixture
def intents(data_dir):
    """The classes of 5,000 messages of banking77, which become the data."""
    frame = pd.read_csv(data_dir / "texts" / "banking77.csv.gz").sample(5000, random_state=0)
    frame[["text"]].to_csv("data.csv", index=False)
    return frame["target"].to_numpy(object)


def commonest(names):
    return Counter(names).most_common(1)[0][0]


def test_right_bulk_labels_help_and_are_seldom_suspected(intents):
    with opened() as page:
        page.refit()
        for row in sf.suggest(page.session.learner.graph, None, 91):
            page.label([row], intents[row])
        before, n_shown = page.refit().labels, 0
        while len(page.session.labels()) < 91 + 256:
            for _ in range(9):
                rows = np.array([item["row"] for item in page.get("bulk")["items"]])
                name, n_shown = commonest(intents[rows]), n_shown + len(rows)
                is_right = intents[rows] == name
                page.label(rows[is_right], name, "bulk", rejected=rows[~is_right].tolist())
            after = page.refit()
        free = np.setdiff1d(range(5000), after.labelled)
        assert (len(after.labelled) - 91) / n_shown > 0.7
        assert (after.labels == intents)[free].mean() > (before == intents)[free].mean() + 0.01
        assert max(Counter(after.labels[after.reached]).values()) < 3 * max(
            Counter(intents).values()
        )
        page.session.start()
        assert len(page.get("suspects")["items"]) <= 5


def test_topics_whose_class_has_no_label_come_first(intents):
    missing = np.random.default_rng(0).choice(np.unique(intents), 18, replace=False)
    known = pd.Series(intents, name="kind").rename_axis("row")[~np.isin(intents, missing)]
    known[:347].to_csv("known.csv")
    with opened("--labels", "known.csv") as page:
        page.refit()
        first = page.get("topics")["topics"][:5]
        assert [topic["label"] for topic in first] == [None] * 5
        names = [commonest(intents[page.rows(topic=topic["id"])]) for topic in first]
        assert np.isin(names, missing).sum() >= 4
