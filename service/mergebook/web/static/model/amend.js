// Stores the next version with another length, roles or chat template.
import { useAction } from "../core/answer.js";
import { html, useState } from "../core/html.js";
import { derive, ROLES } from "../core/models.js";
import { agreement } from "../widgets/confirm.js";
import { Field } from "../widgets/controls.js";
import { Failure } from "../widgets/status.js";

/** Only what was edited is sent, so that an assumed role does not become a stated one. */
function amendment({ max_length: length, chat_template: template, ...roles }) {
  const stated = Object.entries(roles).map(([role, text]) => [role, text || null]);
  return {
    roles: Object.fromEntries(stated),
    max_length: length === undefined ? undefined : Number(length) || null,
    chat_template: template === undefined ? undefined : template || null,
  };
}

export function Amend({ name, record, isOwner }) {
  const [edits, setEdits] = useState({});
  const action = useAction();
  if (!isOwner) return null;
  const field = (key, label, stored, attributes) => html`
    <${Field} label=${label} ...${attributes} value=${edits[key] ?? stored ?? ""} set=${(value) => setEdits({ ...edits, [key]: value })} />`;

  async function store() {
    const consequence = `It becomes the newest version, which whoever names only ${name} gets from then on.`;
    await agreement(`Store a new version of ${name}?`, consequence, "Store it");
    await derive(record, "amend", { ...amendment(edits), description: record.description });
  }

  const hasOneTemplate = typeof (record.chat_template ?? "") === "string";
  return html`
    <details class="card">
      <summary>Change the length, roles or chat template</summary>
      <form class="stack" onSubmit=${action.doing(store)}>
        <div class="columns">
          ${field("max_length", "Length", record.max_length, { type: "number", min: 1 })}
          ${ROLES.map((role) => field(role, `${role.toUpperCase()} token`, record.roles[role]))}
        </div>
        ${hasOneTemplate && field("chat_template", "Template, in Jinja", record.chat_template, { class: "mono", rows: 5 })}
        <${Failure} of=${action} />
        <div><button disabled=${!Object.keys(edits).length}>Store as a new version</button></div>
      </form>
    </details>`;
}
