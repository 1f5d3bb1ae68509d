// The list of models, or the first steps if there are none.
import { modelLink } from "./core/address.js";
import { useAnswer } from "./core/answer.js";
import { html } from "./core/html.js";
import { mayWrite, nameOf, RECORD_COLUMNS } from "./core/models.js";
import { Badges, Title } from "./widgets/layout.js";
import { Paged, SearchBox } from "./widgets/paging.js";

const COMMANDS = "mergebook train docs corpus/ --vocab-size 32768\nmergebook import gpt2 tokenizer.json";

const FirstSteps = () => html`
  <p class="muted">Train a vocabulary on your own text, or import one that you already use. Imports keep every id.</p>
  <div class="row">
    <a class="button primary" href="#/new">Train a model</a>
    <a class="button" href="#/new/import">Import a tokenizer</a>
  </div>
  <p class="muted small">Or from a terminal:</p>
  <pre>${COMMANDS}</pre>`;

export const Welcome = ({ caller }) => html`
  <section class="card stack narrow welcome">
    <${Title} text="No models yet" />
    ${mayWrite(caller) ? html`<${FirstSteps} />` : html`<p class="muted">Your team has none, and none is shared with it.</p>`}
  </section>`;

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
    ...RECORD_COLUMNS,
  ];
  return html`
    <${Title} text="Models">${mayWrite(caller) && html`<a class="button primary" href="#/new">New model</a>`}<//>
    <section class="card stack">
      <${SearchBox} label="Search by name, id, alias or description" />
      <${Paged} path="models" query=${{ q: options.q?.trim() }} list="models" limit=${25} columns=${columns} />
    </section>`;
}
