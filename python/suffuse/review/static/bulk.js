// Bulk: a group of like items, to be given one class.

import { get } from "./api.js";
import * as changes from "./changes.js";
import { button, count, el, empty, fill, hints, moveFocus } from "./dom.js";
import { Gate } from "./gate.js";
import { hasImage, isTableRow, itemView } from "./item.js";
import { loader } from "./loader.js";
import { askClass } from "./picker.js";
import { status, watch } from "./status.js";

let handedOver = null;

/** Opens this view on items that have no class yet. */
export function labelTogether(items) {
  handedOver = { label: null, items };
  location.hash = "bulk";
}

function asTable(items, boxes) {
  const row = (item, at) =>
    el(
      "tr.member",
      { onclick: ({ target }) => target === boxes[at] || boxes[at].click() },
      el("td", boxes[at]),
      item.fields.map(({ kind, value }) => el(`td.${kind}`, value)),
    );
  const head = el("tr", el("td"), items[0].fields.map(({ name }) => el("th", name)));
  return el("div.card.sheet", el("table", el("thead", head), el("tbody", items.map(row))));
}

const asCards = (items, boxes) =>
  el(
    hasImage(items[0]) ? "div.members.pictures" : "div.members",
    items.map((item, at) => el("label.card.member", boxes[at], itemView(item))),
  );

export function open(root, signal) {
  const gate = new Gate(root);
  const load = loader(root, signal);
  const title = el("h1");
  const acceptButton = button("", "Enter", accept, "primary");
  const unseen = new Set();
  const sight = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) if (isIntersecting) unseen.delete(target);
      describe();
    },
    // A box at the very foot of the window has its item cut off.
    { threshold: 1, rootMargin: "0px 0px -110px" },
  );
  let group = null;
  let boxes = [];
  let offset = 0;

  const itemsWith = (ticked) => group.items.filter((_, at) => boxes[at].checked === ticked);
  const firstUnseen = () => boxes.find((box) => box.checked && unseen.has(box));

  function next(wanted = 0) {
    gate.close();
    load(
      () => get("bulk", { offset: wanted }),
      (reply) => {
        offset = wanted;
        if (wanted > 0 && !reply.items.length) next();
        else draw(reply);
      },
    );
  }

  function describe() {
    if (!group) return;
    const n = itemsWith(true).length;
    fill(title, group.label === null ? "Which class are these?" : ["Are these all ", el("span.chip", group.label), "?"]);
    acceptButton.firstChild.textContent = firstUnseen() ? "Show the rest" : n ? `Label ${count(n, "item")}` : "None of these";
  }

  async function changeClass() {
    if (!group) return;
    const name = await askClass("The class of this group");
    if (name === null) return;
    group.label = name;
    describe();
    gate.openOnceSeen();
  }

  async function accept(event) {
    if (!group || !gate.admits(event)) return;
    const below = firstUnseen();
    if (below) {
      below.closest(".member").scrollIntoView({ block: "start" });
      below.focus();
      return gate.openOnceSeen();
    }
    if (!itemsWith(true).length) return another();
    if (group.label === null) return changeClass();
    gate.close();
    const rejected = itemsWith(false).map((item) => item.row);
    if (await changes.label(itemsWith(true), group.label, "bulk", rejected)) next();
    else if (!load.pending) gate.openOnceSeen();
  }

  const another = () => next(offset + 1);

  function tickAll() {
    const ticked = !boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = ticked;
    describe();
  }

  function draw({ label, items }) {
    group = items.length ? { label, items } : null;
    sight.disconnect();
    unseen.clear();
    boxes = items.map((item) => el("input", { type: "checkbox", checked: true, "aria-label": item.name, onchange: describe }));
    if (!group) {
      const why = status.has_model ? "No like items are left to propose a class for." : "Groups appear once the model has learnt from two classes.";
      return fill(root, empty("No group to offer", why, el("a.primary", { href: "#label" }, "Label one at a time")));
    }
    fill(
      root,
      el(
        "div.heading.toolbar",
        el("div", title, hints({ "← ↑ ↓ →": "move", Space: "untick a wrong one", A: "all or none" })),
        el("div.actions", button("Change class", "/", changeClass), button("Another group", "X", another), acceptButton),
      ),
      (isTableRow(items[0]) ? asTable : asCards)(items, boxes),
    );
    for (const box of boxes) {
      unseen.add(box);
      sight.observe(box);
    }
    describe();
    root.parentNode.scrollTo(0, 0);
    boxes[0].focus();
    gate.openOnceSeen();
  }

  function sideways(step) {
    const sheet = root.querySelector(".sheet");
    if (sheet) sheet.scrollBy((step * sheet.clientWidth) / 2, 0);
    else moveFocus(boxes, step);
  }

  function columns() {
    const tops = boxes.map((box) => box.closest(".member").offsetTop);
    return tops.filter((top) => top === tops[0]).length;
  }

  signal.addEventListener("abort", () => sight.disconnect());
  document.addEventListener("outdated", () => next(), { signal });
  if (handedOver) draw(handedOver);
  handedOver = null;
  // Also asks for the first group, and never replaces one that the person is working on.
  watch((now) => [now.has_model, now.fitting], () => group || next(), signal);

  return {
    Enter: accept,
    "/": changeClass,
    x: another,
    a: tickAll,
    ArrowLeft: () => sideways(-1),
    ArrowRight: () => sideways(1),
    ArrowUp: () => moveFocus(boxes, -columns()),
    ArrowDown: () => moveFocus(boxes, columns()),
  };
}
