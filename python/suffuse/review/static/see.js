// See: how good the labels are, and whether to stop.

import { get } from "./api.js";
import { curve } from "./curve.js";
import { bar, breakable, button, count, el, fill, number, percent } from "./dom.js";
import { hasImage, itemView } from "./item.js";
import { titleOf } from "./map.js";
import { go } from "./navigation.js";
import { precisionPanel } from "./precision.js";
import { byName, watch } from "./status.js";
import { fetchTopics, isOpen } from "./topics.js";

const EXAMPLES = 3;
const MAX_TOPICS = 5;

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

const group = (title, action, items) =>
  el(
    "div.group",
    el("div.heading", title, action),
    el(items.some(hasImage) ? "div.members.pictures" : "div.members", items.slice(0, EXAMPLES).map((item) => itemView(item))),
  );

/** Rows that are so far from every label that the model gives them none. */
const remoteGroups = ({ groups }) =>
  groups.map(({ size, items }) =>
    group(el("strong", count(size, "row")), button(`Label ${number(items.length)} of them`, null, () => go("bulk", items)), items),
  );

async function openTopics(signal) {
  const { topics } = await fetchTopics(signal);
  const open = topics.filter(isOpen);
  const show = async (topic) => {
    const { typical } = await get("topic", { id: topic.id });
    const title = el("span", el("bdi.class", titleOf(topic)), " ", el("span.note", count(topic.size, "row")));
    return group(title, button("Name it", null, () => go("topics", topic.id)), typical.map(({ item }) => item));
  };
  const summary = open.length ? `No row has a label in ${number(open.length)} of ${count(topics.length, "topic")}.` : "Every topic has a label or was dismissed.";
  return [el("p.note", summary), await Promise.all(open.slice(0, MAX_TOPICS).map(show))];
}

export function open(root, signal) {
  // Each panel is drawn again only when its own figures change, so that polls leave the focus alone.
  function panel(kind, title, part, draw) {
    const node = el(`div.card.${kind}`);
    watch(part, (status) => fill(node, el("h2", title), ...draw(status)), signal);
    return node;
  }
  const [remote, topics] = [el("div.stack"), el("div.stack", el("p.note", "Looking for topics."))];
  watch((now) => now.groups, (now) => fill(remote, remoteGroups(now)), signal);
  const drawTopics = () => openTopics(signal).then((nodes) => fill(topics, nodes), (error) => fill(topics, el("p.note", error.message)));
  watch((now) => now.n_labelled, drawTopics, signal);
  fill(
    root,
    panel("stop", "Whether to stop", (now) => [now.stop, now.n_labelled, now.n_checks, now.n_skipped], stopping),
    el("div.card", el("h2", "Rows that can be taken at a precision"), precisionPanel(signal)),
    panel("accuracy", "Accuracy", (now) => [now.accuracy, now.sampling, now.curve], accuracyOf),
    panel("classes", "Classes", (now) => now.classes, classTable),
    el("div.card.groups", el("h2", "Groups that no label describes"), remote, topics),
  );
  return {};
}
