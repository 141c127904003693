// The frame: the views, the keys and the counts at the top.
//
// A view is `open(root, signal, start)`. It draws into `root`, stops when `signal` aborts, and
// returns its keys as `{key: handler}`. `start` is what another view has handed to it, if anything.

import * as bulk from "./bulk.js";
import { showLastStep, undo } from "./changes.js";
import * as classes from "./classes.js";
import { el, fill, kbd, number } from "./dom.js";
import * as find from "./find.js";
import * as finish from "./finish.js";
import * as fix from "./fix.js";
import * as label from "./label.js";
import { takeStart } from "./navigation.js";
import { showFailure } from "./notices.js";
import * as search from "./search.js";
import * as see from "./see.js";
import { poll, status, watch } from "./status.js";
import * as topics from "./topics.js";
import * as votes from "./votes.js";

const VIEWS = [
  { name: "topics", title: "Topics", key: "t", open: topics.open },
  { name: "label", title: "Label", key: "l", open: label.open },
  { name: "bulk", title: "Bulk", key: "b", open: bulk.open },
  { name: "search", title: "Search", key: "e", open: search.open },
  { name: "find", title: "Find", key: "r", open: find.open },
  { name: "votes", title: "Votes", key: "v", open: votes.open },
  { name: "classes", title: "Classes", key: "c", open: classes.open },
  { name: "fix", title: "Fix", key: "f", open: fix.open },
  { name: "see", title: "See", key: "s", open: see.open },
  { name: "finish", title: "Finish", key: "d", open: finish.open },
];
// A letter that is no shortcut shows that a word is being typed, and no key of it may act.
const TYPING_MS = 1000;
const main = document.querySelector("main");
let leaving = new AbortController();
let keys = {};
let typedAt = -Infinity;

function firstView() {
  if (status.has_votes && !status.n_labelled) return "votes";
  return status.classes.length ? "label" : "topics";
}

function route() {
  const views = VIEWS.filter(({ name }) => name !== "votes" || status.has_votes);
  if (!views.some(({ name }) => location.hash === `#${name}`)) history.replaceState(null, "", `#${firstView()}`);
  const current = views.find(({ name }) => location.hash === `#${name}`);
  const tab = (view) =>
    el("a", { href: `#${view.name}`, "aria-current": view === current && "page" }, view.title, kbd(view.key.toUpperCase()));
  fill(document.querySelector("nav"), views.map(tab));
  document.querySelector("dialog")?.close();
  leaving.abort();
  leaving = new AbortController();
  const root = el(`section.${current.name}`, { "aria-label": current.title });
  fill(main, root).focus({ preventScroll: true });
  main.scrollTo(0, 0);
  keys = {
    ...Object.fromEntries(views.map(({ name, key }) => [key, () => (location.hash = name)])),
    ...current.open(root, leaving.signal, takeStart()),
  };
}

function onKey(event) {
  const { target } = event;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // A held Enter would click a focused button over and over.
  if (event.repeat && key === "Enter") event.preventDefault();
  if (event.defaultPrevented || event.altKey || target.closest("dialog")) return;
  const command = event.ctrlKey || event.metaKey;
  if (target.matches("[role=combobox], [type=search]") && (target.value || !command)) return;
  if (target.matches("select") && !command) return;
  if (key === "Enter" && target.matches("a, button")) return;
  // On a French keyboard the number keys give digits only with Shift.
  const handler = command ? key === "z" && !event.shiftKey && undo : (keys[key] ?? keys[event.code.match(/^Digit(\d)/)?.[1]]);
  const isTyping = event.timeStamp - typedAt < TYPING_MS;
  if (!command && /^\p{L}$/u.test(key) && (isTyping || !handler)) typedAt = event.timeStamp;
  if (!handler) return;
  event.preventDefault();
  if (isTyping && !command && key !== "/") return;
  if (!event.repeat || key.startsWith("Arrow")) handler(event);
}

function drawCounts({ n_labelled, n_rows, source, target, output, fitting }) {
  document.title = `${source} – Suffuse`;
  fill(
    document.getElementById("progress"),
    fitting && el("span.fitting", "Learning"),
    el("span", el("strong", number(n_labelled)), ` of ${number(n_rows)} labelled`),
  );
  fill(document.getElementById("source"), `${source} · ${target} → ${output}`);
}

function start() {
  addEventListener("hashchange", route);
  addEventListener("keydown", onKey);
  showLastStep("");
  route();
}

watch((status) => [status.n_labelled, status.fitting], drawCounts);
watch((status) => status.error, ({ error }) => showFailure(error ? `Your labels are saved, but learning from them failed: ${error}` : ""));
// The views need a first status, and this part of it never changes.
watch(() => true, start);
poll();
