// Search among the classes, or name a new one.

import { button, el, fill, kbd, number } from "./dom.js";
import { itemView } from "./item.js";
import { byName, status } from "./status.js";

const SHOWN = 300;
let pickers = 0;

const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_]+/g, " ").trim();

/** The classes that hold every word, best first, and then the query as a new class. */
function search(query, allowsNew, except) {
  const wanted = fold(query);
  const rank = ({ name }) => (name === query ? 0 : fold(name) === wanted ? 1 : fold(name).startsWith(wanted) ? 2 : 3);
  const found = status.classes
    .filter(({ name }) => name !== except && wanted.split(" ").every((word) => fold(name).includes(word)))
    .sort((a, b) => rank(a) - rank(b) || byName(a, b))
    .slice(0, SHOWN);
  const known = found.some(({ name }) => name.toLowerCase() === query.toLowerCase());
  return query && allowsNew && !known ? [...found, { name: query, isNew: true }] : found;
}

/** A combobox that calls `pick(name, event)`. */
export function classPicker(pick, { allowsNew = true, except, placeholder = allowsNew ? "Find or add a class" : "Find a class" } = {}) {
  const id = `classes-${++pickers}`;
  let found = [];
  let active = -1;
  const list = el("ul.options", { id, role: "listbox", tabindex: -1, onmousedown: (event) => event.preventDefault() });
  const input = el("input", {
    role: "combobox",
    placeholder,
    "aria-label": placeholder,
    dir: "auto",
    "aria-controls": id,
    "aria-expanded": "false",
    autocomplete: "off",
    spellcheck: "false",
    oninput: offer,
    onfocus: offer,
    onblur: () => input.setAttribute("aria-expanded", "false"),
    onkeydown,
  });

  function offer() {
    const query = input.value.trim();
    found = search(query, allowsNew, except);
    const option = ({ name, labels, isNew }, at) =>
      el(
        "li",
        { id: `${id}-${at}`, role: "option", onclick: (event) => pick(name, event) },
        el("span", name),
        el("span.note", isNew ? "new class" : number(labels)),
      );
    fill(list, found.map(option));
    input.setAttribute("aria-expanded", String(found.length > 0));
    activate(query ? 0 : -1);
  }

  function activate(at) {
    active = at;
    [...list.children].forEach((option, index) => option.setAttribute("aria-selected", index === at));
    input.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
    list.children[at]?.scrollIntoView({ block: "nearest" });
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") activate((active + 1) % found.length);
    else if (event.key === "ArrowUp") activate((active > 0 ? active : found.length) - 1);
    else if (event.key === "Enter") found[active] && !event.repeat && pick(found[active].name, event);
    else if (event.key === "Escape" && !input.closest("dialog")) reset();
    else return;
    event.preventDefault();
  }

  function reset() {
    input.value = "";
    input.blur();
  }

  return { node: el("div.picker", input, kbd("/"), list), focus: () => input.focus(), reset };
}

/** Shows `content(finish)` in a dialog. Gives what `finish` is called with, or null on cancelling. */
function ask(title, content) {
  return new Promise((resolve) => {
    const finish = (answer) => {
      dialog.close();
      dialog.remove();
      resolve(answer);
    };
    const dialog = el(
      "dialog.card",
      { "aria-label": title, onclose: () => finish(null) },
      el("div.heading", el("h2", title), button("Cancel", "Esc", () => finish(null), "quiet")),
      content(finish),
    );
    document.body.append(dialog);
    dialog.showModal();
    dialog.querySelector("input").focus();
    dialog.querySelector("input").select();
  });
}

/** Asks for a class, of `item` if one is given. `options` are those of `classPicker`. */
export const askClass = (title, item, options) => ask(title, (finish) => [item && itemView(item), classPicker(finish, options).node]);

/** Asks for a new name in place of `value`. */
export const askName = (title, value) =>
  ask(title, (finish) => {
    const save = () => input.value.trim() && finish(input.value.trim());
    const onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      save();
    };
    const input = el("input", { value, dir: "auto", "aria-label": "New name", autocomplete: "off", onkeydown });
    return [el("div.picker", input), button("Rename", "Enter", save, "primary")];
  });
