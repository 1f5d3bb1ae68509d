// Choosing a smaller vocabulary, and storing it.
import { useAction, useAnswer } from "../core/answer.js";
import { number } from "../core/format.js";
import { html, useState } from "../core/html.js";
import { derive, mayWrite } from "../core/models.js";
import { Field, Input } from "../widgets/controls.js";
import { Card } from "../widgets/layout.js";
import { Failure, Loaded } from "../widgets/status.js";
import { Curve } from "./charts.js";

/** Where the slider stops: at the ends, at powers of two, and at numbers with two leading digits such as 32,000. */
function roundSizes(low, high) {
  const sizes = [low, high];
  for (let power = 1; power < high; power *= 2) sizes.push(power);
  for (let size = 100; size < high; size += 10 ** (String(size).length - 2)) sizes.push(size);
  return [...new Set(sizes)].filter((size) => size >= low).sort((a, b) => a - b);
}

/** The curve's point at any size within it. */
function pointAt(points, size) {
  const at = points.findIndex((point) => point.vocab_size >= size);
  if (points[at]?.vocab_size === size) return points[at];
  if (at < 1) return null;
  const [before, after] = points.slice(at - 1);
  const share = Math.log(size / before.vocab_size) / Math.log(after.vocab_size / before.vocab_size);
  const value = before.bytes_per_token + share * (after.bytes_per_token - before.bytes_per_token);
  return { vocab_size: size, bytes_per_token: value, isEstimate: true };
}

function Reading({ points, size, setSize }) {
  const stops = roundSizes(points[0].vocab_size, points.at(-1).vocab_size);
  const point = pointAt(points, size);
  const position = stops.findLastIndex((stop, at) => stop <= size || at === 0);
  return html`
    <${Curve} points=${points} chosen=${point} />
    <${Input} type="range" max=${stops.length - 1} aria-label="Size on the chart" aria-valuetext=${size}
      value=${position} set=${(at) => setSize(stops[at])} />
    <output class="small">
      ${point && html`<b>${number(size)}</b> tokens give ${point.isEstimate && "about "}<b>${point.bytes_per_token.toFixed(2)}</b> bytes per token on the corpus.`}
    </output>`;
}

function Chooser({ record, points, caller, isOwner }) {
  const [typed, setTyped] = useState(record.vocab_size);
  const action = useAction();
  const size = Number(typed);
  // Under its own name, the smaller model would become the newest version for everyone who uses this one.
  const name = `${isOwner ? record.team : caller.team}/${record.name}-${size}`;
  const isSmaller = size > 0 && size < record.vocab_size;
  const store = () => mayWrite(caller) && derive(record, "shrink", { vocab_size: size, name });
  const hasCurve = points.length > 1;
  if (!hasCurve && !mayWrite(caller)) return null;
  return html`
    <${Card} title=${hasCurve ? "Bytes per token by vocabulary size" : "A smaller vocabulary"}>
      ${hasCurve && html`<${Reading} points=${points} size=${size} setSize=${setTyped} />`}
      <form class="row bottom" onSubmit=${action.doing(store)}>
        <${Field} label="Vocabulary size" type="number" required min=${points[0]?.vocab_size ?? 1} max=${record.vocab_size}
          value=${typed} set=${setTyped} />
        ${mayWrite(caller) && html`<button disabled=${!isSmaller}>${isSmaller ? `Store as ${name}` : "Store this size"}</button>`}
      </form>
      <${Failure} of=${action} />
    <//>`;
}

export function Size(model) {
  const { record } = model;
  const answer = useAnswer(record.merge_count > 0 && { path: `models/${record.model_id}/curve` });
  return html`<${Loaded} answer=${answer}>${({ points }) => html`<${Chooser} points=${points} ...${model} />`}<//>`;
}
