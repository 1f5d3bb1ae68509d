// What a version's record says.
import { linkTo } from "../core/address.js";
import { date, number, size } from "../core/format.js";
import { html } from "../core/html.js";
import { Card, Facts, Figure, ModelLink, Piece } from "../widgets/layout.js";

const MAX_SPECIALS_SHOWN = 8;

export function Figures({ record }) {
  const perToken = record.training?.bytes_per_token;
  return html`
    <div class="figures">
      <${Figure} value=${record.kind} label="kind" />
      <${Figure} value=${record.vocab_size} label="tokens" />
      ${record.merge_count > 0 && html`<${Figure} value=${record.merge_count} label="merges" />`}
      ${perToken > 0 && html`<${Figure} value=${perToken.toFixed(2)} label="bytes per token" />`}
    </div>`;
}

export function origin({ source, parent, format }) {
  if (parent) return html`${source === "trained" ? "extended" : source} from <${ModelLink} id=${parent} />`;
  return source === "imported" && format ? `imported from ${format}` : source;
}

function specials(record) {
  const all = Object.entries(record.special_tokens);
  const shown = all.slice(0, MAX_SPECIALS_SHOWN).map(([text, id]) => html`<${Piece} text=${text} id=${id} />${" "}`);
  return all.length ? [shown, all.length > shown.length && `and ${number(all.length - shown.length)} more`] : "none";
}

function roles(record) {
  const role = ([name, text]) => html`
    <p>
      ${name} <${Piece} text=${text} />
      ${record.assumed_roles.includes(name) && html` <span class="muted small">assumed from its spelling</span>`}
    </p>`;
  return Object.keys(record.roles).length ? Object.entries(record.roles).map(role) : "none";
}

export function Details({ record }) {
  const entries = {
    Origin: origin(record),
    Created: `${date(record.created_at)} by ${record.created_by}`,
    Length: record.max_length ? `${number(record.max_length)} tokens` : "not stated",
    Roles: roles(record),
    "Special tokens": specials(record),
    "Round trip": record.lossless ? "decoding gives the text back" : "decoding may change the text",
    "Split by": record.patterns.length > 0 && record.patterns.map((pattern) => html`<p><code>${pattern}</code></p>`),
    Fingerprint: html`<code>${record.fingerprint}</code>`,
  };
  return html`<${Card} title="Details"><${Facts} entries=${entries} /><//>`;
}

export function ChatTemplate({ record: { chat_template: stored, model_id: id } }) {
  if (!stored) return null;
  const named = typeof stored === "string" ? [[null, stored]] : Object.entries(stored);
  const link = html`<a class="small" href=${linkTo("playground", "chat", { a: id })}>Try a chat</a>`;
  return html`
    <${Card} title="Chat template" aside=${link}>
      ${named.map(([name, source]) => html`${name && html`<h3>${name}</h3>`}<pre class="source">${source}</pre>`)}
    <//>`;
}

function shown(name, value) {
  if (typeof value === "number") return name === "bytes" ? size(value) : number(value);
  return typeof value === "object" ? Object.keys(value).length > 0 && JSON.stringify(value) : String(value);
}

export function Training({ record: { training } }) {
  if (!training) return null;
  const { special_tokens: _inDetails, ...options } = training;
  const entries = Object.fromEntries(
    Object.entries(options).map(([name, value]) => [name, value && shown(name, value)]),
  );
  return html`<${Card} title="Corpus and options"><${Facts} entries=${entries} /><//>`;
}
