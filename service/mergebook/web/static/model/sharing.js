// Which other teams may use a model.
import { change, useAction } from "../core/answer.js";
import { call } from "../core/api.js";
import { html, useState } from "../core/html.js";
import { agreement } from "../widgets/confirm.js";
import { Field } from "../widgets/controls.js";
import { Card, Table } from "../widgets/layout.js";
import { Failure } from "../widgets/status.js";

const EVERY_TEAM = "*";

const labelOf = (team) => (team === EVERY_TEAM ? "every team" : team);

export function Sharing({ name, record, family, isOwner }) {
  const [typed, setTyped] = useState("");
  const action = useAction();
  const { teams } = family.sharing;

  /** Edits the list as it is now, since the page may have been open while someone else changed it. */
  async function edit(edited) {
    const { sharing } = await call({ path: `models/${name}` });
    await change({ path: `models/${name}/sharing`, method: "PUT", body: { teams: edited(sharing.teams) } });
  }

  async function share(team) {
    const consequence =
      "They can read, use and download all its versions. A vocabulary can hold strings from its corpus.";
    await agreement(`Share ${name} with ${labelOf(team)}?`, consequence, "Share");
    await edit((now) => [...now, team]);
    setTyped("");
  }

  async function withdraw(team) {
    const consequence = `Their requests for ${name} will fail, unless it is shared with them in another way.`;
    await agreement(`Stop sharing with ${labelOf(team)}?`, consequence, "Stop sharing");
    await edit((now) => now.filter((each) => each !== team));
  }

  const remover = (team) =>
    html`<button aria-label="Stop sharing with ${labelOf(team)}" onClick=${action.doing(() => withdraw(team))}>Stop sharing</button>`;
  const columns = [
    ["Shared with", labelOf],
    ["", (team) => isOwner && remover(team), "number"],
  ];
  const form = html`
    <form class="row bottom" onSubmit=${action.doing(() => share(typed.trim()))}>
      <${Field} label="Team" required value=${typed} set=${setTyped} />
      <button>Share</button>
      ${!teams.includes(EVERY_TEAM) && html`<button type="button" onClick=${action.doing(() => share(EVERY_TEAM))}>Share with all</button>`}
    </form>`;
  return html`
    <${Card} title="Sharing">
      <${Table} columns=${columns} rows=${teams} keyOf=${String} empty="Only the team ${record.team} can use it." />
      ${isOwner && form}
      <${Failure} of=${action} />
    <//>`;
}
