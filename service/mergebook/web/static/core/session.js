// The key, and all that the page remembers under it. When a session ends, nothing of it is left.
import { store } from "./store.js";

const STORED = "mergebook.session";

// Session storage is the tab's own, and goes when the tab closes.
const stored = () => JSON.parse(sessionStorage.getItem(STORED));

const opened = (identity) => ({ ...identity, kept: new Map(), ending: new AbortController() });

function start(key, refusal) {
  const identity = { id: Math.random().toString(36), key };
  sessionStorage.setItem(STORED, JSON.stringify(identity));
  return opened({ ...identity, refusal });
}

export const session = store(stored() ? opened(stored()) : start(null));

/** `refusal` says why the server turned the last key down. */
export function changeKey(key, refusal) {
  session.get().ending.abort();
  session.set(start(key, refusal));
}

/** A store that outlives its view but not the session. Users' text is kept only here, in memory. */
export function kept(name, initial) {
  const stores = session.get().kept;
  if (!stores.has(name)) stores.set(name, store(initial));
  return stores.get(name);
}

export function useKept(name, initial) {
  const state = kept(name, initial);
  return [state.use(), state.set];
}

// Back can revive a whole page as it was before its key was forgotten.
addEventListener("pageshow", () => {
  if (stored()?.id === session.get().id) return;
  document.body.replaceChildren();
  location.reload();
});
