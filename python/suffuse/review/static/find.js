// Find: the items that are likeliest to be of one class, until nearly all of it has been found.

import { get } from "./api.js";
import * as changes from "./changes.js";
import { choiceButtons, choiceKeys, choicesFor } from "./choices.js";
import { bar, button, count, el, empty, fill, kbd, number } from "./dom.js";
import { go } from "./navigation.js";
import { classPicker } from "./picker.js";
import { askInTurn } from "./question.js";
import { byName, status } from "./status.js";

const KEY = `sought ${location.pathname}`;
const RAREST = 9;

function seek(name) {
  sessionStorage.setItem(KEY, name);
  go("find");
}

function stoppingRule({ can_stop, n_found, n_read, n_more }) {
  return [
    el("span", el("strong", number(n_found)), ` found in ${count(n_read, "row")} read`),
    can_stop
      ? el("p.saved", "You can stop: with 90% confidence, at least 95% of the class has been found.")
      : el("p.note", `Keep going. It takes ${count(n_more, "more row")} without a find to show that 95% of the class has been found.`),
    el("div.track", bar(n_read / Math.max(1, n_read + n_more))),
  ];
}

function chooseClass(root) {
  if (!status.classes.length) {
    const search = el("a.primary", { href: "#search" }, "Search by words", kbd("E"));
    fill(root, empty("Start from one example", "Label one item of the class that you are looking for, and come back.", search));
    return {};
  }
  const rarest = [...status.classes].sort((a, b) => a.labels - b.labels || byName(a, b)).slice(0, RAREST);
  const choices = rarest.map(({ name }) => ({ label: name }));
  const picker = classPicker(seek, { allowsNew: false });
  fill(
    root,
    el(
      "div.card.narrow",
      el("h1", "Which class are you looking for?"),
      el("p.note", "Its likeliest items come first, and the page says when you can stop."),
      picker.node,
      choiceButtons(choices, seek),
    ),
  );
  return { "/": picker.focus, Enter: picker.focus, ...choiceKeys(() => choices, seek) };
}

export function open(root, signal) {
  const sought = sessionStorage.getItem(KEY);
  const exists = () => status.classes.some(({ name }) => name === sought);
  if (!exists()) return chooseClass(root);
  const [rule, body] = [el("div.rule", { role: "status" }), el("div")];
  const another = () => seek("");
  const title = el("h1", "Looking for ", el("span.chip", { dir: "auto" }, sought));
  fill(root, el("div.card.progress", el("div.heading", title, button("Another class", "N", another, "quiet")), rule), body);

  function present({ item, progress }) {
    fill(rule, stoppingRule(progress));
    const choices = choicesFor([{ label: sought }]);
    if (choices.length === 1) choices.push({ label: sought.toLowerCase() === "other" ? "not other" : "other" });
    return { item, choices, instead: empty("Nothing is left to read", "Every row has been labelled or skipped, or is a duplicate of such a row.") };
  }

  const keys = askInTurn(body, signal, {
    fetchNext: () => get("find", { class: sought }),
    present,
    save: (item, name) => changes.label([item], name, "find", { sought }),
  });
  return { ...keys, n: another };
}
