// Builds elements. Strings become text nodes, so the data is never read as markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

/** Replaces the children of a node, leaving out false, null and "". */
export function fill(node, ...children) {
  node.replaceChildren(...present(children));
  return node;
}

/** `el("p.note.wide", {title}, "text")`; the attributes are optional. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return furnish(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export const svg = (tag, attributes, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const kbd = (key) => el("kbd", { "aria-hidden": "true" }, key);

export const button = (text, key, onclick, kind = "plain") =>
  el(`button.${kind}`, { type: "button", onclick }, el("span", text), key && kbd(key));

/** A line of key hints, from `{key: what it does}`. */
export const hints = (meanings) =>
  el("p.hints", Object.entries(meanings).map(([key, text]) => el("span", el("kbd", key), text)));

export const empty = (title, text, ...actions) =>
  el("div.card.empty", el("h2", title), el("p.note", text), el("div.actions", actions));

export function bar(share) {
  const filled = el("span");
  filled.style.width = `${100 * share}%`;
  return el("span.bar", filled);
}

/** A class's name, which may wrap after an underscore. */
export const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, el("wbr")]);

export const number = (n) => n.toLocaleString("en");
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

/** Moves the focus `step` places along `nodes`. */
export function moveFocus(nodes, step) {
  const at = nodes.findIndex((node) => node.contains(document.activeElement));
  nodes[at < 0 ? 0 : Math.max(0, Math.min(nodes.length - 1, at + step))]?.focus();
}
