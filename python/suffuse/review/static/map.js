// A map of the data: a dot for each row of a sample, near those that are like it.

import { svg } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [420, 300, 14];
const MAX_NAMES = 10;
const [NAME_LENGTH, NAME_WIDTH, NAME_HEIGHT] = [14, 96, 26];
const FEW_POINTS = 500;

export const titleOf = ({ traits, id }) => traits.join(", ") || `Topic ${id + 1}`;

/** Topics with the same label share a colour. Steps of the golden angle keep colours apart. */
export function colourOf({ id, label, dismissed }) {
  if (dismissed) return "hsl(0 0% 60% / 0.35)";
  const number = label === null ? id : [...label].reduce((sum, letter) => (31 * sum + letter.codePointAt(0)) % 9973, 0);
  return `hsl(${(number * 137.5) % 360} ${label === null ? "45% 66%" : "70% 44%"})`;
}

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

/** Names for the largest topics, as far as they do not overlap. */
function names(topics, dots) {
  const placed = [];
  for (const topic of [...topics].sort((a, b) => b.size - a.size)) {
    const [own, name] = [dots.get(topic.id), topic.label ?? topic.traits[0]];
    if (!own.length || !name || topic.dismissed || placed.length === MAX_NAMES) continue;
    const x = Math.max(NAME_WIDTH / 2, Math.min(WIDTH - NAME_WIDTH / 2, median(own.map(([x]) => x))));
    const y = median(own.map(([, y]) => y));
    if (placed.some((other) => Math.abs(other.x - x) < NAME_WIDTH && Math.abs(other.y - y) < NAME_HEIGHT)) continue;
    const letters = [...name];
    placed.push({ x, y, text: letters.slice(0, NAME_LENGTH).join("") + (letters.length > NAME_LENGTH ? "…" : "") });
  }
  return placed.map(({ x, y, text }) => svg("text", { x, y }, text));
}

/** Gives the map, and `mark(id)`, which highlights a topic. A click calls `select(id)`. */
export function topicMap(topics, points, select) {
  const dots = new Map(topics.map(({ id }) => [id, []]));
  const scaled = (value, size) => Math.round(MARGIN + (value * (size - 2 * MARGIN)) / 1000);
  for (const [x, y, id] of points) dots.get(id)?.push([scaled(x, WIDTH), scaled(y, HEIGHT)]);
  const outline = (id) => (dots.get(id) ?? []).map(([x, y]) => `M${x} ${y}h0`).join("");
  const path = (topic) =>
    svg("path", { d: outline(topic.id), stroke: colourOf(topic), "data-topic": topic.id, onclick: () => select(topic.id) }, svg("title", {}, titleOf(topic)));
  const marks = [svg("path", { class: "halo" }), svg("path", { class: "marked" })];
  const node = svg(
    "svg",
    { class: points.length < FEW_POINTS ? "map few" : "map", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "A map of the topics in the list" },
    topics.map(path),
    marks,
    names(topics, dots),
  );
  return { node, mark: (id) => marks.forEach((mark) => mark.setAttribute("d", outline(id))) };
}
