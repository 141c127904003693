// An item: its images, its texts and its other values.

import { el } from "./dom.js";

const ofKind = (item, kind) => item.fields.filter((field) => field.kind === kind);
const SMALL_IMAGE = 96;
const LEAD = 50;

function image(field, item) {
  const onload = ({ target }) => target.classList.toggle("small", target.naturalWidth < SMALL_IMAGE);
  return el("img", { src: field.value, alt: item.name, onload });
}

/** The text with its `words` marked. If the first is far in, the text starts shortly before it. */
function marked(text, words) {
  const patterns = words.split(/\s+/).filter(Boolean).map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  if (!patterns.length) return text;
  const parts = text.split(new RegExp(`(${patterns.join("|")})`, "iu"));
  if (parts.length > 1 && parts[0].length > 2 * LEAD) parts[0] = `…${[...parts[0]].slice(-LEAD).join("")}`;
  return parts.map((part, at) => (at % 2 ? el("mark", part) : part));
}

/** `size` is "full" for the item in question, and "brief" for one among many. */
export function itemView(item, size = "brief", words = "") {
  const [images, texts, values] = ["image", "text", "value"].map((kind) => ofKind(item, kind));
  const text = ({ name, value }) =>
    el("div.text", texts.length > 1 && el("span.name", name), el("p", { dir: "auto" }, marked(value, words) || "–"));
  const pair = ({ name, value }) => el("div", el("dt", name), el("dd", { dir: "auto" }, value || "–"));
  return el(
    `div.item.${size}`,
    images.map((field) => image(field, item)),
    texts.map(text),
    values.length > 0 && el("dl", values.map(pair)),
  );
}

export const hasImage = (item) => ofKind(item, "image").length > 0;
export const isTableRow = (item) => !hasImage(item) && ofKind(item, "value").length > 2;
