// The choice of a precision, and how many of the model's labels can be taken at it.

import { el, fill, number, percent } from "./dom.js";
import { precision, setPrecision, watch } from "./status.js";

const LEVELS = [0.8, 0.9, 0.95, 0.98, 0.99];

export function precisionPanel(signal) {
  const level = (value) =>
    el(
      "label",
      el("input", { type: "radio", name: "precision", checked: value === precision, onchange: () => setPrecision(value) }),
      percent(value),
    );
  const outcome = el("div.accepted");
  const draw = ({ accepted, has_model }) =>
    fill(
      outcome,
      has_model && el("p.figure", number(accepted.n), el("span.note", ` of ${number(accepted.of)} at ${percent(accepted.precision)}`)),
      el("p.note", has_model ? accepted.advice : "There is no model yet."),
    );
  watch((status) => [status.accepted, status.has_model], draw, signal);
  return [outcome, el("div.levels", { role: "radiogroup", "aria-label": "Precision" }, LEVELS.map(level))];
}
