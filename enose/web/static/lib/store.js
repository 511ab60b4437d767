// What the server last said, kept fresh by polling. The server holds all state, so every tab shows the same.

import { Refusal, get } from "./api.js";
import { route } from "./route.js";

const POLL_MS = 400;
const MESSAGE_MS = 5000;
const POLL_TIMEOUT_MS = 8000;

export const store = {
  /** The answer of state.json, and of api/folder. */
  state: null,
  folder: null,
  /** The chosen nose's recent readings. A row of null is a break. */
  trace: { id: "", count: 0, times: [], rows: [] },
  /** Why the last poll failed. */
  failure: null,
  /** What the server said of the last change, for a few seconds. */
  message: null,
  onChange: () => {},
};

export const redraw = () => store.onChange();

let messageTimer;

export function announce(message) {
  store.message = message;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (store.message = null), MESSAGE_MS);
}

let latest = Promise.resolve();

/** Fetch the state. Calls run one after another, since each asks for the points that follow the last one's. */
export const refresh = () => (latest = latest.then(fetchState));

async function fetchState() {
  try {
    const { id, count } = store.trace;
    const state = await get("state.json", { nose: route().nose ?? "", trace: id, after: count }, POLL_TIMEOUT_MS);
    if (state.studio && state.studio.revision !== store.folder?.revision) store.folder = await get("api/folder");
    extendTrace(state.trace);
    Object.assign(store, { state, failure: null });
  } catch (error) {
    store.failure = { message: error.message, locked: error instanceof Refusal && error.field === "key" };
  }
  redraw();
}

function extendTrace({ id, count, kept, times, rows }) {
  const old = id === store.trace.id ? store.trace : { times: [], rows: [] };
  const joined = (before, added) => [...before, ...added].slice(-kept);
  store.trace = { id, count, scrolls: count > kept, times: joined(old.times, times), rows: joined(old.rows, rows) };
}

/** A hidden tab asks for nothing, so that it costs a gateway nothing. */
export async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS);
}
