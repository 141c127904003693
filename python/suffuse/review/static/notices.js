// What was saved, what failed, and whether the server is there.

import { fill } from "./dom.js";

const LOST =
  "The server cannot be reached. Every label shown as saved is on disk. " +
  "If the command has ended, run it again and open the address that it prints.";

function say(id, text) {
  const node = document.getElementById(id);
  if (node.textContent !== text) node.textContent = text;
}

export const showLost = (lost) => say("lost", lost ? LOST : "");
export const showFailure = (text) => say("failure", text);
export const showDone = (...content) => fill(document.getElementById("done"), ...content);
