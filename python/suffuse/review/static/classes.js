// Classes: rename, merge, split or delete one.

import { get } from "./api.js";
import * as changes from "./changes.js";
import { breakable, button, count, el, empty, fill, hints, kbd, moveFocus, number } from "./dom.js";
import { loader } from "./loader.js";
import { columns, members, tickAll, tickBox } from "./members.js";
import { go } from "./navigation.js";
import { askClass, askName } from "./picker.js";
import { byName, status, watch } from "./status.js";

const quoted = (name) => `“${name}”`;

/** The labelled items of a class, of which the ticked ones move to another. */
function openSplit(root, signal, name) {
  let [items, boxes] = [[], []];
  const moveButton = button("", "Enter", move, "primary");
  const ticked = () => items.filter((_, at) => boxes[at].checked);
  const describe = () => (moveButton.firstChild.textContent = `Move ${count(ticked().length, "item")}`);
  const back = () => go("classes");

  async function move() {
    const rows = ticked().map(({ row }) => row);
    const label = rows.length ? await askClass(`The class of the ${count(rows.length, "ticked item")}`) : null;
    if (label === null) return;
    const what = (reply) => `${quoted(reply.label)} from ${quoted(name)}`;
    if (await changes.make("class/split", { class: name, rows, label }, ["Split", "splitting"], what)) back();
  }

  function draw(reply) {
    items = reply.items.map(({ item }) => item);
    boxes = reply.items.map(({ item, move }) => tickBox(item, move, describe));
    const title = el("h1", "Which of these should leave ", el("span.chip", { dir: "auto" }, name), "?");
    fill(
      root,
      el("div.heading.toolbar", el("div", title, hints({ "← ↑ ↓ →": "move", Space: "tick", A: "all or none" })), el("div.actions", button("Cancel", "Esc", back), moveButton)),
      members(items, boxes),
      reply.total > items.length && el("p.note", `These are ${number(items.length)} of ${number(reply.total)}. Split the class again for the others.`),
    );
    describe();
    boxes[0]?.focus();
  }

  loader(root, signal)(() => get("class/halves", { class: name }), draw);
  document.addEventListener("outdated", back, { signal });
  return {
    Enter: move,
    "/": move,
    Escape: back,
    a: () => {
      tickAll(boxes);
      describe();
    },
    ArrowLeft: () => moveFocus(boxes, -1),
    ArrowRight: () => moveFocus(boxes, 1),
    ArrowUp: () => moveFocus(boxes, -columns(boxes)),
    ArrowDown: () => moveFocus(boxes, columns(boxes)),
  };
}

export function open(root, signal, toSplit) {
  if (toSplit !== undefined) return openSplit(root, signal, toSplit);
  const body = el("div");
  let entries = [];
  let wanted;

  async function relabel(kind, name, label, verbs, link) {
    if (label === null || label === name) return;
    wanted = label;
    await changes.make(`class/${kind}`, { class: name, label }, verbs, (reply) => `${quoted(name)} ${link} ${quoted(reply.label)}`);
  }

  async function rename(name) {
    relabel("rename", name, await askName(`Rename ${quoted(name)}`, name), ["Renamed", "renaming"], "to");
  }

  async function merge(name) {
    const other = await askClass(`Merge ${quoted(name)} into`, null, { allowsNew: false, except: name });
    relabel("merge", name, other, ["Merged", "merging"], "into");
  }

  function remove(name, labels) {
    // No class takes over the focus, so a second press cannot delete another one.
    wanted = null;
    changes.make("class/delete", { class: name }, ["Deleted", "deleting"], () => `${quoted(name)} and its ${count(labels, "label")}`);
  }

  function entry({ name, labels }) {
    const isOwn = !status.given_classes.includes(name);
    const actions = [
      ["O", "Its rows", () => go("search", { class: name })],
      isOwn && ["N", "Rename", () => rename(name)],
      isOwn && status.classes.length > 1 && ["M", "Merge", () => merge(name)],
      labels > 1 && ["P", "Split", () => go("classes", name)],
      isOwn && ["Delete", "Delete", () => remove(name, labels)],
    ].filter(Boolean);
    const node = el(
      "li.card.entry.result",
      { tabindex: 0, onfocusin: () => (wanted = name) },
      el("div.content", el("bdi.class", breakable(name)), " ", el("span.note", count(labels, "label"), !isOwn && " · from --classes or --votes")),
      el("div.actions", actions.map(([key, text, act]) => button(text, key.slice(0, 3), act, "quiet"))),
    );
    return { name, node, keys: Object.fromEntries(actions.map(([key, , act]) => [key.length > 1 ? key : key.toLowerCase(), act])) };
  }

  function draw({ classes }) {
    entries = [...classes].sort(byName).map(entry);
    const topics = el("a.primary", { href: "#topics" }, "Topics", kbd("T"));
    fill(body, entries.length ? el("ul.entries", entries.map(({ node }) => node)) : empty("There are no classes yet", "Name a topic, or label an item.", topics));
    (wanted === undefined ? entries[0] : entries.find(({ name }) => name === wanted))?.node.focus();
  }

  fill(root, el("div.heading.toolbar", el("div", el("h1", "Classes"), hints({ "↑ ↓": "move", "Ctrl Z": "undo any change" }))), body);
  watch((now) => now.classes.map(({ name, labels }) => [name, labels]), draw, signal);
  const move = (step) => () => moveFocus(entries.map(({ node }) => node), step);
  const onFocused = (key) => () => entries.find(({ node }) => node.contains(document.activeElement))?.keys[key]?.();
  return { ArrowUp: move(-1), ArrowDown: move(1), ...Object.fromEntries(["o", "n", "m", "p", "Delete"].map((key) => [key, onFocused(key)])) };
}
