// Label: one item at a time.

import { get } from "./api.js";
import * as changes from "./changes.js";
import { bar, breakable, button, el, empty, fill, kbd, percent } from "./dom.js";
import { Gate } from "./gate.js";
import { hasImage, itemView } from "./item.js";
import { loader } from "./loader.js";
import { classPicker } from "./picker.js";
import { byName, status } from "./status.js";

const NUMBER_KEYS = 9;

/** The guesses, then the most used classes by name: an order that says nothing about the item. */
function choicesFor(guesses) {
  const others = status.classes
    .filter(({ name }) => !guesses.some(({ label }) => label === name))
    .sort((a, b) => b.labels - a.labels || byName(a, b))
    .slice(0, NUMBER_KEYS - guesses.length)
    .sort(byName);
  return [...guesses, ...others.map(({ name }) => ({ label: name }))];
}

function guidance(isCheck, guesses) {
  if (!status.classes.length) return "There are no classes yet. Type a name for this item’s class and press Enter.";
  if (isCheck) return "Drawn at random to measure the accuracy, so the guess is hidden. The classes are in order of name.";
  return guesses.length ? "" : "Guesses appear once the model has learnt from two classes.";
}

async function showEvidence(node, item) {
  // The item can be labelled without it.
  const { items } = await get("evidence", { row: item.row }).catch(() => ({ items: [] }));
  if (!items.length) return;
  const entry = ({ item, label, share }) =>
    el("li", itemView(item), el("span.verdict", el("span.chip", label), el("span.note", percent(share))));
  fill(node, el("h2", "Labelled items behind the guess"), el(hasImage(item) ? "ul.pictures" : "ul", items.map(entry)));
}

export function open(root, signal) {
  const gate = new Gate(root);
  const load = loader(root, signal);
  const picker = classPicker(choose);
  let shown = null;

  function next() {
    gate.close();
    load(() => get("next"), draw);
  }

  async function answer(event, save) {
    if (!shown || !gate.admits(event)) return;
    gate.close();
    if (await save(shown.item)) next();
    else if (!load.pending) gate.openOnceSeen();
  }

  function choose(name, event) {
    answer(event, (item) => changes.label([item], name, "one"));
  }

  const skip = (event) => answer(event, changes.skip);

  const choice = ({ label, p }, at) =>
    el(
      "button.choice",
      { type: "button", "aria-keyshortcuts": at + 1, onclick: (event) => choose(label, event) },
      kbd(at + 1),
      el("span.class", breakable(label)),
      p != null && [el("span.note", percent(p)), bar(p)],
    );

  function draw({ item, purpose, guesses }) {
    shown = item && { item, choices: choicesFor(guesses) };
    picker.reset();
    if (!item) {
      const finish = el("a.primary", { href: "#finish" }, "Finish", kbd("D"));
      return fill(root, empty("Nothing is left to label", "Every row has been labelled or skipped.", finish));
    }
    const isCheck = purpose === "check";
    const advice = guidance(isCheck, guesses);
    const evidence = el("div.evidence");
    fill(
      root,
      el(
        "article.card.question",
        { "aria-live": "polite" },
        el("div.heading", el("h1", item.name), isCheck && el("span.chip.check", "Check")),
        itemView(item, "full"),
      ),
      el(
        isCheck ? "div.card.answers.check" : "div.card.answers",
        el("div.heading", el("h2", status.target), button("Skip", "X", skip, "quiet")),
        advice && el("p.note", advice),
        picker.node,
        el("div.choices", shown.choices.map(choice)),
      ),
      evidence,
    );
    root.parentNode.scrollTo(0, 0);
    if (status.classes.length) root.parentNode.focus({ preventScroll: true });
    else picker.focus();
    gate.openOnceSeen();
    if (guesses.length) showEvidence(evidence, item);
  }

  document.addEventListener("outdated", next, { signal });
  // Another tab may have answered for this item in the meantime.
  document.addEventListener("visibilitychange", () => document.hidden || next(), { signal });
  next();

  const keys = { "/": picker.focus, Enter: picker.focus, x: skip };
  for (let at = 0; at < NUMBER_KEYS; at++) {
    keys[at + 1] = (event) => shown?.choices[at] && choose(shown.choices[at].label, event);
  }
  return keys;
}
