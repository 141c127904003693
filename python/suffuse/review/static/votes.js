// Votes: how good each source is, and the items on which they disagree.

import { get } from "./api.js";
import { count, el, fill, percent } from "./dom.js";
import * as search from "./search.js";
import { watch } from "./status.js";

function summary({ total, sources }) {
  if (!total) return el("p.note", "The sources are being compared.");
  const source = ({ name, coverage, accuracy }) =>
    el("li", el("bdi", name), el("span.note", accuracy === null ? "no vote" : `votes on ${percent(coverage)}, about ${percent(accuracy)} right`));
  return [
    el("ul.sources", { tabindex: 0 }, sources.map(source)),
    total > sources.length && el("p.note", `These are the widest of ${count(total, "source")}.`),
  ];
}

export function open(root, signal) {
  const [figures, list] = [el("div"), el("div")];
  const note = "The accuracies are the model’s estimates, and tend to be high. Below, a vote differs from another or from the model.";
  fill(root, el("div.card.lead", el("h1", "Where the sources disagree"), figures, el("p.note", note)), list);
  // A failure leaves the last figures, and the list reports it.
  const draw = () => get("sources").then((reply) => fill(figures, summary(reply)), () => {});
  watch((now) => [now.has_model, now.fitting], draw, signal);
  return search.open(list, signal, { show: "disputed", order: "unsure" });
}
