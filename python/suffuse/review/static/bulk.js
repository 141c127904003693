// Bulk: a group of like items, to be given one class.

import { get } from "./api.js";
import * as changes from "./changes.js";
import { choiceButtons, choiceKeys } from "./choices.js";
import { button, count, el, empty, fill, hints, moveFocus } from "./dom.js";
import { Gate } from "./gate.js";
import { loader } from "./loader.js";
import { columns, members, tickAll, tickBox } from "./members.js";
import { askClass } from "./picker.js";
import { status, watch } from "./status.js";

const MAX_GUESSES = 5;

/** `handedItems` have no class yet, and are shown first. */
export function open(root, signal, handedItems) {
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
    if (name !== null) setClass(name);
  }

  function setClass(name) {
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
    if (await changes.label(itemsWith(true), group.label, "bulk", { rejected })) next();
    else if (!load.pending) gate.openOnceSeen();
  }

  const another = () => next(offset + 1);

  function toggleAll() {
    tickAll(boxes);
    describe();
  }

  function draw({ label, items, guesses }) {
    group = items.length ? { label, items, guesses: guesses.slice(0, MAX_GUESSES) } : null;
    sight.disconnect();
    unseen.clear();
    boxes = items.map((item) => tickBox(item, true, describe));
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
      choiceButtons(group.guesses, (name) => {
        setClass(name);
        boxes[0].focus();
      }),
      el("p.note.order", "The least typical items come first."),
      members(items, boxes),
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

  signal.addEventListener("abort", () => sight.disconnect());
  document.addEventListener("outdated", () => next(), { signal });
  if (handedItems) draw({ label: null, items: handedItems, guesses: [] });
  // Also asks for the first group, and never replaces one that the person is working on.
  watch((now) => [now.has_model, now.fitting], () => group || next(), signal);

  return {
    Enter: accept,
    "/": changeClass,
    x: another,
    ...choiceKeys(() => group?.guesses, setClass),
    a: toggleAll,
    ArrowLeft: () => sideways(-1),
    ArrowRight: () => sideways(1),
    ArrowUp: () => moveFocus(boxes, -columns(boxes)),
    ArrowDown: () => moveFocus(boxes, columns(boxes)),
  };
}
