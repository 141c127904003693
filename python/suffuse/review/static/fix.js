// Fix: the labels most likely to be wrong, and all labels so far.
//
// A changed entry keeps its place and the focus, so a second press cannot reach another one.

import { get } from "./api.js";
import * as changes from "./changes.js";
import { button, el, empty, fill, hints, moveFocus, number } from "./dom.js";
import { itemView } from "./item.js";
import { loader } from "./loader.js";
import { askClass } from "./picker.js";

const PAGE = 50;
const RETRY_MS = 700;
const ORIGINS = { one: "labelled singly", bulk: "labelled in bulk", fix: "fixed", list: "labelled in a list", find: "labelled in a search", renamed: "came with the data", given: "came with the data" };

function entry({ item, label, suggested, via = "", purpose }) {
  const origin = purpose === "check" ? "check" : ORIGINS[via.split(" ")[0]];
  const verdict = el("span.verdict", el("span.chip", label));

  async function settle(saving) {
    const step = await saving;
    if (!step) return;
    fill(verdict, step.label ? el("span.chip", step.label) : "No label", el("span.saved", "Saved"));
  }
  const relabel = (name) => name !== null && settle(changes.label([item], name, "fix"));
  const actions = [
    suggested != null && ["1", `Keep ${label}`, () => relabel(label)],
    suggested != null && ["2", `Change to ${suggested}`, () => relabel(suggested)],
    ["/", "Other class", async () => relabel(await askClass(`The class of ${item.name}`, item))],
    ["Delete", "Remove label", () => settle(changes.unlabel(item))],
  ].filter(Boolean);

  const node = el(
    "li.card.entry",
    { tabindex: 0 },
    el("div.heading", el("span.note", item.name, origin && ` · ${origin}`), verdict),
    itemView(item),
    el("div.actions", actions.map(([key, text, act]) => button(text, key, act))),
  );
  return { node, keys: Object.fromEntries(actions.map(([key, , act]) => [key, act])) };
}

export function open(root, signal) {
  const body = el("div");
  const load = loader(body, signal);
  const tabs = [button("Likely wrong", "W", suspects), button("History", "H", () => history(0))];
  let entries = [];
  let reload;
  let retry;

  function select(tab, again) {
    for (const other of tabs) other.setAttribute("aria-pressed", other === tab);
    clearTimeout(retry);
    entries = [];
    reload = again;
  }

  function list(items, otherwise, footer) {
    entries = items.map(entry);
    fill(body, items.length ? [el("ul.entries", entries.map(({ node }) => node)), footer] : otherwise);
    entries[0]?.node.focus();
  }

  function suspects() {
    select(tabs[0], suspects);
    load(
      () => get("suspects"),
      ({ ready, items }) => {
        if (ready) return list(items, empty("No label looks wrong", "Labels that disagree with those of like items will appear here."));
        list([], empty("Looking for wrong labels", "Each label is being compared with what the others predict."));
        retry = setTimeout(suspects, RETRY_MS);
      },
    );
  }

  function history(offset) {
    select(tabs[1], () => history(offset));
    load(
      () => get("history", { offset, limit: PAGE }),
      ({ total, items }) => {
        if (offset > 0 && !items.length) return history(0);
        const pages = el(
          "div.actions",
          el("span.note", `${number(offset + 1)} to ${number(offset + items.length)} of ${number(total)}`),
          offset > 0 && button("Newer", null, () => history(offset - PAGE)),
          offset + PAGE < total && button("Older", null, () => history(offset + PAGE)),
        );
        list(items, empty("No labels yet", "Each label that you give will be listed here, newest first."), pages);
      },
    );
  }

  const move = (step) => () => moveFocus(entries.map(({ node }) => node), step);
  const onFocused = (key) => () => entries.find(({ node }) => node.contains(document.activeElement))?.keys[key]?.();

  fill(root, el("div.heading.toolbar", el("div", el("h1", "Fix labels"), hints({ "↑ ↓": "move" })), el("div.actions", tabs)), body);
  signal.addEventListener("abort", () => clearTimeout(retry));
  document.addEventListener("outdated", () => reload(), { signal });
  suspects();

  return {
    w: suspects,
    h: () => history(0),
    ArrowUp: move(-1),
    ArrowDown: move(1),
    ...Object.fromEntries(["1", "2", "/", "Delete"].map((key) => [key, onFocused(key)])),
  };
}
