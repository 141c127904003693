// Loads a view's content. Only the latest request is drawn, and a failed one can be tried again.

import { button, empty, fill } from "./dom.js";

export function loader(node, signal) {
  let latest = 0;
  /** `load.pending` says that what is on the page is about to be replaced. */
  return async function load(fetchReply, draw) {
    const turn = ++latest;
    const isCurrent = () => turn === latest && !signal.aborted;
    load.pending = true;
    try {
      const reply = await fetchReply();
      if (isCurrent()) draw(reply);
    } catch (error) {
      if (!isCurrent()) return;
      const retry = button("Try again", null, () => load(fetchReply, draw), "primary");
      fill(node, empty("This could not be loaded", error.message, retry));
    }
    if (isCurrent()) load.pending = false;
  };
}
