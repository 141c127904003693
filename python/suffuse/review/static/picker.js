// Search among the classes, or name a new one.

import { button, el, fill, kbd, number } from "./dom.js";
import { itemView } from "./item.js";
import { byName, status } from "./status.js";

const SHOWN = 50;
let pickers = 0;

const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_]+/g, " ").trim();

/** The classes that hold every word, best first, and then the query as a new class. */
function search(query) {
  const wanted = fold(query);
  const rank = ({ name }) => (name === query ? 0 : fold(name) === wanted ? 1 : fold(name).startsWith(wanted) ? 2 : 3);
  const found = status.classes
    .filter(({ name }) => wanted.split(" ").every((word) => fold(name).includes(word)))
    .sort((a, b) => rank(a) - rank(b) || byName(a, b))
    .slice(0, SHOWN);
  const known = found.some(({ name }) => name.toLowerCase() === query.toLowerCase());
  return query && !known ? [...found, { name: query, isNew: true }] : found;
}

/** A combobox that calls `pick(name, event)`. */
export function classPicker(pick) {
  const id = `classes-${++pickers}`;
  let found = [];
  let active = -1;
  const list = el("ul.options", { id, role: "listbox", tabindex: -1, onmousedown: (event) => event.preventDefault() });
  const input = el("input", {
    role: "combobox",
    placeholder: "Find or add a class",
    "aria-label": "Find or add a class",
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
    found = search(query);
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

/** Asks for a class in a dialog. Gives its name, or null if the person cancels. */
export function askClass(title, item) {
  return new Promise((resolve) => {
    const finish = (name) => {
      dialog.close();
      dialog.remove();
      resolve(name);
    };
    const picker = classPicker(finish);
    const dialog = el(
      "dialog.card",
      { "aria-label": title, onclose: () => finish(null) },
      el("div.heading", el("h2", title), button("Cancel", "Esc", () => finish(null), "quiet")),
      item && itemView(item),
      picker.node,
    );
    document.body.append(dialog);
    dialog.showModal();
    picker.focus();
  });
}
