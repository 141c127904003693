// Opens a view from another one, which may hand it something to start from.

let handed;

export function go(view, start) {
  handed = start;
  if (location.hash === `#${view}`) dispatchEvent(new Event("hashchange"));
  else location.hash = view;
}

/** What was handed to the view that is being opened. It is given only once. */
export function takeStart() {
  const start = handed;
  handed = undefined;
  return start;
}
