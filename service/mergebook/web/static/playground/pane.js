// One of the playground's two sides: a model, and what it makes of the input.
import { modelLink, setOptions } from "../core/address.js";
import { useAnswer } from "../core/answer.js";
import { html } from "../core/html.js";
import { aliasesOf, nameOf } from "../core/models.js";
import { Select } from "../widgets/controls.js";
import { Following, Loaded } from "../widgets/status.js";

export const recordOf = (side) => side.model.data?.record;

/** Asks the side's model, and no other: even the `earlier` answer is that model's. A long text waits for a pause. */
export function useModelAnswer(side, path, body, length) {
  const modelId = recordOf(side)?.model_id;
  const request = modelId && body && { path, body: { ...body, model_id: modelId } };
  const answer = useAnswer(request, { delay: Math.min(20 + length / 400, 300) });
  return answer.earlier?.data.model_id === modelId ? answer : { ...answer, earlier: null };
}

function Versions({ side, pick }) {
  const { record, family } = side.model.data;
  const offered = family.versions.filter((each) => !each.deleted || each === record).reverse();
  const label = ({ version }) => [`@${version}`, ...aliasesOf(family, version)].join(" ");
  const choices = offered.map((each) => [each.model_id, label(each)]);
  return html`
    <${Select} class="version" aria-label="${side.label}'s version" value=${record.model_id} choices=${choices} set=${pick} />
    <a class="small" href=${modelLink(record.model_id)}>Details</a>`;
}

/** `children(data, request)` draws the `answer`, unless there is an `obstacle` to tell of. */
export function Pane({ side, answer, obstacle, children }) {
  const { label, option, models, model, isOptional } = side;
  const name = nameOf(recordOf(side)?.model_id ?? side.id);
  const newest = new Map(models.map((record) => [nameOf(record.model_id), record.model_id]));
  const choices = [...(isOptional ? [["", "None"]] : []), ...new Set([...newest.keys(), name].filter(Boolean))];
  const pick = (id) => setOptions({ [option]: newest.get(id) ?? id });
  const result = () =>
    obstacle ? html`<p class="muted">${obstacle}</p>` : html`<${Following} answer=${answer}>${children}<//>`;
  return html`
    <section class="card stack pane" aria-label=${label}>
      <div class="row">
        <${Select} aria-label=${label} value=${name} choices=${choices} set=${pick} />
        ${model.data && html`<${Versions} side=${side} pick=${pick} />`}
      </div>
      ${!side.id && html`<p class="muted">Choose a second model to compare the two.</p>`}
      <${Loaded} answer=${model}>${result}<//>
    </section>`;
}
