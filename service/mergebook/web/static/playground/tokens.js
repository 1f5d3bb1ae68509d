// Coloured tokens with their ids. Pointing at one lights up the other.
import { flowing, number } from "../core/format.js";
import { html, memo } from "../core/html.js";

// More elements than this would make typing lag.
const MAX_SHOWN = 2000;

export const DESCRIBED = { tokens: true, offsets: "utf16" };

// How the server spells a byte that is not a whole character.
const BYTE = /\\x[89a-f][\da-f]/;

/** The white space that a model dropped before a token. Some only leave a token's own space out of its span. */
function gapBefore(token, skipped) {
  const space = skipped.replace(/\S/g, "");
  return token.startsWith(space) ? "" : space.slice(0, token.startsWith(" ") && space.endsWith(" ") ? -1 : undefined);
}

/** Tokens that each hold a part of one character are drawn as one, since half a character cannot be. */
function groupsOf(text, { ids, tokens, offsets }) {
  const groups = [];
  let reached = 0;
  for (const [at, id] of ids.slice(0, MAX_SHOWN).entries()) {
    const [token, [start, end], last] = [tokens[at], offsets[at], groups.at(-1)];
    // In SentencePiece, only the last byte of a character spans it.
    const isInCharacter = last && (start < last.end || last.start === last.end);
    if (isInCharacter && BYTE.test(token) && BYTE.test(tokens[at - 1])) {
      const whole = text.slice(last.start, end);
      const lead = last.text.startsWith(" ") && !whole.startsWith(" ") ? " " : "";
      Object.assign(last, { end, text: lead + whole }).ids.push(id);
    } else {
      groups.push({ start, end, text: token, ids: [id], gap: gapBefore(token, text.slice(reached, start)) });
    }
    reached = Math.max(reached, end);
  }
  return groups;
}

function light(event) {
  const { at } = event.target.dataset;
  for (const node of at ? event.currentTarget.querySelectorAll(`[data-at="${at}"]`) : []) {
    node.classList.toggle("lit", event.type === "pointerover");
  }
}

function Drawing({ text, answer, isFromTemplate }) {
  const groups = groupsOf(text, answer);
  const chip = (group, at) => {
    const kind = isFromTemplate?.(group) ? "token template" : "token";
    const parts = group.ids.length > 1 ? group.ids.length : null;
    return html`${group.gap || null}<span class=${kind} data-at=${at} data-parts=${parts} title=${group.ids.join(" ")}>${flowing(group.text)}</span>`;
  };
  const ids = (group, at) => html`<span data-at=${at}>${group.ids.join(" ")}</span>${" "}`;
  const notes = [
    groups.some((group) => group.ids.length > 1) && "A raised number counts tokens that share a character.",
    answer.count > MAX_SHOWN && `The first ${number(MAX_SHOWN)} tokens are shown.`,
  ].filter(Boolean);
  return html`
    <div class="stack" onPointerOver=${light} onPointerOut=${light}>
      <div class="tokens" role="group" aria-label="Tokens">${groups.map(chip)}</div>
      <div class="ids" role="group" aria-label="Ids">${groups.map(ids)}</div>
      ${notes.length > 0 && html`<p class="muted small">${notes.join(" ")}</p>`}
    </div>`;
}

/** Drawn once for each answer, not for each keystroke. */
export const Tokens = memo(Drawing);
