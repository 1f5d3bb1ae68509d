// State that lives outside any view. A view that calls `use()` is drawn again when it changes.
import { useLayoutEffect, useState } from "./html.js";

export function store(value) {
  const listeners = new Set();

  function set(next) {
    value = next;
    for (const listener of listeners) listener(next);
  }

  /** Gives a function that stops the watching. */
  function watch(listener) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }

  function use() {
    const [, redraw] = useState(value);
    useLayoutEffect(() => {
      redraw(value);
      return watch(redraw);
    }, []);
    return value;
  }

  return { get: () => value, set, watch, use };
}
