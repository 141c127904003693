"""The page of `suffuse review`, driven in Chromium against the real command."""

import csv
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import suffuse as sf

if not os.environ.get("CI"):
    pytest.importorskip("playwright")

from playwright.sync_api import expect, sync_playwright

WORDS = {
    "billing": ["invoice", "refund", "charge", "payment", "receipt", "fee"],
    "delivery": ["parcel", "courier", "tracking", "depot", "shipping", "van"],
    "login": ["password", "locked", "username", "reset", "token", "account"],
}
MARKUP = '<script>document.title="run"</script><img src=x>'
PATIENCE_MS = 30_000


@dataclass
class Server:
    process: subprocess.Popen
    address: str
    labels: Path


@contextmanager
def serving(data, *options):
    labels = data.with_name("labels.csv")
    command = [sys.executable, "-m", "suffuse", "review", data, "-t", "topic", "-o", labels]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process, process.stdout.readline().split()[-1], labels)
        finally:
            process.kill()


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("message", "topic"), *rows])
    return path


def topic_of(text):
    return next(topic for topic, words in WORDS.items() if text.split()[0] in words)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    """300 messages. The first 45 have a topic, which is wrong for the very first."""
    rng = np.random.default_rng(0)
    topics = list(WORDS) * 100
    texts = [" ".join(rng.choice(WORDS[topic], 8)) for topic in topics]
    given = ["login", *topics[1:45]] + [""] * 255
    rows = zip(texts, given, strict=True)
    with serving(write_table(tmp_path_factory.mktemp("page") / "messages.csv", rows)) as server:
        yield server


@pytest.fixture
def visit(browser):
    """Opens tabs, and fails on any error in them or any request to another place."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    faults = []

    def open_tab(server, view="label", *, expected=None):
        def on_console(message):
            if message.type == "error" and not (expected and expected in message.text):
                faults.append(message.text)

        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(server.address) or faults.append(r.url))
        page.goto(f"{server.address}#{view}")
        return page

    yield open_tab
    context.close()
    assert faults == []


def ask(page, server, path):
    return page.request.get(f"{server.address}api/{path}").json()


def stored(page, server):
    """The label of each item, by the item's name."""
    history = ask(page, server, "history?limit=500")["items"]
    return {entry["item"]["name"]: entry["label"] for entry in history}


def ready(page):
    page.locator("[data-ready]").wait_for()


def question(page):
    ready(page)
    return page.locator(".question h1").inner_text()


def answer(page):
    """Presses the number of the item's true topic, and gives the item's name and that topic."""
    name = question(page)
    topic = topic_of(page.locator(".question p").inner_text())
    page.keyboard.press(str(page.locator(".choice .class").all_inner_texts().index(topic) + 1))
    expect(page.locator("#done")).to_contain_text(f"Saved {name} as “{topic}”")
    return name, topic


def search(page, text):
    page.keyboard.press("/")
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def test_a_word_typed_outside_the_search_accepts_nothing(visit, messages):
    page = visit(messages, "bulk")
    ready(page)
    before = stored(page, messages)
    page.keyboard.type("ug\n")
    assert stored(page, messages) == before


def test_see_shows_the_figures_of_the_server(visit, messages):
    page = visit(messages)
    ready(page)
    page.keyboard.press("s")
    expect(page.locator(".curve circle").first).to_be_visible()
    assert sorted(page.locator(".classes tbody th").all_inner_texts()) == list(WORDS)
    figures = r"(unknown|[\d.]+%([\d.]+% to [\d.]+%)?)(unknown|[\d.]+%){2}$"
    expect(page.locator(".classes tbody tr").first).to_contain_text(re.compile(figures))
    expect(page.locator(".stop")).to_contain_text(ask(page, messages, "status")["stop"]["text"])
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".accepted")).to_contain_text("at 90%")


def test_a_number_key_labels_and_undo_outlasts_a_reload(visit, messages):
    page = visit(messages)
    name, topic = answer(page)
    assert stored(page, messages)[name] == topic
    page.reload()
    assert question(page) != name
    page.keyboard.press("Control+z")
    expect(page.locator(".question h1")).to_have_text(name)
    assert name not in stored(page, messages)
    ready(page)
    page.keyboard.press("x")
    expect(page.locator(".question h1")).not_to_have_text(name)
    assert name not in stored(page, messages)


def test_guesses_come_with_evidence_and_checks_with_neither(visit, messages):
    page, met = visit(messages), set()
    for _ in range(30):
        ready(page)
        purpose = ask(page, messages, "next")["purpose"]
        if purpose == "check":
            assert page.locator(".choice .class").all_inner_texts() == sorted(WORDS)
            expect(page.locator(".choice .bar, .evidence li")).to_have_count(0)
            met.add("check")
        elif page.locator(".choice .bar").count():
            expect(page.locator(".evidence li").first).to_be_visible()
            met.add("guess")
        if len(met) == 2:
            break
        answer(page)
    assert met == {"check", "guess"}


@pytest.mark.parametrize("held", [True, False])
def test_a_held_or_drummed_key_labels_only_the_item_that_was_seen(visit, messages, held):
    page = visit(messages)
    name, before = question(page), stored(page, messages)
    # Timed in the page, where a busy machine delays the presses and the page's own timers alike.
    page.evaluate(
        """async (held) => {
            for (let press = 0; press < 20; press++) {
                const key = {key: "1", bubbles: true, repeat: held && press > 0};
                document.activeElement.dispatchEvent(new KeyboardEvent("keydown", key));
                await new Promise((resolve) => setTimeout(resolve, held ? 50 : 40));
            }
        }""",
        held,
    )
    ready(page)
    assert stored(page, messages).keys() - before.keys() == {name}
    page.keyboard.press("Control+z")
    expect(page.locator("#done")).to_contain_text("Undid")


def test_a_failed_save_keeps_the_item_and_says_so(visit, messages):
    page = visit(messages, expected="net::")
    name = question(page)
    page.route("**/api/label", lambda route: route.abort())
    page.keyboard.press("1")
    expect(page.locator("#failure")).to_contain_text("Not saved")
    expect(page.locator("#done")).not_to_contain_text("Saved")
    page.unroute("**/api/label")
    assert answer(page)[0] == name
    expect(page.locator("#failure")).to_be_empty()


def test_two_tabs_keep_each_other_s_labels(visit, messages):
    first = visit(messages, expected="409")
    ready(first)
    one = answer(visit(messages))
    # The first tab still shows the item that the second has labelled.
    search(first, "another class")
    expect(first.locator("#failure")).to_contain_text("Not saved")
    other = answer(first)
    labels = stored(first, messages)
    assert one[0] != other[0]
    assert {one, other} <= set(labels.items())
    expect(first.locator("#progress strong")).to_have_text(str(len(labels)))


def test_bulk_labels_the_ticked_items_once_all_have_been_in_sight(visit, messages):
    page = visit(messages, "see")
    page.set_viewport_size({"width": 500, "height": 500})
    page.locator(".stop").wait_for()
    page.keyboard.press("b")
    ready(page)
    before = stored(page, messages)
    names = [box.get_attribute("aria-label") for box in page.get_by_role("checkbox").all()]
    topic = topic_of(page.locator(".member p").first.inner_text())
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    search(page, topic[:3])
    expect(page.locator("h1 .chip")).to_have_text(topic)
    accept = page.locator(".toolbar .primary")
    expect(accept).to_contain_text("Show the rest")
    ready(page)
    while "Show the rest" in accept.inner_text():
        page.keyboard.press("Enter")
        ready(page)
    assert stored(page, messages) == before
    page.keyboard.press("Enter")
    expect(page.locator("#done")).to_contain_text("Saved")
    assert stored(page, messages) == before | dict.fromkeys([names[0], *names[2:]], topic)


def test_fix_changes_a_suspect_and_the_history_removes_it(visit, messages):
    page = visit(messages, "fix")
    entry = page.locator(".entry").first
    expect(entry).to_contain_text("Change to billing")
    name = entry.locator(".note").inner_text()
    assert stored(page, messages)[name] == "login"
    page.keyboard.press("2")
    expect(entry).to_contain_text("Saved")
    assert stored(page, messages)[name] == "billing"
    page.keyboard.press("h")
    expect(entry).to_contain_text(f"{name} · fixed")
    page.keyboard.press("Delete")
    expect(entry).to_contain_text("No label")
    assert name not in stored(page, messages)


def test_finish_downloads_the_table_and_the_model(visit, messages):
    page = visit(messages, "finish")
    page.locator(".lead").wait_for()

    def download(key):
        with page.expect_download() as started:
            page.keyboard.press(key)
        return started.value.path()

    for key in "12":
        rows = list(csv.DictReader(download(key).read_text("utf-8-sig").splitlines()))
        assert len(rows) == 300
        assert rows[1]["topic"] == "delivery"
    model = sf.load_model(download("3"))
    assert list(model.predict(["parcel courier depot van"]).labels) == ["delivery"]


def test_from_no_labels_to_none_left_markup_stays_text(visit, tmp_path):
    texts = [f"{MARKUP} in a message", "=A1 is in this message"]
    with serving(write_table(tmp_path / "odd.csv", [(text, "") for text in texts])) as server:
        page, shown = visit(server, expected="net::"), []
        for label in (MARKUP, "=A1"):
            ready(page)
            shown.append(page.locator(".question :is(p, dd)").inner_text())
            if label == MARKUP:
                expect(page.get_by_role("combobox")).to_be_focused()
            else:
                page.keyboard.press("/")
            page.keyboard.insert_text(label)
            page.keyboard.press("Enter")
            expect(page.locator("#done")).to_contain_text(f"“{label}”")
        assert sorted(shown) == texts
        expect(page.locator("main")).to_contain_text("Nothing is left")
        page.keyboard.press("f")
        page.locator(".fix").wait_for()
        page.keyboard.press("h")
        expect(page.locator(".entry .chip")).to_have_text(["=A1", MARKUP])
        expect(page.locator("main script, main img")).to_have_count(0)
        server.process.kill()
        expect(page.locator("#lost")).to_contain_text("cannot be reached")
    assert "A1" in server.labels.read_text()


def test_images_are_shown(visit, tmp_path):
    image = pytest.importorskip("PIL.Image")
    folder = tmp_path / "pictures"
    folder.mkdir()
    for shade in range(8):
        image.new("RGB", (20, 16), (30 * shade, 0, 0)).save(folder / f"{shade}.png")
    with serving(folder) as server:
        page = visit(server)
        ready(page)
        assert page.locator(".question img").evaluate("image => image.naturalWidth") == 20
        page.close()


class Hands:
    """Does the same by keyboard or by mouse."""

    def __init__(self, page, by_mouse):
        self.page, self.by_mouse = page, by_mouse

    def use(self, key, target):
        """Presses `key`, or clicks the button with the text `target`, or that locator."""
        if not self.by_mouse:
            return self.page.keyboard.press(key)
        if isinstance(target, str):
            target = self.page.locator("button", has_text=target).first
        return target.click()

    def open(self, key, view):
        self.use(key, self.page.locator(f"nav a[href='#{view}']"))
        self.page.locator(f"section.{view}").wait_for()

    def choose(self, name):
        """Types into the focused field for classes, and takes its first option."""
        expect(self.page.get_by_role("combobox", name=re.compile("Find|Name"))).to_be_focused()
        self.page.keyboard.insert_text(name)
        self.use("Enter", self.page.locator(".options li").first)

    def expect_done(self, text):
        expect(self.page.locator("#done")).to_contain_text(text)

    def undo(self):
        self.use("Control+z", "Undo")
        self.expect_done("Undid")


both_ways = pytest.mark.parametrize("by_mouse", [False, True], ids=["keyboard", "mouse"])


@pytest.fixture(scope="module")
def pile(tmp_path_factory):
    """120 messages without labels. Each test undoes what it does."""
    rng = np.random.default_rng(0)
    rows = [(" ".join(rng.choice(WORDS[topic], 8)), "") for topic in list(WORDS) * 40]
    with serving(write_table(tmp_path_factory.mktemp("pile") / "pile.csv", rows)) as server:
        yield server


@both_ways
def test_topics_are_named_merged_split_and_dismissed(visit, pile, by_mouse):
    # A quick undo may remove the topic that the page is still loading. It then loads them anew.
    page = visit(pile, "", expected="409")
    hands, topics = Hands(page, by_mouse), page.locator(".topic-list li")
    expect(topics).to_have_count(3)
    expect(page.locator(".map [data-topic]")).to_have_count(3)
    ready(page)
    hands.use("m", "Merge")
    expect(page.locator(".advice")).to_be_visible()
    if by_mouse:
        dots = page.locator(".map [data-topic]").nth(1)
        x, y = dots.evaluate(
            """(path) => {
                const [x, y] = path.getAttribute("d").match(/\\d+/g);
                const point = new DOMPoint(x, y).matrixTransform(path.getScreenCTM());
                return [point.x, point.y];
            }"""
        )
        page.mouse.click(x, y)
    else:
        page.keyboard.press("ArrowDown")
    expect(topics.nth(1)).to_have_attribute("aria-selected", "true")
    for key, text, n in (("m", "Merge with this", 2), ("p", "Split", 3)):
        ready(page)
        hands.use(key, text)
        expect(topics).to_have_count(n)
    assert topics.locator(".note").all_inner_texts() == ["40"] * 3
    ready(page)
    hands.use("x", "Dismiss")
    expect(page.locator(".side h2")).to_have_text("3 topics, 2 without a label")
    ready(page)
    topic = topic_of(page.locator(".member p").first.inner_text())
    hands.use("/", page.get_by_role("combobox"))
    hands.choose(MARKUP)
    expect(topics.locator(".chip")).to_have_text([MARKUP])
    labelled = ask(page, pile, "history")["items"]
    assert [topic_of(each["item"]["fields"][0]["value"]) for each in labelled] == [topic] * 6
    expect(page.locator("main script, main img")).to_have_count(0)
    for what in ("6 items", "dismissing", "splitting", "merging"):
        hands.undo()
        hands.expect_done(f"Undid {what}")
    expect(page.locator(".side h2")).to_have_text("3 topics, 3 without a label")


def test_see_leads_to_the_topics_without_a_label(visit, pile):
    page = visit(pile, "see")
    expect(page.locator(".groups")).to_contain_text("No row has a label in 3 of 3 topics")
    title = page.locator(".group .class").last.inner_text()
    page.get_by_role("button", name="Name it").last.click()
    expect(page.locator(".panel h1")).to_have_text(title)


@both_ways
def test_search_lists_by_words_and_similarity_and_labels(visit, messages, by_mouse):
    page = visit(messages, "finish")
    hands, before = Hands(page, by_mouse), stored(page, messages)
    page.locator(".lead").wait_for()
    hands.open("e", "search")
    page.keyboard.insert_text("Courier van")
    rows = page.get_by_label("Rows")
    if by_mouse:
        rows.select_option("unlabelled")
    else:
        for key in ("Tab", "Tab", "ArrowDown", "Shift+Tab", "Shift+Tab", "Enter"):
            page.keyboard.press(key)
    ready(page)
    expect(rows).to_have_value("unlabelled")
    for entry in page.locator(".entry").all():
        assert set(entry.locator("mark").all_inner_texts()) == {"courier", "van"}
    hands.use("m", "Similar")
    expect(page.locator(".toolbar .chip")).to_contain_text("Like row")
    ready(page)
    assert set(map(topic_of, page.locator(".entry .item p").all_inner_texts())) == {"delivery"}
    boxes = page.get_by_role("checkbox")
    hands.use("Space", boxes.nth(0))
    page.keyboard.press("ArrowDown")
    hands.use("Space", boxes.nth(1))
    hands.use("/", "Label 2 items")
    hands.choose("deliv")
    expect(page.locator(".entry .saved")).to_have_count(2)
    names = [boxes.nth(at).get_attribute("aria-label") for at in (0, 1)]
    assert stored(page, messages) == before | dict.fromkeys(names, "delivery")
    hands.undo()
    ready(page)
    hands.use("n", "Next")
    expect(page.locator(".toolbar")).to_contain_text("21 to 40")


@both_ways
def test_classes_are_renamed_merged_split_and_deleted(visit, messages, by_mouse):
    page = visit(messages, "classes")
    hands, names = Hands(page, by_mouse), page.locator(".entry .class")
    expect(names).to_have_text(list(WORDS))
    before = messages.labels.read_text()
    hands.use("n", "Rename")
    page.keyboard.insert_text("bills")
    hands.use("Enter", page.locator("dialog .primary"))
    expect(names).to_have_text(["bills", "delivery", "login"])
    hands.use("m", "Merge")
    hands.choose("del")
    expect(names).to_have_text(["delivery", "login"])
    hands.use("p", "Split")
    ticked = page.locator(".member:has(:checked) p")
    expect(ticked.first).to_be_visible()
    assert len(set(map(topic_of, ticked.all_inner_texts()))) == 1
    hands.use("Enter", "Move")
    hands.choose("a half")
    expect(names).to_have_text(["a half", "delivery", "login"])
    hands.use("Delete", "Delete")
    expect(names).to_have_text(["delivery", "login"])
    for what in ("deleting", "splitting", "merging", "renaming"):
        hands.undo()
        hands.expect_done(f"Undid {what}")
    expect(names).to_have_text(list(WORDS))
    assert messages.labels.read_text() == before


@both_ways
def test_find_starts_from_one_example(visit, pile, by_mouse):
    page = visit(pile, "finish")
    page.locator(".lead").wait_for()
    example = {"rows": [1], "label": "parcels", "via": "list"}
    page.request.post(f"{pile.address}api/label", data=example)
    expect(page.locator("#progress strong")).to_have_text("1")
    hands = Hands(page, by_mouse)
    hands.open("r", "find")
    hands.use("1", "parcels")
    for key, name, progress in (("1", "parcels", "2 found in 2"), ("2", "other", "2 found in 3")):
        ready(page)
        assert topic_of(page.locator(".question p").inner_text()) == "delivery"
        hands.use(key, page.locator(".choice", has_text=name))
        expect(page.locator(".rule")).to_contain_text(progress)
    hands.use("n", "Another class")
    expect(page.locator("h1")).to_contain_text("Which class")
    rows = [int(name.split()[1]) for name in stored(page, pile)]
    page.request.post(f"{pile.address}api/unlabel", data={"rows": rows})


def test_votes_show_where_the_sources_disagree(visit, tmp_path):
    rng, topics = np.random.default_rng(0), list(WORDS) * 30
    rows = [(" ".join(rng.choice(WORDS[topic], 8)), "") for topic in topics]
    with (tmp_path / "votes.csv").open("w", newline="") as file:
        votes = zip(range(90), topics, ["login", "login", *topics[2:]], strict=True)
        csv.writer(file).writerows([("row", "ann", "bo"), *votes])
    data = write_table(tmp_path / "data.csv", rows)
    with serving(data, "--votes", tmp_path / "votes.csv") as server:
        page = visit(server, "")
        expect(page.locator(".sources li")).to_have_count(2)
        page.reload()
        expect(page.locator(".entry")).to_have_count(2)
        expect(page.locator("p.votes").first).to_contain_text("bo login")
        page.keyboard.press("1")
        expect(page.locator(".entry .saved")).to_have_count(1)
        page.locator(".verdict button").click()
        expect(page.locator(".entry .saved")).to_have_count(2)
        assert stored(page, server) == {"row 0": "billing", "row 1": "delivery"}
        page.close()
