// A model's tokens and merges, searchable.
import { get, getAll } from "./api.js";
import { h, show } from "./dom.js";
import { number, visible } from "./format.js";
import { pager } from "./pager.js";
import { switcher, table } from "./widgets.js";

const PAGE = 10;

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
  const path = `models/${modelId}/merges`;
  let everyMerge;

  // The server pages merges but does not search them, so the first search fetches them all.
  async function find({ q, offset, limit }, signal) {
    if (!q) return get(path, { offset, limit }, signal);
    everyMerge ??= await getAll(path, "merges", 100_000, signal);
    const found = everyMerge.filter((merge) => (merge.left_token + merge.right_token).includes(q) || `${merge.id}` === q);
    return { total: found.length, merges: found.slice(offset, offset + limit) };
  }

  return pager("Search merges by text or id", PAGE, async (query, signal) => {
    const { merges, total } = await find(query, signal);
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
  const lists = { Tokens: tokenList, Merges: mergeList };
  const choice = switcher(Object.keys(lists), (name) => show(body, lists[name](modelId)));
  return h("section.card.stack", h("div.row.spread", h("h2", "Vocabulary"), choice), body);
}
