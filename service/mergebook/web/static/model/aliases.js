// A model's aliases, which its team can set, move and remove.
import { change, useAction } from "../core/answer.js";
import { html, useState } from "../core/html.js";
import { agreement } from "../widgets/confirm.js";
import { Field } from "../widgets/controls.js";
import { Card, ModelLink, Table } from "../widgets/layout.js";
import { Failure } from "../widgets/status.js";

const pathOf = (name, alias) => `models/${name}/aliases/${encodeURIComponent(alias)}`;

function AliasForm({ name, record, family, action }) {
  const [typed, setTyped] = useState("");
  const [chosen, setChosen] = useState(record.version);
  const live = family.versions.flatMap((each) => (each.deleted ? [] : each.version)).reverse();
  if (!live.length) return null;
  const version = live.includes(chosen) ? chosen : live[0];
  const alias = typed.trim();
  const current = Object.hasOwn(family.aliases, alias) ? family.aliases[alias] : 0;

  async function point() {
    const consequence = `Whoever uses ${name}@${alias} gets @${version} in place of @${current} from the next request on.`;
    if (current && current !== version) await agreement(`Move ${alias} to @${version}?`, consequence, "Move");
    // With `expect`, a move that someone else made meanwhile is not overwritten unseen.
    await change({ path: pathOf(name, alias), method: "PUT", body: { version, expect: current } });
    setTyped("");
  }

  return html`
    <form class="row bottom" onSubmit=${action.doing(point)}>
      <${Field} label="Alias" required list="aliases" placeholder="prod" value=${typed} set=${setTyped} />
      <datalist id="aliases">${Object.keys(family.aliases).map((each) => html`<option value=${each} />`)}</datalist>
      <${Field} label="Points at" choices=${live.map((each) => [each, `@${each}`])}
        value=${version} set=${(value) => setChosen(Number(value))} />
      <button>${current ? "Move alias" : "Set alias"}</button>
    </form>`;
}

export function Aliases({ name, record, family, isOwner }) {
  const action = useAction();

  async function remove(alias) {
    await agreement(`Remove ${alias}?`, `Every request that names ${name}@${alias} will fail.`, "Remove");
    await change({ path: pathOf(name, alias), method: "DELETE" });
  }

  const remover = (alias) =>
    html`<button aria-label="Remove ${alias}" onClick=${action.doing(() => remove(alias))}>Remove</button>`;
  const columns = [
    ["Alias", (alias) => html`<span class="badge">${alias}</span>`],
    ["Version", (alias) => html`<${ModelLink} id="${name}@${family.aliases[alias]}" />`],
    ["", (alias) => isOwner && remover(alias), "number"],
  ];
  return html`
    <${Card} title="Aliases">
      <${Table} columns=${columns} rows=${Object.keys(family.aliases)} keyOf=${String} empty="None yet." />
      ${isOwner && html`<${AliasForm} ...${{ name, record, family, action }} />`}
      <${Failure} of=${action} />
    <//>`;
}
