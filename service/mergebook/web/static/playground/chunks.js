// The playground's view of where chunks fall.
import { setOptions } from "../core/address.js";
import { counted, flowing, number, sum } from "../core/format.js";
import { html, memo } from "../core/html.js";
import { Field } from "../widgets/controls.js";
import { Figure } from "../widgets/layout.js";
import { SpecialFlag, specialOf, TextInput, useText } from "./input.js";
import { Pane, useModelAnswer } from "./pane.js";

const MAX_SHOWN = 200;
// Small, so that the sample text makes several chunks.
const FIRST_BUDGET = "32";

function chunkBlock({ text, start, end, count }, at, chunks) {
  const characters = [...text];
  const shared = Math.max(0, (chunks[at - 1]?.end ?? 0) - start);
  const repeated = flowing(characters.slice(0, shared).join(""));
  const fresh = flowing(characters.slice(shared).join(""));
  return html`
    <li class="chunk">
      <p class="muted small"><b>${at + 1}</b> · ${counted(count, "token")} · characters ${number(start)}–${number(end)}</p>
      <div>${repeated && html`<mark title="Also in the chunk before">${repeated}</mark>`}${fresh}</div>
    </li>`;
}

function Drawing({ chunks }) {
  const longest = chunks.reduce((most, chunk) => Math.max(most, chunk.count), 0);
  return html`
    <div class="figures">
      <${Figure} value=${chunks.length} label=${chunks.length === 1 ? "chunk" : "chunks"} />
      <${Figure} value=${longest} label="tokens in the longest" />
      <${Figure} value=${sum(chunks, (chunk) => chunk.count)} label="tokens in all" />
    </div>
    <ol class="chunks" aria-label="Chunks">${chunks.slice(0, MAX_SHOWN).map(chunkBlock)}</ol>
    ${chunks.length > MAX_SHOWN && html`<p class="muted small">The first ${MAX_SHOWN} chunks are shown.</p>`}`;
}

const Chunks = memo(Drawing);

function ChunkPane({ side, body }) {
  const answer = useModelAnswer(side, "chunk", body, body.text.length);
  return html`<${Pane} side=${side} answer=${answer}>${({ chunks }) => html`<${Chunks} chunks=${chunks} />`}<//>`;
}

export function ChunkView({ sides, options }) {
  const [text, setText] = useText();
  const { max = FIRST_BUDGET, overlap, structure = "text" } = options;
  const body = { text, structure, special: specialOf(options), overlap: Number(overlap ?? 0) };
  if (max) body.max_tokens = Number(max);
  const setter = (name) => (value) => setOptions({ [name]: value });
  return html`
    <${TextInput} text=${text} setText=${setText} />
    <div class="row options">
      <${Field} label="Most tokens" type="number" min="1" placeholder="Model's length" value=${max} set=${setter("max")} />
      <${Field} label="Overlap" type="number" min="0" placeholder="0" value=${overlap} set=${setter("overlap")} />
      <${Field} label="Structure" choices=${["text", "markdown", "code"]} value=${structure} set=${setter("structure")} />
      <${SpecialFlag} options=${options} />
    </div>
    <div class="columns">${sides.map((side) => html`<${ChunkPane} side=${side} body=${body} />`)}</div>`;
}
