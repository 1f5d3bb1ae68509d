// Coloured tokens with their ids. Pointing at one lights up the other.
import { h } from "./dom.js";
import { number, visible } from "./format.js";

// More elements than this would make typing lag.
const MAX_SHOWN = 5000;

/** Tokens that share a character are drawn as one, since half a character cannot be. */
function groups(text, { ids, tokens, offsets }) {
  const found = [];
  ids.slice(0, MAX_SHOWN).forEach((id, at) => {
    const [start, end] = offsets[at];
    const last = found.at(-1);
    if (last && start < last.end) {
      Object.assign(last, { end, text: text.slice(last.start, end) }).ids.push(id);
    } else {
      found.push({ start, end, text: tokens[at], ids: [id] });
    }
  });
  return found;
}

export function tokenView(text, answer) {
  const [chips, ids] = [[], []];
  for (const group of groups(text, answer)) {
    const label = group.ids.join(" ");
    const lines = group.text.split("\n").map(visible).join("↵\n");
    const pair = [
      h("span.token", { title: label, "data-parts": group.ids.length > 1 && group.ids.length }, lines),
      h("span", label),
    ];
    for (const node of pair) {
      node.onpointerenter = node.onpointerleave = (event) => {
        for (const each of pair) each.classList.toggle("lit", event.type === "pointerenter");
      };
    }
    chips.push(pair[0]);
    ids.push(pair[1], " ");
  }
  return [
    h("div.tokens", { role: "group", "aria-label": "Tokens" }, chips),
    h("div.ids", { role: "group", "aria-label": "Ids" }, ids),
    chips.some((chip) => chip.dataset.parts) &&
      h("p.muted.small", "A raised number counts tokens that share a character."),
    answer.count > MAX_SHOWN && h("p.muted.small", `The first ${number(MAX_SHOWN)} tokens are shown.`),
  ];
}
