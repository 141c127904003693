// Search: items by words, by similarity, by class and by confidence. Any of them can be labelled.
//
// A labelled entry keeps its place and the focus, so a second press cannot reach another one.

import { get } from "./api.js";
import * as changes from "./changes.js";
import { button, count, el, empty, fill, hints, moveFocus, number, percent } from "./dom.js";
import { itemView } from "./item.js";
import { loader } from "./loader.js";
import { tickAll, tickBox } from "./members.js";
import { askClass } from "./picker.js";
import { byName, status, watch } from "./status.js";

const PAGE = 20;
const SHOWN = { all: "All rows", unlabelled: "Without a label", labelled: "With a label" };
const DISPUTED = { disputed: "Sources disagree" };
const ORDERS = { match: "Best match first", unsure: "Least sure first", sure: "Surest first" };

const chip = (label) => el("span.chip", { dir: "auto" }, label);

/** `start` may have any field of the query, and `about`, which says in words what it is limited to. */
export function open(root, signal, start = {}) {
  const { about, ...given } = start;
  const query = { words: "", class: "", show: "all", order: "match", ...given };
  const [body, limit, total] = [el("div"), el("span.actions"), el("span.note", { role: "status" })];
  const load = loader(body, signal);
  const labelButton = button("", "/", labelTicked, "primary");
  let entries = [];
  let offset = 0;
  let size = 0;

  function set(changed) {
    Object.assign(query, changed);
    show(0);
  }

  function show(from, thenFocus = false) {
    entries = [];
    root.removeAttribute("data-ready");
    load(() => get("browse", { ...query, offset: from, limit: PAGE }), (reply) => draw(reply, from, thenFocus));
  }

  function limitTo(text, changed) {
    Object.assign(query, { like: null, topic: null }, changed);
    const clear = () => {
      limitTo(null);
      show(0, true);
    };
    fill(limit, text && [chip(text), button("Clear", "X", clear, "quiet")]);
  }

  function showSimilar(item) {
    input.value = "";
    [classes.value, order.value] = ["", "match"];
    limitTo(`Like ${item.name}`, { like: item.row, words: "", class: "", order: "match" });
    show(0, true);
  }

  async function save(chosen, name) {
    const step = name !== null && (await changes.label(chosen.map(({ item }) => item), name, "list"));
    if (!step) return;
    for (const { box, verdict } of chosen) {
      box.checked = false;
      fill(verdict, chip(step.label), el("span.saved", "Saved"));
    }
    describe();
  }

  async function ask(chosen) {
    const [{ item }] = chosen;
    save(chosen, await (chosen.length === 1 ? askClass(`The class of ${item.name}`, item) : askClass(`The class of ${count(chosen.length, "item")}`)));
  }

  const ticked = () => entries.filter(({ box }) => box.checked);
  const focused = () => entries.find(({ node }) => node.contains(document.activeElement));

  function labelTicked() {
    const chosen = ticked().length ? ticked() : [focused()].filter(Boolean);
    if (chosen.length) ask(chosen);
  }

  function describe() {
    labelButton.hidden = !ticked().length;
    labelButton.firstChild.textContent = `Label ${count(ticked().length, "item")}`;
  }

  function entry({ item, label, guess, votes }) {
    const made = { item, box: tickBox(item, false, describe), verdict: el("span.verdict") };
    made.accept = () => !label && guess && save([made], guess.label);
    if (label) fill(made.verdict, chip(label));
    else if (guess) fill(made.verdict, button([el("bdi", guess.label), "? ", el("span.note", percent(guess.p))], "1", made.accept));
    const vote = ({ source, label }) => el("span", el("bdi.note", source), " ", el("bdi", label));
    made.node = el(
      "li.card.entry.result",
      el("label", made.box, el("div.content", itemView(item, "brief", query.words), votes.length > 0 && el("p.votes", votes.map(vote)))),
      el("div.actions", made.verdict, button("Label", "/", () => ask([made]), "quiet"), button("Similar", "M", () => showSimilar(item), "quiet")),
    );
    return made;
  }

  function turn(pages) {
    const from = offset + pages * PAGE;
    if (from >= 0 && from < size) show(from, true);
  }

  function draw(reply, from, thenFocus) {
    if (from > 0 && !reply.items.length) return show(0);
    [offset, size, entries] = [from, reply.total, reply.items.map(entry)];
    fill(total, size > PAGE ? `${number(from + 1)} to ${number(from + entries.length)} of ${count(size, "row")}` : count(size, "row"));
    const pages = el("div.actions", from > 0 && button("Previous", "P", () => turn(-1)), from + PAGE < size && button("Next", "N", () => turn(1)));
    fill(body, size ? [el("ul.entries", entries.map(({ node }) => node)), pages] : empty("No row matches", "Try fewer words, or widen the filters."));
    describe();
    root.closest("main").scrollTo(0, 0);
    if (thenFocus) (entries[0]?.box ?? root.closest("main")).focus({ preventScroll: true });
    root.setAttribute("data-ready", "");
  }

  function onkeydown(event) {
    if (event.isComposing || !["Enter", "ArrowDown", "Escape"].includes(event.key)) return;
    event.preventDefault();
    show(0, true);
  }

  const options = (choices) => choices.map(([value, text]) => el("option", { value }, text));
  function menu(field, title, choices) {
    const node = el("select", { "aria-label": title, onchange: () => set({ [field]: node.value }) }, options(Object.entries(choices)));
    node.value = query[field];
    return node;
  }

  const input = el("input", { type: "search", dir: "auto", placeholder: "Search for words", "aria-label": "Search for words", oninput: () => set({ words: input.value }), onkeydown });
  const classes = menu("class", "Class", {});
  const order = menu("order", "Order", ORDERS);
  const listClasses = () => {
    fill(classes, options([["", "Any class"], ...[...status.classes].sort(byName).map(({ name }) => [name, name])]));
    classes.value = query.class;
  };
  watch((now) => now.classes.map(({ name }) => name), listClasses, signal);
  labelButton.hidden = true;
  root.classList.add("search");
  fill(
    root,
    el(
      "div.toolbar",
      el("div.filters", input, classes, menu("show", "Rows", { ...SHOWN, ...(status.has_votes && DISPUTED) }), order),
      el("div.heading", el("span.actions", total, limit), hints({ W: "words", "↑ ↓": "move", Space: "tick", A: "all or none" }), labelButton),
    ),
    body,
  );
  if (about) limitTo(about, given);
  const isFresh = !Object.keys(given).length;
  if (isFresh) input.focus();
  document.addEventListener("outdated", () => show(offset, true), { signal });
  show(0, !isFresh);

  const move = (step) => () => moveFocus(entries.map(({ box }) => box), step);
  return {
    w: () => {
      input.focus();
      input.select();
    },
    "/": labelTicked,
    Enter: labelTicked,
    1: () => focused()?.accept(),
    m: () => focused() && showSimilar(focused().item),
    a: () => {
      tickAll(entries.map(({ box }) => box));
      describe();
    },
    x: () => limit.querySelector("button")?.click(),
    n: () => turn(1),
    p: () => turn(-1),
    ArrowUp: move(-1),
    ArrowDown: move(1),
  };
}
