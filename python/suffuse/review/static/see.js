// See: how good the labels are, and whether to stop.

import { labelTogether } from "./bulk.js";
import { curve } from "./curve.js";
import { bar, breakable, button, count, el, fill, number, percent } from "./dom.js";
import { hasImage, itemView } from "./item.js";
import { precisionPanel } from "./precision.js";
import { byName, watch } from "./status.js";

const EXAMPLES = 3;

const stopping = ({ stop, n_labelled, n_checks, n_skipped }) => [
  el(stop.settled ? "p.figure.saved" : "p.figure", stop.settled ? "You can stop" : "Keep going"),
  el("p", stop.text),
  el("p.note", `${count(n_labelled, "label")} · ${count(n_checks, "check")} · ${number(n_skipped)} skipped`),
];

function accuracyOf({ accuracy, sampling, curve: points }) {
  if (!accuracy && sampling === "biased") {
    return [el("p.note", "There is no estimate yet, because these labels are not a random sample. Answer the random checks: every fifth item is one.")];
  }
  if (!accuracy) return [el("p.note", "There is no estimate yet. Label a few items of each class.")];
  const { value, low, high, basis } = accuracy;
  return [
    el("p.figure", percent(value), el("span.note", ` between ${percent(low)} and ${percent(high)}`)),
    el("p.note", `Measured on ${basis}`),
    points.length > 0 && curve(points),
  ];
}

const unknown = () => el("span.note", "unknown");
const smallPercent = (share) => (share > 0 && share < 0.0995 ? `${(100 * share).toFixed(1)}%` : percent(share));

function classTable({ classes }) {
  if (!classes.length) return [el("p.note", "There are no classes yet.")];
  const most = Math.max(1, ...classes.map(({ predicted }) => predicted));
  const figure = (value) => (value === null ? unknown() : smallPercent(value));
  const row = ({ name, labels, predicted, share, share_interval, precision, recall }) =>
    el(
      "tr",
      el("th", { scope: "row" }, breakable(name)),
      el("td", number(labels)),
      el("td", number(predicted), bar(predicted / most)),
      el("td", figure(share), share_interval && el("div.note", share_interval.map(smallPercent).join(" to "))),
      el("td", figure(precision)),
      el("td", figure(recall)),
    );
  const head = el("tr", ["Class", "Labelled", "Predicted", "Share", "Precision", "Recall"].map((name) => el("th", name)));
  const rows = [...classes].sort((a, b) => b.predicted - a.predicted || byName(a, b)).map(row);
  return [
    el("div.sheet", { tabindex: 0 }, el("table", el("thead", head), el("tbody", rows))),
    el("p.note", "The predicted rows include the model’s errors. The share of all rows is corrected for them, and has a 95% interval. Precision and recall each need five random labels."),
  ];
}

function undescribed({ groups, has_model }) {
  if (!groups.length) return [el("p.note", has_model ? "None was found." : "There is no model yet.")];
  return groups.map(({ size, items }) =>
    el(
      "div.group",
      el("div.heading", el("strong", count(size, "row")), button(`Label ${number(items.length)} of them`, null, () => labelTogether(items))),
      el(hasImage(items[0]) ? "div.members.pictures" : "div.members", items.slice(0, EXAMPLES).map((item) => itemView(item))),
    ),
  );
}

export function open(root, signal) {
  // Each panel is drawn again only when its own figures change, so that polls leave the focus alone.
  function panel(kind, title, part, draw) {
    const node = el(`div.card.${kind}`);
    watch(part, (status) => fill(node, el("h2", title), ...draw(status)), signal);
    return node;
  }
  fill(
    root,
    panel("stop", "Whether to stop", (now) => [now.stop, now.n_labelled, now.n_checks, now.n_skipped], stopping),
    el("div.card", el("h2", "Rows that can be taken at a precision"), precisionPanel(signal)),
    panel("accuracy", "Accuracy", (now) => [now.accuracy, now.sampling, now.curve], accuracyOf),
    panel("classes", "Classes", (now) => now.classes, classTable),
    panel("groups", "Groups that no label describes", (now) => [now.groups, now.has_model], undescribed),
  );
  return {};
}
