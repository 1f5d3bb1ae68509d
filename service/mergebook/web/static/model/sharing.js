// Which other teams may use a model.
import { change, useAction } from "../core/answer.js";
import { call } from "../core/api.js";
import { html, useState } from "../core/html.js";
import { nameOf } from "../core/models.js";
import { confirmed } from "../widgets/confirm.js";
import { Field, Input, submitting } from "../widgets/controls.js";
import { Card, Table } from "../widgets/layout.js";
import { Failure } from "../widgets/status.js";

const EVERY_TEAM = "*";

const labelOf = (team) => (team === EVERY_TEAM ? "every team" : team);

export function Sharing({ record, family, isOwner }) {
  const [typed, setTyped] = useState("");
  const action = useAction();
  const name = nameOf(record.model_id);
  const { teams } = family.sharing;

  /** Edits the list as it is now, since the page may have been open while someone else changed it. */
  async function edit(edited) {
    const { sharing } = await call({ path: `models/${name}` });
    await change({ path: `models/${name}/sharing`, method: "PUT", body: { teams: edited(sharing.teams) } });
  }

  async function share(team) {
    const consequence =
      "They can read, use and download all its versions. A vocabulary can hold strings from its corpus.";
    if (!(await confirmed(`Share ${name} with ${labelOf(team)}?`, consequence, "Share"))) return;
    await edit((now) => [...now, team]);
    setTyped("");
  }

  async function withdraw(team) {
    const consequence = `Their requests for ${name} will fail, unless it is shared with them in another way.`;
    if (!(await confirmed(`Stop sharing with ${labelOf(team)}?`, consequence, "Stop sharing"))) return;
    await edit((now) => now.filter((each) => each !== team));
  }

  const remover = (team) =>
    html`<button aria-label="Stop sharing with ${labelOf(team)}" onClick=${() => action.run(() => withdraw(team))}>Stop sharing</button>`;
  const columns = [
    ["Shared with", labelOf],
    ["", (team) => isOwner && remover(team), "number"],
  ];
  const form = html`
    <form class="row bottom" onSubmit=${submitting(() => action.run(() => share(typed.trim())))}>
      <${Field} label="Team"><${Input} required value=${typed} set=${setTyped} /><//>
      <button>Share</button>
      ${!teams.includes(EVERY_TEAM) && html`<button type="button" onClick=${() => action.run(() => share(EVERY_TEAM))}>Share with all</button>`}
    </form>`;
  return html`
    <${Card} title="Sharing">
      ${teams.length ? html`<${Table} columns=${columns} rows=${teams} keyOf=${String} />` : html`<p class="muted">Only the team ${record.team} can use it.</p>`}
      ${isOwner && form}
      <${Failure} of=${action} />
    <//>`;
}
