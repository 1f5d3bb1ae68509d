// How to use a version elsewhere: snippets and downloads. Only what would give the same ids is offered.
import { useAction, useAnswer } from "../core/answer.js";
import { download } from "../core/api.js";
import { html, useRef } from "../core/html.js";
import { useKept } from "../core/session.js";
import { CopyButton, Switch } from "../widgets/controls.js";
import { Card, Facts } from "../widgets/layout.js";
import { Busy, Failure, Loaded } from "../widgets/status.js";
import { SNIPPETS } from "./snippets.js";

const FILES = {
  huggingface: { label: "tokenizer.json", ending: "tokenizer.json" },
  tiktoken: { label: "tiktoken", ending: "tiktoken" },
  sentencepiece: { label: "SentencePiece", ending: "sentencepiece.model" },
  minbpe: { label: "minbpe", ending: "minbpe.model" },
  mergebook: { label: "Mergebook", ending: "mergebook.json" },
};

function Downloads({ record, formats, refused }) {
  const action = useAction();

  function button(format) {
    const { label, ending } = FILES[format];
    const request = { path: `models/${record.model_id}/export`, query: { format } };
    const save = () => download(request, `${record.model_id.replace("/", "--")}.${ending}`);
    return html`<button aria-label="Download ${label}" onClick=${action.doing(save)}>↓ ${label}</button>`;
  }

  const reasons = Object.entries(refused).map(([format, reason]) => [FILES[format].label, reason]);
  return html`
    <div class="row">${formats.map(button)}${action.busy && html`<${Busy} label="Preparing" />`}</div>
    <${Failure} of=${action} />
    ${reasons.length > 0 && html`<details><summary>Why no other format?</summary><${Facts} entries=${Object.fromEntries(reasons)} /></details>`}`;
}

export function UseIt({ record, caller }) {
  const exports = useAnswer({ path: `models/${record.model_id}/exports` });
  const [wanted, setWanted] = useKept("snippet", "Python");
  const code = useRef();
  const isOffered = ({ format }) => !format || exports.data?.formats.includes(format);
  const offered = Object.keys(SNIPPETS).filter((name) => isOffered(SNIPPETS[name]));
  const chosen = offered.includes(wanted) ? wanted : offered[0];
  const lines = SNIPPETS[chosen].lines(record, !caller.open).filter((line) => line !== false);
  const controls = html`
    <div class="row">
      <${Switch} label="Snippet" choices=${offered} value=${chosen} set=${setWanted} />
      <${CopyButton} key=${chosen} code=${code} />
    </div>`;
  return html`
    <${Card} title="Use it" aside=${controls}>
      <pre ref=${code}>${lines.join("\n")}</pre>
      <${Loaded} answer=${exports}>${(data) => html`<${Downloads} record=${record} ...${data} />`}<//>
    <//>`;
}
