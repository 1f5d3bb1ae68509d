// Stores the next version with another length, roles or chat template.
import { go, modelLink } from "../core/address.js";
import { useAction } from "../core/answer.js";
import { call } from "../core/api.js";
import { html, useRef, useState } from "../core/html.js";
import { nameOf, ROLES } from "../core/models.js";
import { confirmed } from "../widgets/confirm.js";
import { Field, Input, submitting, TextArea } from "../widgets/controls.js";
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

export function Amend({ record, isOwner }) {
  const [edits, setEdits] = useState({});
  const action = useAction();
  const form = useRef();
  if (!isOwner) return null;
  const bound = (name, stored) => ({
    value: edits[name] ?? stored ?? "",
    set: (value) => setEdits({ ...edits, [name]: value }),
  });

  async function store() {
    const name = nameOf(record.model_id);
    const consequence = `It becomes the newest version, which whoever names only ${name} gets from then on.`;
    if (!(await confirmed(`Store a new version of ${name}?`, consequence, "Store it"))) return;
    const body = { ...amendment(edits), description: record.description };
    const stored = await call({ path: `models/${record.model_id}/amend`, body });
    if (form.current?.isConnected) go(modelLink(stored.model_id));
  }

  const role = (name) =>
    html`<${Field} label="${name.toUpperCase()} token"><${Input} ...${bound(name, record.roles[name])} /><//>`;
  const hasOneTemplate = typeof (record.chat_template ?? "") === "string";
  const template = html`<${TextArea} class="mono" rows="5" ...${bound("chat_template", record.chat_template)} />`;
  return html`
    <details class="card">
      <summary>Change the length, roles or chat template</summary>
      <form ref=${form} class="stack" onSubmit=${submitting(() => action.run(store))}>
        <div class="columns">
          <${Field} label="Length"><${Input} type="number" min="1" ...${bound("max_length", record.max_length)} /><//>
          ${ROLES.map(role)}
        </div>
        ${hasOneTemplate && html`<${Field} label="Template, in Jinja">${template}<//>`}
        <${Failure} of=${action} />
        <div><button disabled=${!Object.keys(edits).length}>Store as a new version</button></div>
      </form>
    </details>`;
}
