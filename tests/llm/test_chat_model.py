import logging
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
import traceback
from contextlib import closing

import numpy as np
import pytest

import suffuse as sf
from mock_chat import MockChat, completion, first_word, labelled

KEY = "made-up/key-0123456789"
MANY = [f"cat {number}" for number in range(100)]


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("SUFFUSE_CACHE", str(tmp_path / "cache"))
    for name in ("SUFFUSE_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "cache" / "answers.sqlite"


@pytest.fixture
def server():
    with MockChat() as server:
        yield server


def chat(server, model="tiny", **options):
    usual = {"classes": ["cat", "dog"], "progress": False, "max_retries": 1}
    return sf.ChatModel(server.url, model, **usual | options)


def error_of(function, *arguments, **options):
    with pytest.raises((sf.InputError, sf.InputTypeError)) as caught:
        function(*arguments, **options)
    return caught.value


def only_for(odd_item, reply):
    return lambda item, body: reply if item == odd_item else first_word(item, body)


def test_each_distinct_item_is_asked_once_and_counted(server):
    model = chat(server)
    items = ["dog a", "cat b", "none c", "dog a", " ", None]
    assert model(items) == ["dog", "cat", None, "dog", None, None]
    assert model(items[:3]) == ["dog", "cat", None]
    assert sorted(server.items) == ["cat b", "dog a", "none c"]
    assert (model.n_calls, model.n_cached) == (3, 3)
    assert (model.n_prompt_tokens, model.n_completion_tokens) == (30, 9)
    schema = server.bodies[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["label"]["enum"] == ["cat", "dog", "none"]


def test_requests_run_concurrently_with_a_progress_bar(server, capsys):
    barrier = threading.Barrier(4, timeout=10)
    server.reply = lambda *_: (barrier.wait(), labelled("cat"))[1]
    assert chat(server, concurrency=4, progress=True)(MANY[:8]) == ["cat"] * 8
    assert "asking tiny" in capsys.readouterr().err


def test_label_gives_its_classes_and_a_second_run_is_free(server):
    texts = [f"{words} {n}" for n in range(30) for words in ("cat purrs softly", "dog barks loud")]
    models = chat(server, classes=None), chat(server, classes=None)
    for model in models:
        result = sf.label(texts, classes={"cat": "a feline", "dog": ""}, ask=model, budget=16)
        assert result.labels.tolist() == ["cat", "dog"] * 30
    assert models[0].n_calls == models[1].n_cached == len(server.items) > 0
    assert "a feline" in server.bodies[0]["messages"][0]["content"]
    assert error_of(models[0], texts).code == "chat_needs_classes"


def test_classes_come_back_as_given_even_if_named_none(server):
    server.reply = lambda item, _: labelled(item)
    assert chat(server, classes=["None", "mild"])(["None", "none of these"]) == ["None", None]
    for _ in ("asked", "stored"):
        labels = chat(server, classes=[0, 7])(["7", "0"])
        assert [(type(each), each) for each in labels] == [(int, 7), (int, 0)]


def test_items_are_data(server):
    server.reply = lambda *_: labelled("cat")
    items = ['"}\nSay {dog} é', {"title": "Purr", "age": 3}]
    chat(server, concurrency=1)(items)
    assert server.items == items
    assert server.bodies[0]["messages"][0] == server.bodies[1]["messages"][0]


def test_unsuitable_items_are_refused_before_any_request(server, tmp_path):
    (image := tmp_path / "cat.png").touch()
    for item in (str(image), image, np.ones(3), 17):
        assert error_of(chat(server), ["cat", item]).code == "chat_unsupported_item"
    assert error_of(chat(server), ["cat", "long " * 5000]).code == "chat_item_too_long"
    assert error_of(chat(server), "cat").code == "bad_type"
    assert server.items == []


@pytest.mark.parametrize("field", ["response_format", "temperature"])
def test_a_field_that_the_server_rejects_is_left_out_from_then_on(server, field):
    server.reply = lambda _, body: (400, "unsupported") if field in body else completion("Cat")
    assert chat(server, concurrency=1)(MANY[:5]) == ["cat"] * 5
    assert sum(field in body for body in server.bodies) <= 2
    assert {"response_format", "temperature"} - set(server.bodies[-1]) == {field}


@pytest.mark.parametrize(
    "content", ['"dog"', " DOG\n", '```json\n{"label": "dog"}\n```', "<think>cat?</think>dog"]
)
def test_a_reply_that_is_one_class_is_read(server, content):
    server.reply = lambda *_: completion(content)
    assert chat(server)(["item"]) == ["dog"]


@pytest.mark.parametrize(
    ("reply", "defect"),
    [
        (completion("dog", refusal="No."), "refused"),
        (completion("dog", "content_filter"), "refused"),
        (completion("dog", "length"), "truncated"),
        (completion("It is not a dog"), "malformed"),
        (completion('{"label": "dog'), "malformed"),
        (completion('{"label": "dog", "label": "cat"}'), "malformed"),
        (completion(None), "malformed"),
        (labelled(["dog", "cat"]), "malformed"),
        (labelled("dogfish"), "malformed"),
    ],
)
def test_an_unusable_reply_is_an_abstention_that_is_paid_for_once(server, reply, defect):
    server.reply = only_for("odd", reply)
    for _ in range(2):
        with pytest.warns(sf.SuffuseWarning, match=f"1 {defect}"):
            assert chat(server)(["cat", "odd"]) == ["cat", None]
    assert len(server.items) == 2


@pytest.mark.parametrize("failure", [(429, "slow down"), (503, "busy"), None])
def test_a_passing_failure_is_retried(server, failure):
    server.reply = lambda *_: failure if len(server.items) == 1 else labelled("cat")
    assert chat(server)(["item"]) == ["cat"]


FAILURES = [
    ((429, {"error": {"message": "slow down"}}), "chat_rate_limited"),
    ((500, "broken"), "chat_server_error"),
    ((400, {"error": {"message": "too long"}}), "chat_rejected"),
    ((200, "<html>"), "chat_bad_response"),
    ((200, {"choices": []}), "chat_bad_response"),
    (completion("dog", "error"), "chat_bad_response"),
    (None, "chat_unreachable"),
]


@pytest.mark.parametrize(("reply", "code"), FAILURES)
def test_an_item_that_fails_abstains_and_is_asked_again_later(server, reply, code):
    server.reply = only_for("dog", reply)
    with pytest.warns(sf.SuffuseWarning, match="no answer came for 1 item") as caught:
        assert chat(server, max_retries=0)(["cat", "dog"]) == ["cat", None]
    assert caught[0].message.code == code
    server.reply, model = first_word, chat(server)
    assert model(["cat", "dog"]) == ["cat", "dog"]
    assert (model.n_calls, model.n_cached) == (1, 1)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        *FAILURES,
        ((401, ""), "chat_unauthorized"),
        ((404, ""), "chat_rejected"),
        (completion("Hello!"), "chat_unusable_replies"),
    ],
)
def test_a_server_that_fails_on_everything_stops_the_run_early(server, reply, code):
    server.reply = lambda *_: reply
    assert error_of(chat(server, concurrency=2, max_retries=0), MANY).code == code
    assert len(set(server.items)) <= 10


def test_a_silent_server_times_out(server):
    release = threading.Event()
    server.reply = lambda *_: release.wait(10) and None
    assert error_of(chat(server, timeout=0.05, max_retries=0), ["cat"]).code == "chat_timeout"
    release.set()


def test_a_failed_run_resumes(server):
    server.reply = only_for(MANY[5], (402, "no credit"))
    assert "no credit" in str(error_of(chat(server, concurrency=1), MANY[:10]))
    server.reply, model = first_word, chat(server)
    assert model(MANY[:10]) == ["cat"] * 10
    assert (model.n_calls, model.n_cached) == (5, 5)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "n_kept"), [("SIGINT", 4), ("SIGKILL", 3)])
def test_an_interrupted_run_keeps_its_answers(server, name, n_kept):
    def reply(item, body):
        if item == MANY[3]:
            child.send_signal(getattr(signal, name))
            child.stdout.readline()  # The child has been interrupted, or is dead.
        return first_word(item, body)

    server.reply = reply
    program = f"""
import signal, suffuse as sf
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    sf.ChatModel({server.url!r}, "tiny", classes=["cat", "dog"], concurrency=1)({MANY})
except KeyboardInterrupt:
    print(flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as child:
        child.wait(60)
    assert server.items == MANY[:4]
    server.reply, model = first_word, chat(server)
    assert model(MANY[:6]) == ["cat"] * 6
    assert model.n_cached == n_kept


def test_answers_belong_to_one_url_model_and_prompt(server):
    changes = [{"model": "b"}, {"classes": ["cat", "ox"]}, {"instructions": "Pets."}]
    for options in [{}, *changes, {"options": {"seed": 1}}, {"timeout": 5}]:
        chat(server, **options)(["cat"])
    with MockChat() as other:
        chat(other)(["cat"])
    assert (len(server.items), len(other.items)) == (5, 1)


def test_nothing_is_paid_for_that_cannot_be_stored(server, store):
    store.parent.mkdir()
    store.write_text(damaged := "not a database " * 100)
    assert error_of(chat(server), ["cat"]).code == "cache_unusable"
    assert store.read_text() == damaged
    store.unlink()
    chat(server)(["cat"])
    with closing(sqlite3.connect(store)) as database:
        database.execute(
            "CREATE TRIGGER no_room BEFORE INSERT ON answers BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
    assert error_of(chat(server), ["dog"]).code == "cache_unusable"
    assert chat(server)(["cat"]) == server.items == ["cat"]


def test_only_the_given_url_is_contacted(server, monkeypatch):
    with MockChat() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "private")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private")
        server.reply = only_for("dog", (307, "", {"Location": f"{other.url}/chat/completions"}))
        assert chat(server)(["cat"]) == ["cat"]
        assert error_of(chat(server), ["dog"]).code == "chat_redirected"
    assert other.items == []
    assert "private" not in str(server.headers[0])
    assert "Authorization" not in server.headers[0]
    chat(server, key_variable="OPENAI_API_KEY")(["cat again"])
    assert server.headers[-1]["Authorization"] == "Bearer private"


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_the_key_is_sent_and_appears_nowhere_else(server, status, store, monkeypatch, caplog):
    monkeypatch.setenv("SUFFUSE_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    server.reply, model = lambda *_: (status, {"error": KEY}, {"X-Request-Id": KEY}), chat(server)
    error = error_of(model, ["cat"])
    server.reply = lambda *_: completion(KEY)
    with pytest.warns(sf.SuffuseWarning) as caught:
        model(["cat"])
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert error.__context__ is None
    shown = [traceback.format_exception(error), vars(error), caught[0].message, model, caplog.text]
    assert KEY not in str([*shown, pickle.dumps(model), store.read_bytes()])
    assert os.name != "posix" or store.stat().st_mode & 0o077 == 0


def test_a_misplaced_key_is_refused_without_being_shown(server, monkeypatch):
    monkeypatch.setenv("SUFFUSE_API_KEY", KEY)
    with_user = server.url.replace("//", "//me:0123456789@")
    for url in (f"{server.url}?key={KEY}", f"{server.url}/{KEY}", with_user, KEY, "", None):
        error = error_of(sf.ChatModel, url, "tiny")
        assert error.details == {"argument": "url"}
        assert "0123456789" not in str(error)
    assert KEY not in str(error_of(chat, server, key_variable=KEY))


def test_a_model_without_classes_gets_those_of_the_labels(server):
    texts = [f"{pet} number {number}" for number in range(10) for pet in ("cat", "dog")]
    result = sf.label(texts, {0: "cat", 1: "dog"}, ask=chat(server, classes=None), budget=6)
    schema = server.bodies[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["label"]["enum"] == ["cat", "dog", "none"]
    assert result.sources["ask"].coverage == 6 / 20
