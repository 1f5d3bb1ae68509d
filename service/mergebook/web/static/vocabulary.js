// A model's tokens and merges, searchable.
import { get } from "./api.js";
import { h, show } from "./dom.js";
import { number, visible } from "./format.js";
import { pager } from "./pager.js";
import { switcher, table } from "./widgets.js";

const PAGE = 12;

const piece = (token) => h("span.piece", visible(token).replaceAll(" ", "␣"));

function tokenList(modelId) {
  const hex = (base64) => [...atob(base64)].map((byte) => byte.charCodeAt(0).toString(16).padStart(2, "0")).join(" ");
  return pager("Search tokens by text or id", PAGE, async (query, signal) => {
    const { tokens, total } = await get(`models/${modelId}/tokens`, query, signal);
    const rows = tokens.map(({ id, token, bytes, special }) => [
      id,
      [piece(token), special && [" ", h("span.badge", "special")]],
      h("code.muted", hex(bytes)),
    ]);
    return { total, content: table(["Id", "Token", "Bytes"], rows) };
  });
}

function mergeList(modelId) {
  return pager("Search merges by text or id", PAGE, async (query, signal) => {
    const { merges, total } = await get(`models/${modelId}/merges`, { ...query, tokens: true }, signal);
    const rows = merges.map((merge) => [
      merge.id,
      [piece(merge.left_token), " + ", piece(merge.right_token)],
      merge.count ? number(merge.count) : "–",
    ]);
    return { total, content: table(["Id", "Merge", "Count in the corpus"], rows, [2]) };
  });
}

export function vocabulary(modelId) {
  const body = h("div");
  const lists = { Merges: mergeList, Tokens: tokenList };
  const choice = switcher(Object.keys(lists), (name) => show(body, lists[name](modelId)));
  return h("section.card.stack", h("div.row.spread", h("h2", "Vocabulary"), choice), body);
}
