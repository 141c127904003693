// Label: one item at a time.

import { get } from "./api.js";
import * as changes from "./changes.js";
import { choicesFor } from "./choices.js";
import { el, empty, fill, kbd, percent } from "./dom.js";
import { hasImage, itemView } from "./item.js";
import { askInTurn } from "./question.js";
import { status } from "./status.js";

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

function present({ item, purpose, guesses }) {
  if (!item) {
    const finish = el("a.primary", { href: "#finish" }, "Finish", kbd("D"));
    return { instead: empty("Nothing is left to label", "Every row has been labelled or skipped.", finish) };
  }
  const isCheck = purpose === "check";
  const below = el("div.evidence");
  if (guesses.length) showEvidence(below, item);
  return { item, choices: choicesFor(guesses), isCheck, advice: guidance(isCheck, guesses), below };
}

export const open = (root, signal) =>
  askInTurn(root, signal, { fetchNext: () => get("next"), present, save: (item, name) => changes.label([item], name, "one") });
