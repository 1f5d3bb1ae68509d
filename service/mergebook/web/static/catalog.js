// The list of models.
import { modelLink } from "./core/address.js";
import { useAnswer } from "./core/answer.js";
import { date, number } from "./core/format.js";
import { html } from "./core/html.js";
import { mayWrite, nameOf } from "./core/models.js";
import { Welcome } from "./welcome.js";
import { Badges, Table, Title } from "./widgets/layout.js";
import { Paged, SearchBox } from "./widgets/paging.js";

/** A search for one version or alias leads to it. */
function name(record, search = "") {
  const model = nameOf(record.model_id);
  const wanted = search.trim().split("@")[1];
  const isKnown = Object.hasOwn(record.aliases, wanted) || Number(wanted) <= record.version;
  const id = wanted && isKnown ? `${model}@${wanted}` : model;
  return html`<a href=${modelLink(id)}><b>${id}</b></a><p class="description muted small">${record.description}</p>`;
}

function aliases(record) {
  const names = Object.entries(record.aliases).map(([alias, version]) => `${alias} → ${version}`);
  return html`<div class="row"><${Badges} names=${names} /></div>`;
}

export function Catalog({ options, caller }) {
  const any = useAnswer({ path: "models", query: { limit: 1 } });
  if (any.data?.total === 0) return html`<${Welcome} caller=${caller} />`;
  const columns = [
    ["Model", (record) => name(record, options.q)],
    ["Newest", (record) => `@${record.version}`],
    ["Aliases", aliases, "minor"],
    ["Tokens", (record) => number(record.vocab_size), "number"],
    ["Created", (record) => date(record.created_at), "number minor"],
    ["Last used", (record) => (record.last_used_at ? date(record.last_used_at) : "–"), "number minor"],
  ];
  return html`
    <div class="row spread">
      <${Title} text="Models" />
      ${mayWrite(caller) && html`<a class="button primary" href="#/new">New model</a>`}
    </div>
    <section class="card stack">
      <${SearchBox} label="Search by name, id, alias or description" />
      <${Paged} path="models" query=${{ q: options.q?.trim() }} list="models" limit=${25}>
        ${(models) => html`<${Table} columns=${columns} rows=${models} />`}
      <//>
    </section>`;
}
