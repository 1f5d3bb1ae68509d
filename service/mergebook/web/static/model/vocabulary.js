// A version's tokens and merges, searchable by what is shown.
import { setOptions } from "../core/address.js";
import { number, unspelled } from "../core/format.js";
import { html } from "../core/html.js";
import { Switch } from "../widgets/controls.js";
import { Card, Piece } from "../widgets/layout.js";
import { Paged, SearchBox } from "../widgets/paging.js";

const hex = (base64) => [...atob(base64)].map((byte) => byte.charCodeAt(0).toString(16).padStart(2, "0")).join(" ");

const SPECIAL = html`<span class="badge">special</span>`;

const COLUMNS = {
  tokens: [
    ["Id", (token) => token.id],
    ["Token", (token) => html`<${Piece} text=${token.token} /> ${token.special && SPECIAL}`],
    ["Bytes", (token) => html`<code class="muted">${hex(token.bytes)}</code>`],
  ],
  merges: [
    ["Id", (merge) => merge.id],
    ["Merge", (merge) => html`<${Piece} text=${merge.left_token} /> + <${Piece} text=${merge.right_token} />`],
    ["Count in the corpus", (merge) => (merge.count ? number(merge.count) : "–"), "number"],
  ],
};

export function Vocabulary({ record, options }) {
  const hasMerges = record.merge_count > 0;
  const list = hasMerges && options.list === "merges" ? "merges" : "tokens";
  const query = { q: unspelled(options.q ?? ""), tokens: list === "merges" || undefined };
  const choose = (chosen) => setOptions({ list: chosen, offset: undefined });
  const choice = html`<${Switch} label="List" choices=${Object.keys(COLUMNS)} value=${list} set=${choose} />`;
  return html`
    <${Card} title="Vocabulary" aside=${hasMerges && choice}>
      <${SearchBox} label="Search by text or id" />
      <${Paged} key=${list} path="models/${record.model_id}/${list}" query=${query} list=${list} limit=${20} columns=${COLUMNS[list]} />
    <//>`;
}
