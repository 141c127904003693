// Finish: the labelled table and the model.

import { address, request } from "./api.js";
import { button, count, el, fill } from "./dom.js";
import { showFailure } from "./notices.js";
import { precisionPanel } from "./precision.js";
import { precision, watch } from "./status.js";

const KEEP_FILE_MS = 60_000;

function fileName(response) {
  const header = response.headers.get("Content-Disposition") ?? "";
  const encoded = header.match(/filename\*=utf-8''([^;]+)/i);
  return encoded ? decodeURIComponent(encoded[1]) : (header.match(/filename="([^"]+)"/)?.[1] ?? "");
}

/** A button that fetches the file: a link could show neither the wait for a refit nor an error. */
function downloadButton(text, key, path) {
  const node = button(text, key, download, "primary");
  async function download() {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    node.firstChild.textContent = "Preparing…";
    try {
      const response = await request(path());
      const href = URL.createObjectURL(await response.blob());
      el("a", { href, download: fileName(response) }).click();
      setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
      showFailure("");
    } catch (error) {
      showFailure(`Not downloaded: ${error.message}`);
    }
    node.ariaBusy = null;
    node.firstChild.textContent = text;
  }
  return node;
}

export function open(root, signal) {
  const table = downloadButton("Download the table", "1", () => "download/table");
  const sure = downloadButton("Download at this precision", "2", () => address("download/table", { precision }));
  const model = downloadButton("Download the model", "3", () => "download/model");
  const summary = el("p.note");
  const describe = ({ n_labelled, output, has_model }) =>
    fill(
      summary,
      `${count(n_labelled, "label")} so far. Yours are saved in ${output}, and the same command goes on from there.`,
      !has_model && " There is no model yet: it needs labels of two classes.",
    );
  watch((status) => [status.n_labelled, status.has_model], describe, signal);
  fill(
    root,
    el("div.lead", el("h1", "Take your labels"), summary),
    el("div.card", el("h2", "The labelled table"), el("p", "A CSV of all rows, which says for each whether a person or the model labelled it."), table),
    el("div.card", el("h2", "Only the sure labels"), el("p", "The same table, with the model’s label only where it reaches this precision."), precisionPanel(signal), sure),
    el("div.card", el("h2", "The model"), el("p", "For tomorrow’s rows:"), el("code", "suffuse predict MODEL DATA"), model),
  );
  return { 1: () => table.click(), 2: () => sure.click(), 3: () => model.click() };
}
