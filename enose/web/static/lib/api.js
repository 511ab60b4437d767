// Requests to enose, with the secret key of the link that the command printed.

const TIMEOUT_MS = 30_000;

/** A refusal. `field` names the input at fault, if one is. */
export class Refusal extends Error {
  constructor(message, field) {
    super(message);
    this.field = field;
  }
}

/** Move the key from the address bar, where others may see it, to the browser's storage for this server. */
export function takeKey() {
  if (!location.hash.startsWith("#key=")) return;
  localStorage.setItem("key", location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname);
}

const key = () => localStorage.getItem("key") ?? "";

async function request(path, options = {}, timeoutMs = TIMEOUT_MS) {
  const headers = { "X-Enose-Key": encodeURIComponent(key()), "Content-Type": "application/json" };
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(timeoutMs) }).catch(() => {
    throw new Error("enose does not answer. Check that its command is still running.");
  });
  const body = await response.json().catch(() => ({ error: `enose refused this: ${response.statusText}.` }));
  if (!response.ok) throw new Refusal(body.error, body.field);
  return body;
}

export const get = (path, query = {}, timeoutMs) => request(`${path}?${new URLSearchParams(query)}`, {}, timeoutMs);
export const post = (path, body = {}) => request(`api/${path}`, { method: "POST", body: JSON.stringify(body) });

/** The address of one of the folder's results. A link can carry no header, so it carries the key itself. */
export const fileLink = (name) => `files/${name}?${new URLSearchParams({ key: key() })}`;
