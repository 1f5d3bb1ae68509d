// How values read on the page.

export const number = (value) => value.toLocaleString("en-US");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.floor(100 * share)}%`;

export const date = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const sum = (items, amountOf) => items.reduce((total, item) => total + amountOf(item), 0);

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** The end of an address. Options that are `undefined` are left out. */
export function queryOf(options = {}) {
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value !== undefined));
  return query.size ? `?${query}`.replaceAll("%2F", "/").replaceAll("%40", "@") : "";
}

const MARKS = { "\n": "↵", "\t": "⇥", " ": "␣" };
// What has no ink, what would reorder the text around it, and the marks themselves, so that each means one thing.
const UNSEEN = /[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}↵⇥␣]/gu;

function escaped(character) {
  const hex = character.codePointAt(0).toString(16);
  return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`;
}

/** A token on its own, with a mark for each character that could not be seen. */
export const spelled = (text) => text.replace(UNSEEN, (found) => MARKS[found] ?? escaped(found));

/** A token in running text, where spaces and line ends show by their place. */
export const flowing = (text) => spelled(text).replaceAll("␣", " ").replaceAll("↵", "↵\n");

/** The text that `spelled` shows in this way. */
export function unspelled(shown) {
  const characterOf = (mark) => Object.keys(MARKS).find((character) => MARKS[character] === mark);
  return shown.replace(/[↵⇥␣]|\\u([\da-f]{4})|\\u\{([\da-f]{5})\}/g, (found, short, long) => {
    const character = characterOf(found) ?? String.fromCodePoint(Number.parseInt(short ?? long, 16));
    return spelled(character) === found ? character : found;
  });
}
