// The classes on the number keys.

import { bar, breakable, el, kbd, percent } from "./dom.js";
import { byName, status } from "./status.js";

const NUMBER_KEYS = 9;

/** The guesses, then the most used classes by name: an order that says nothing about the item. */
export function choicesFor(guesses) {
  const others = status.classes
    .filter(({ name }) => !guesses.some(({ label }) => label === name))
    .sort((a, b) => b.labels - a.labels || byName(a, b))
    .slice(0, NUMBER_KEYS - guesses.length)
    .sort(byName);
  return [...guesses, ...others.map(({ name }) => ({ label: name }))];
}

/** Buttons that call `choose(name, event)`. */
export function choiceButtons(choices, choose) {
  const choice = ({ label, p }, at) =>
    el(
      "button.choice",
      { type: "button", "aria-keyshortcuts": at + 1, onclick: (event) => choose(label, event) },
      kbd(at + 1),
      el("span.class", { dir: "auto" }, breakable(label)),
      p != null && [el("span.note", percent(p)), bar(p)],
    );
  return el("div.choices", choices.map(choice));
}

/** The same for the number keys. `current()` gives the choices that are shown, if any. */
export function choiceKeys(current, choose) {
  const press = (at) => (event) => current()?.[at] && choose(current()[at].label, event);
  return Object.fromEntries(Array.from({ length: NUMBER_KEYS }, (_, at) => [at + 1, press(at)]));
}
