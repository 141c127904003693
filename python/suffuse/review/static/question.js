// One item at a time, with the classes to choose from. Label and Find both ask this way.

import * as changes from "./changes.js";
import { choiceButtons, choiceKeys } from "./choices.js";
import { button, el, fill } from "./dom.js";
import { Gate } from "./gate.js";
import { itemView } from "./item.js";
import { loader } from "./loader.js";
import { classPicker } from "./picker.js";
import { status } from "./status.js";

/**
 * Gives the view's keys. `save(item, name)` stores an answer, and `present(reply)` turns what
 * `fetchNext()` gives into `{item, choices, isCheck, advice, below}`, or into `{instead}`.
 */
export function askInTurn(root, signal, { fetchNext, present, save }) {
  const gate = new Gate(root);
  const load = loader(root, signal);
  const picker = classPicker(choose);
  let shown = null;

  function next() {
    gate.close();
    load(fetchNext, (reply) => draw(present(reply)));
  }

  async function answer(event, store) {
    if (!shown || !gate.admits(event)) return;
    gate.close();
    if (await store(shown.item)) next();
    else if (!load.pending) gate.openOnceSeen();
  }

  function choose(name, event) {
    answer(event, (item) => save(item, name));
  }

  const skip = (event) => answer(event, changes.skip);

  function draw({ item, choices, isCheck, advice, below, instead }) {
    shown = item && { item, choices };
    picker.reset();
    if (!item) return fill(root, instead);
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
        choiceButtons(choices, choose),
      ),
      below,
    );
    const main = root.closest("main");
    main.scrollTo(0, 0);
    if (status.classes.length) main.focus({ preventScroll: true });
    else picker.focus();
    gate.openOnceSeen();
  }

  root.classList.add("asking");
  document.addEventListener("outdated", next, { signal });
  // Another tab may have answered for this item in the meantime.
  document.addEventListener("visibilitychange", () => document.hidden || next(), { signal });
  next();
  return { "/": picker.focus, Enter: picker.focus, x: skip, ...choiceKeys(() => shown?.choices, choose) };
}
