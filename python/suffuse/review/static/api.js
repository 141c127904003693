// Requests to the server. Addresses are relative, since every path lies under the token.

import { showLost } from "./notices.js";

const PATIENCE_MS = 30_000;

export async function request(path, options) {
  let response;
  try {
    response = await fetch(path, { cache: "no-store", ...options });
  } catch {
    showLost(true);
    throw new Error("The server did not answer.");
  }
  showLost(false);
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  const error = new Error(reply.error ?? `The server answered with status ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const get = async (name, query) => (await request(address(`api/${name}`, query))).json();

export async function post(name, body) {
  const response = await request(`api/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  return response.json();
}
