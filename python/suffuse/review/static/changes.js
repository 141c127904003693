// Every change to the labels, and this tab's way back. Nothing counts as done before the reply.
//
// The event "outdated" tells a view that an undo or another tab has changed what it shows.

import { post } from "./api.js";
import { button, count, el } from "./dom.js";
import { showDone, showFailure } from "./notices.js";
import { addClass, refresh } from "./status.js";

const KEY = `undo ${location.pathname}`;
const DEPTH = 200;
const CONFLICT = 409;
const steps = JSON.parse(sessionStorage.getItem(KEY) ?? "[]");
let saving = false;

const nameOf = (items) => (items.length === 1 ? items[0].name : count(items.length, "item"));

export function showLastStep(text) {
  sessionStorage.setItem(KEY, JSON.stringify(steps.slice(-DEPTH)));
  showDone(el("span", text), steps.length > 0 && button("Undo", "Ctrl Z", undo, "quiet"));
}

/** Runs one change at a time. Gives its result, or null if it was not made. */
async function attempt(failure, change) {
  if (saving) return null;
  saving = true;
  try {
    const result = await change();
    showFailure("");
    refresh();
    return result;
  } catch (error) {
    showFailure(`${failure}: ${error.message}`);
    if (error.status === CONFLICT) document.dispatchEvent(new Event("outdated"));
    return null;
  } finally {
    saving = false;
  }
}

function record(step, text) {
  steps.push(step);
  showLastStep(text);
  return step;
}

export const label = (items, name, via, more) =>
  attempt("Not saved", async () => {
    const rows = items.map((item) => item.row);
    const reply = await post("label", { rows, label: name, via, ...more });
    addClass(reply.label);
    const what = `${nameOf(items)} as “${reply.label}”`;
    return record({ ...reply, what }, `Saved ${what}`);
  });

export const unlabel = (item) =>
  attempt("Not removed", async () => {
    const { action } = await post("unlabel", { rows: [item.row] });
    return record({ action, what: `removing the label of ${item.name}` }, `Removed the label of ${item.name}`);
  });

export const skip = (item) =>
  attempt("Not skipped", async () => {
    const { action } = await post("skip", { row: item.row });
    return record({ action, what: `skipping ${item.name}` }, `Skipped ${item.name}`);
  });

/** Any other change. `verbs` are such as ["Renamed", "renaming"], and `object(reply)` follows them. */
export const make = (path, body, [done, doing], object) =>
  attempt("Not changed", async () => {
    const reply = await post(path, body);
    await refresh();
    return record({ ...reply, what: `${doing} ${object(reply)}` }, `${done} ${object(reply)}`);
  });

export const undo = () =>
  attempt("Not undone", async () => {
    const step = steps.at(-1);
    if (!step) return showLastStep("Nothing to undo");
    try {
      await post("undo", { action: step.action });
    } catch (error) {
      // A step that the server refuses for good must not block the ones before it.
      if (error.status < 500) {
        steps.pop();
        showLastStep("");
      }
      throw error;
    }
    steps.pop();
    showLastStep(`Undid ${step.what}`);
    document.dispatchEvent(new Event("outdated"));
  });
