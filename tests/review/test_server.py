"""`suffuse review` as a process, through the requests of its page."""

import csv
import io
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image

import suffuse as sf
from sample_rows import customers
from suffuse.cli import main

NAMES = np.array(["ash", "=A1", '<script>"é", b</script>'])
TRUTH = NAMES[np.arange(150) % 3]
REVIEW = ["review", "data.csv", "-t", "kind", "-o", "labels.csv"]


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    """Three blobs far apart, without labels."""
    monkeypatch.chdir(tmp_path)
    points = np.random.default_rng(0).normal(size=(150, 2)) + 12 * (np.arange(150) % 3)[:, None]
    frame = pd.DataFrame(points.round(3), columns=["x", "y"])
    frame.to_csv("data.csv", index=False)
    return frame


@contextmanager
def serving(arguments=REVIEW):
    """Ends as `kill -9` does."""
    command = [sys.executable, "-m", "suffuse", *arguments, "-q", "-j", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            with httpx.Client(base_url=address, trust_env=False, timeout=120) as page:
                page.process = process
                yield page
        finally:
            process.kill()


def post(page, path, code=200, **body):
    reply = page.post(f"api/{path}", json=body)
    assert reply.status_code == code, reply.text
    return reply.json()


def get(page, path, **query):
    return page.get(f"api/{path}", params=query).raise_for_status().json()


def until(page, path, is_done):
    for _ in range(2400):
        if is_done(reply := get(page, path)):
            return reply
        time.sleep(0.05)
    raise TimeoutError(path)


def answer(page, n):
    questions = []
    for _ in range(n):
        questions.append(get(page, "next"))
        row = questions[-1]["item"]["row"]
        post(page, "label", rows=[row], label=TRUTH[row], via="one")
    return questions


def fitted(page):
    status = until(page, "status", lambda status: not status["fitting"])
    assert status["error"] is None
    return status


def history(page):
    return {each["item"]["row"]: each["label"] for each in get(page, "history", limit=500)["items"]}


def lines():
    with open("labels.csv", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def audited(*arguments):
    """The labels that another command reads."""
    assert main(["audit", *arguments, "--labels", "labels.csv", "-o", "audit.parquet"]) == 0
    return pd.read_parquet("audit.parquet")


def test_a_sitting_goes_from_no_labels_to_a_table_and_a_model(frame):
    with serving() as page:
        assert page.get("download/model").status_code == 400
        assert get(page, "next") == get(page, "next")
        questions = answer(page, 20)
        fitted(page)
        questions += answer(page, 20)
        assert [each["purpose"] for each in questions] == (["learn"] * 4 + ["check"]) * 8
        assert [bool(each["guesses"]) for each in questions[20:]] == ([True] * 4 + [False]) * 4
        status = fitted(page)
        assert (status["n_labelled"], status["n_checks"]) == (40, 8)
        assert status["accuracy"]["basis"] == "8 random checks"
        assert status["curve"][-1]["n_labels"] == 40
        assert status["accepted"]["n"] == 0
        assert "checks" in status["accepted"]["advice"]

        group = get(page, "bulk", n=6)
        rejected, *rows = [item["row"] for item in group["items"]]
        assert list(TRUTH[rows]) == [group["label"]] * 5
        assert not {item["row"] for item in get(page, "bulk", n=6, offset=1)["items"]} & {*rows}
        assert {each["label"] for each in get(page, "evidence", row=rows[0])["items"]} == {
            group["label"]
        }
        post(page, "label", rows=rows, rejected=[rejected], label=group["label"], via="bulk")
        assert get(page, "next")["item"]["row"] == rejected
        assert get(page, "status")["n_checks"] == 8

        table, labelled = page.get("download/table").content, sorted(history(page))
        with open("model.suffuse", "wb") as file:
            file.write(page.get("download/model").content)
    assert list(sf.load_model("model.suffuse").predict(frame).labels) == list(TRUTH)
    assert b",=A1" not in table
    table = pd.read_csv(io.BytesIO(table))
    assert list(table["predicted"].str.removeprefix("'")) == list(TRUTH)
    assert list(np.flatnonzero(table["labelled_by"] == "person")) == labelled
    assert Counter(table["labelled_by"]) == {"person": 45, "model": 105}
    columns = sf.label(table, "kind").columns
    assert [name for name, use in columns.items() if use.kind != "left out"] == ["x", "y"]


def test_labelling_goes_on_with_one_class_and_figures_start_as_unknown():
    with serving() as page:
        post(page, "label", rows=[0, 3], label=TRUTH[0], via="one")
        assert not fitted(page)["has_model"]
        assert get(page, "next")["item"]["row"] not in (0, 3)
        assert get(page, "suspects") == {"ready": True, "items": []}
        action = post(page, "label", rows=[1], label=TRUTH[1], via="one")["action"]
        status = fitted(page)
        assert status["has_model"]
        assert {(each["precision"], each["recall"]) for each in status["classes"]} == {(None, None)}
        post(page, "undo", action=action)
        assert not fitted(page)["has_model"]


def test_the_figures_of_each_class_honour_groups():
    customers().to_csv("data.csv", index=False)
    expected = sf.label(pd.read_csv("data.csv"), "kind", groups="customer").per_class
    with serving([*REVIEW, "--groups", "customer"]) as page:
        classes = fitted(page)["classes"]
    for name in ("share", "share_interval", "precision", "recall"):
        np.testing.assert_allclose([each[name] for each in classes], getattr(expected, name))


def test_labels_outlast_a_kill_and_follow_their_rows(frame, capsys):
    with serving() as page:
        answer(page, 10)
        labels, curve = history(page), fitted(page)["curve"]
        assert main(REVIEW) == 1
        assert "another `suffuse review` is writing" in capsys.readouterr().err
    frame[::-1].to_csv("data.csv", index=False)
    moved = {149 - row: name for row, name in labels.items()}
    assert dict(audited("data.csv")[["row", "given"]].to_numpy()) == moved
    with serving() as page:
        assert history(page) == moved
        status = fitted(page)
        assert status["n_checks"] == 2
        assert status["curve"][:-1] == curve[:-1]

    kept, written = lines(), Path("labels.csv").read_text()
    pd.read_csv("labels.csv").iloc[:, ::-1].assign(note="seen").to_csv("labels.csv", index=False)
    assert dict(audited("data.csv")[["row", "given"]].to_numpy()) == moved
    assert main(REVIEW) == 1
    assert "is not as `suffuse review` writes it" in capsys.readouterr().err
    Path("labels.csv").write_text(written)

    frame.drop(index=next(iter(labels))).to_csv("data.csv", index=False)
    for arguments in (REVIEW, ["label", "data.csv", "--labels", "labels.csv"]):
        assert main(arguments) == 1
        assert "data.csv has changed since" in capsys.readouterr().err
    assert lines() == kept


def test_checks_follow_the_random_order_and_stay_checks(frame):
    order = sf.suggest(frame, None, 150, purpose="check").tolist()
    with serving() as page:
        post(page, "label", rows=order[:1], label=TRUTH[order[0]], via="bulk")
        for row in order[-4:]:
            post(page, "label", rows=[row], label=TRUTH[row], via="one")
        fitted(page)
        check = get(page, "next")
        assert (check["item"]["row"], check["purpose"], check["guesses"]) == (order[1], "check", [])
        assert get(page, "next", row=order[1]) == check
        assert get(page, "evidence", row=order[1]) == {"items": []}
        action = post(page, "label", rows=[order[1]], label=" Ash ", via="one")
        assert action["label"] == ("ash" if "ash" in TRUTH[[order[0], *order[-4:]]] else "Ash")
        post(page, "label", 409, rows=[order[1]], label="from another tab", via="one")
        assert post(page, "undo", action=action["action"]) == {"rows": [order[1]]}
        assert get(page, "next") == check
        action = post(page, "label", rows=[order[1]], label="elm", via="one")
        post(page, "label", rows=[order[1]], label="oak", via="fix")
        post(page, "undo", 409, action=action["action"])
    checks = [(line["row"], line["kind"]) for line in lines() if line["purpose"] == "check"]
    assert checks == [(str(order[1]), "oak")]


def test_labels_of_the_column_are_fixed_without_writing_the_data(frame):
    given = np.where(np.arange(150) < 45, TRUTH, None)
    given[0] = TRUTH[1]
    frame.assign(kind=given).to_csv("data.csv", index=False, encoding="latin-1")
    before = os.stat("data.csv").st_mtime_ns
    with serving([*REVIEW, "--encoding", "latin-1"]) as page:
        [suspect] = until(page, "suspects", lambda reply: reply["ready"])["items"]
        assert (suspect["item"]["row"], suspect["suggested"]) == (0, TRUTH[0])
        assert [field["name"] for field in suspect["item"]["fields"]] == ["x", "y"]
        post(page, "label", rows=[0, 2], label=TRUTH[2], via="fix")
        assert until(page, "suspects", lambda reply: reply["ready"])["items"] == []
        post(page, "label", rows=[0], label=TRUTH[0], via="fix")
        post(page, "unlabel", rows=[1])
    read = audited("data.csv", "-t", "kind", "--encoding", "latin-1")
    expected = {row: TRUTH[row] for row in range(45) if row != 1}
    assert dict(read[["row", "given"]].to_numpy()) == expected
    assert os.stat("data.csv").st_mtime_ns == before


def test_only_the_page_is_answered():
    with serving() as page:
        url = page.base_url
        sockets = psutil.Process(page.process.pid).net_connections()
        assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
        for path in ("/", "/api/next", "/wrong/api/next", f"{url.path[:-2]}/api/next", "/é/"):
            assert page.get(url.copy_with(path=path)).status_code == 403
        own = f"http://127.0.0.1:{url.port}"
        assert page.get("api/next", headers={"Origin": own}).status_code == 200
        for headers in (
            {"Host": f"other.test:{url.port}"},
            {"Origin": "null"},
            {"Origin": own + "0"},
        ):
            assert page.post("api/skip", json={"row": 0}, headers=headers).status_code == 403
        assert page.post("api/skip", content='{"row": 0}').status_code == 415
        for path in ("static/..%2F_app.py", "data.csv", "image/0/0", "api/next?row=150"):
            assert page.get(path).status_code in (400, 404)
        for body in ({"rows": [-1]}, {"rows": 3}, {"label": "NA"}, {"label": ""}, {"via": "skip"}):
            post(page, "label", 400, **{"rows": [0], "label": "a", "via": "one"} | body)
        post(page, "label", 413, rows=[0], label="a" * 2**20)
        headers = page.get("api/next").headers
        assert headers["content-security-policy"].startswith("default-src 'self';")
        assert headers["x-content-type-options"] == "nosniff"
        assert headers["referrer-policy"] == "no-referrer"
        assert lines() == []

        with open("labels.csv", "a") as file:
            file.write("7,typed in,,,\n")
        post(page, "label", 409, rows=[0], label="a")
        assert [line["kind"] for line in lines()] == ["typed in"]
        assert history(page) == {}


def test_deep_tiffs_in_class_folders_are_shown_on_one_scale():
    for number, folder in enumerate(["dim", "dim", "", "", "", "", "lit", "lit"], 1):
        os.makedirs(f"scans/{folder}", exist_ok=True)
        Image.new("I;16", (8, 8), 480 * number).save(f"scans/{folder}/{number}.tif")
    with serving(["review", "scans", "--labels-from-folders", "-o", "labels.csv"]) as page:
        shown = [Image.open(io.BytesIO(page.get(f"image/{row}/0").content)) for row in range(4)]
        assert [image.getpixel((0, 0))[0] for image in shown] == [90, 120, 150, 180]
        assert '"lit"' in page.get("api/status").text
        post(page, "label", rows=[0], label="dim", via="one")


def test_images_of_a_folder_are_shown_and_keep_their_labels_when_renamed():
    os.mkdir("scans")
    for number in range(12):
        Image.new("L", (8, 8), 20 * number).save(f"scans/{number:02}.png")
    with serving(["review", "scans", "-o", "labels.csv"]) as page:
        item = get(page, "next", row=5)["item"]
        assert item["name"] == "05.png"
        picture = Image.open(io.BytesIO(page.get(item["fields"][0]["value"]).content))
        assert (picture.format, picture.getpixel((0, 0))) == ("JPEG", (100, 100, 100))
        post(page, "label", rows=[5], label="dark", via="one")
        post(page, "label", rows=[11], label="light", via="one")
        assert fitted(page)["has_model"]
    os.rename("scans/05.png", "scans/five.png")
    read = dict(audited("scans")[["file", "given"]].to_numpy())
    assert read == {"five.png": "dark", "11.png": "light"}


def test_other_files_are_never_written(capsys):
    os.link("data.csv", "link.csv")
    for output in ("data.csv", "link.csv", "labels.parquet"):
        with pytest.raises(SystemExit):
            main([*REVIEW[:-1], output])
    for text in ("row,kind\n0,ash\n", "row,colour,purpose,via,fingerprint\n0,red,learn,one,\n"):
        with open("labels.csv", "w") as file:
            file.write(text)
        assert main(REVIEW) == 1
        assert "name another file" in capsys.readouterr().err
        with open("labels.csv") as file:
            assert file.read() == text


def test_a_misspelt_column_is_refused(frame, capsys):
    frame.assign(kinds=TRUTH).to_csv("data.csv", index=False)
    assert main(REVIEW) == 1
    assert "did you mean 'kinds'?" in capsys.readouterr().err
    assert not os.path.exists("labels.csv")


def test_the_files_of_a_private_table_are_private_and_no_command_replaces_them(frame):
    Path("data.csv").chmod(0o600)
    with serving() as page:
        answer(page, 6)
        fitted(page)
        assert {path.stat().st_mode & 0o077 for path in Path().glob("*labels.csv*")} == {0}
        assert main(["suggest", "data.csv", "-o", "labels.csv"]) == 1
        assert len(lines()) == 6
        Path("labels.csv").unlink()
        assert main(["suggest", "data.csv", "-o", "labels.csv"]) == 1
