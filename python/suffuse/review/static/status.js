// The latest counts, classes and figures, which all views share.

import { get } from "./api.js";

const POLL_MS = 2000;
const changes = new EventTarget();
const collator = new Intl.Collator(undefined, { numeric: true });
let asked = 0;
let answered = 0;

export let status = null;
export let precision = Number(sessionStorage.getItem("precision") ?? 0.95);

export const byName = (a, b) => collator.compare(a.name, b.name);

export async function refresh() {
  const turn = ++asked;
  // A failure is not reported here: the next poll tries again, and a lost server has its banner.
  const reply = await get("status", { precision }).catch(() => null);
  if (!reply || turn < answered) return;
  answered = turn;
  status = reply;
  changes.dispatchEvent(new Event("change"));
}

export async function poll() {
  if (!document.hidden || !status) await refresh();
  setTimeout(poll, POLL_MS);
}

/** Calls `draw` with the status, now and whenever `part` of it changes, until `signal` aborts. */
export function watch(part, draw, signal) {
  let drawn;
  const update = () => {
    const current = status && JSON.stringify([part(status)]);
    if (!current || current === drawn) return;
    drawn = current;
    draw(status);
  };
  changes.addEventListener("change", update, { signal });
  update();
}

export function setPrecision(value) {
  precision = value;
  sessionStorage.setItem("precision", value);
  refresh();
}

/** Makes a new class known at once, so that the next item need not wait for a status. */
export function addClass(name) {
  if (status.classes.some((known) => known.name === name)) return;
  status.classes.push({ name, labels: 1, predicted: 0, share: null, share_interval: null, precision: null, recall: null });
}
