// Accuracy against the number of labels, with its interval as a band.

import { number, percent, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [560, 290, 44, 544, 12, 246];
const LEVELS = [0, 0.25, 0.5, 0.75, 1];

/** About five round numbers from 0 to at least `most`. */
function ticksTo(most) {
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(most / 5)));
  const step = unit * [1, 2, 5, 10].find((factor) => 5 * factor * unit >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => at * step);
}

export function curve(unordered) {
  const points = [...unordered].sort((a, b) => a.n_labels - b.n_labels);
  const last = points.at(-1);
  const ticks = ticksTo(Math.max(1, last.n_labels));
  const x = (n) => LEFT + ((RIGHT - LEFT) * n) / ticks.at(-1);
  const y = (share) => BOTTOM - (BOTTOM - TOP) * share;
  const along = (field) => points.map((point) => `${x(point.n_labels)},${y(point[field])}`);
  const inWords = ({ n_labels, value, low, high }) =>
    `${percent(value)} (${percent(low)} to ${percent(high)}) at ${number(n_labels)} labels`;
  return svg(
    "svg",
    { class: "curve", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Accuracy: ${inWords(last)}` },
    LEVELS.flatMap((level) => [
      svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(level), y2: y(level) }),
      svg("text", { x: LEFT - 8, y: y(level) + 4, "text-anchor": "end" }, percent(level)),
    ]),
    ticks.map((n) => svg("text", { x: x(n), y: BOTTOM + 18, "text-anchor": "middle" }, number(n))),
    svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "labels"),
    svg("polygon", { class: "band", points: [...along("high"), ...along("low").reverse()].join(" ") }),
    svg("line", { class: "interval", x1: x(last.n_labels), x2: x(last.n_labels), y1: y(last.low), y2: y(last.high) }),
    svg("polyline", { points: along("value").join(" ") }),
    points.map((point) =>
      svg("circle", { cx: x(point.n_labels), cy: y(point.value), r: point === last ? 4 : 2 }, svg("title", {}, inWords(point))),
    ),
  );
}
