// Topics: the groups in the data, on a map and in a list. Naming one makes it a class.

import { get } from "./api.js";
import * as changes from "./changes.js";
import { choiceButtons, choiceKeys, choicesFor } from "./choices.js";
import { button, count, el, empty, fill, hints, moveFocus, number } from "./dom.js";
import { Gate } from "./gate.js";
import { loader } from "./loader.js";
import { colourOf, titleOf, topicMap } from "./map.js";
import { members, tickBox } from "./members.js";
import { go } from "./navigation.js";
import { showFailure } from "./notices.js";
import { classPicker } from "./picker.js";

const RETRY_MS = 300;

export const isOpen = ({ label, dismissed }) => label === null && !dismissed;

/** The topics, once they have been found. `onWait` is called while that takes time. */
export async function fetchTopics(signal, onWait) {
  for (;;) {
    const reply = await get("topics");
    if (reply.ready || signal.aborted) return reply;
    onWait?.();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

export function open(root, signal, wanted) {
  const [side, panel] = [el("div.card.side"), el("div.panel")];
  const gate = new Gate(panel);
  const [loadAll, loadOne] = [loader(root, signal), loader(panel, signal)];
  const picker = classPicker(name, { placeholder: "Name this topic" });
  let topics = [];
  let map;
  let current;
  let shown = null;
  // The topic that waits for a second one to be merged with.
  let merging = null;

  function reload(id) {
    gate.close();
    shown = merging = null;
    const wait = () => fill(root, empty("Looking for topics", "You can label in the other views meanwhile."));
    loadAll(() => fetchTopics(signal, wait), (reply) => drawAll(reply, id));
  }

  function line(topic) {
    const dot = el("span.dot");
    dot.style.background = colourOf(topic);
    return el(
      topic.dismissed ? "li.dismissed" : "li",
      { role: "option", id: `topic-${topic.id}`, onclick: () => select(topic.id) },
      dot,
      el("span.traits", { dir: "auto" }, titleOf(topic)),
      topic.label !== null && el("span.chip", { dir: "auto" }, topic.label),
      el("span.note", number(topic.size)),
    );
  }

  function drawAll(reply, id) {
    topics = reply.topics;
    map = topicMap(topics, reply.points, select);
    const summary = `${count(topics.length, "topic")}, ${number(topics.filter(isOpen).length)} without a label`;
    fill(side, map.node, el("h2", summary), el("ul.topic-list", { role: "listbox", tabindex: 0, "aria-label": "Topics" }, topics.map(line)));
    fill(root, side, panel);
    select(topics.some((topic) => topic.id === id) ? id : topics[0].id);
  }

  function select(id) {
    gate.close();
    current = topics.find((topic) => topic.id === id);
    shown = null;
    map.mark(id);
    const list = side.querySelector("ul");
    for (const option of list.children) option.setAttribute("aria-selected", option.id === `topic-${id}`);
    list.setAttribute("aria-activedescendant", `topic-${id}`);
    list.focus({ preventScroll: true });
    list.querySelector("[aria-selected=true]").scrollIntoView({ block: "nearest" });
    loadOne(() => get("topic", { id }), drawOne);
  }

  function drawOne({ typical, others, guesses }) {
    // A label that was given on its own is not replaced unless the person ticks it.
    const box = (isTypical) => ({ item, label, via }) => tickBox(item, isTypical && (!label || via === "bulk"));
    const [first, second] = [typical.map(box(true)), others.map(box(false))];
    const grid = (entries, boxes) =>
      members(entries.map(({ item }) => item), boxes, entries.map(({ label }) => label && el("span.chip", { dir: "auto" }, label)));
    shown = { items: [...typical, ...others].map(({ item }) => item), boxes: [...first, ...second], choices: choicesFor(guesses) };
    const mergeText = !merging ? "Merge" : merging === current ? "Cancel the merge" : "Merge with this";
    picker.reset();
    fill(
      panel,
      el(
        "div.card",
        el("div.heading", el("h1", { dir: "auto" }, titleOf(current)), el("span.note", count(current.size, "row"))),
        merging && el("p.advice", { role: "status" }, "Choose the topic to merge with ", el("bdi", `“${titleOf(merging)}”`)),
        topics.length === 1 && el("p.advice", "The data has no clear topics. Split this one to look for some, or label items one at a time."),
        picker.node,
        shown.choices.length > 0 && choiceButtons(shown.choices, name),
        el(
          "div.actions",
          button(mergeText, "M", merge),
          button("Split", "P", split),
          button(current.dismissed ? "Bring back" : "Dismiss", "X", dismiss),
          button("All its rows", "O", browse),
        ),
      ),
      el("div.heading", el("h2", "The most typical. The ticked ones get the label"), hints({ "↑ ↓": "topic", "← →": "item", Space: "tick" })),
      grid(typical, first),
      others.length > 0 && el("h2", "Others, which the model will label"),
      grid(others, second),
    );
    root.parentNode.scrollTo(0, 0);
    gate.openOnceSeen();
  }

  /** Makes a change, and then shows the topic that `after(step)` names, or else the first. */
  async function act(event, change, after) {
    if (!shown || !gate.admits(event)) return;
    gate.close();
    const step = await change();
    if (step) reload(after?.(step));
    else if (!loadAll.pending) gate.openOnceSeen();
  }

  function name(label, event) {
    const items = shown?.items.filter((_, at) => shown.boxes[at].checked);
    if (items?.length === 0) return showFailure("Tick at least one item to give it the label.");
    act(event, () => changes.label(items, label, "list"));
  }

  const change = (kind, body, verbs) => changes.make(`topic/${kind}`, { id: current.id, ...body }, verbs, () => `“${titleOf(current)}”`);
  const split = (event) => act(event, () => change("split", {}, ["Split", "splitting"]), ({ id }) => id);
  const dismiss = (event) => act(event, () => change("dismiss", {}, current.dismissed ? ["Brought back", "bringing back"] : ["Dismissed", "dismissing"]));
  const browse = () => current && go("search", { topic: current.id, about: titleOf(current) });

  function merge(event) {
    if (!shown) return;
    if (merging && merging !== current) return act(event, () => change("merge", { other: merging.id }, ["Merged", "merging"]), ({ id }) => id);
    merging = merging ? null : current;
    select(current.id);
  }

  const step = (by) => () => topics[topics.indexOf(current) + by] && select(topics[topics.indexOf(current) + by].id);

  document.addEventListener("outdated", () => reload(), { signal });
  reload(wanted);
  return {
    "/": picker.focus,
    Enter: picker.focus,
    m: merge,
    p: split,
    x: dismiss,
    o: browse,
    ArrowUp: step(-1),
    ArrowDown: step(1),
    ArrowLeft: () => shown && moveFocus(shown.boxes, -1),
    ArrowRight: () => shown && moveFocus(shown.boxes, 1),
    ...choiceKeys(() => shown?.choices, name),
  };
}
