// Items with a box each: as cards, or as a table if they are rows of many values.

import { el } from "./dom.js";
import { hasImage, isTableRow, itemView } from "./item.js";

export const tickBox = (item, checked, onchange) => el("input", { type: "checkbox", checked, "aria-label": item.name, onchange });

function asTable(items, boxes, notes) {
  const row = (item, at) =>
    el(
      "tr.member",
      { onclick: ({ target }) => target === boxes[at] || boxes[at].click() },
      el("td", boxes[at], notes[at]),
      item.fields.map(({ kind, value }) => el(`td.${kind}`, { dir: "auto" }, value)),
    );
  const head = el("tr", el("td"), items[0].fields.map(({ name }) => el("th", name)));
  return el("div.card.sheet", el("table", el("thead", head), el("tbody", items.map(row))));
}

const asCards = (items, boxes, notes) =>
  el(
    hasImage(items[0]) ? "div.members.pictures" : "div.members",
    items.map((item, at) => el("label.card.member", boxes[at], el("div.content", itemView(item), notes[at]))),
  );

export const members = (items, boxes, notes = []) => items.length > 0 && (isTableRow(items[0]) ? asTable : asCards)(items, boxes, notes);

/** Ticks all boxes, or none if all are ticked. */
export function tickAll(boxes) {
  const ticked = !boxes.every((box) => box.checked);
  for (const box of boxes) box.checked = ticked;
}

/** How many boxes stand side by side. */
export function columns(boxes) {
  const tops = boxes.map((box) => box.closest(".member").offsetTop);
  return tops.filter((top) => top === tops[0]).length;
}
