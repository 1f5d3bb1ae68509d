// How values read on the page.

export const number = (value) => value.toLocaleString("en-US");

export const date = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Control characters, and marks that would reorder the text around them, become visible. */
export function visible(text) {
  const symbols = { "\n": "↵", "\t": "⇥" };
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (found) => symbols[found] ?? escape(found));
}

export const nameOf = (modelId) => modelId.split("@")[0];

export const modelPage = (modelId) => `#/models/${modelId}`;
