// The playground's view of a text's tokens.
import { html, useMemo } from "../core/html.js";
import { Figure } from "../widgets/layout.js";
import { Flag, SpecialFlag, specialOf, TextInput, useText } from "./input.js";
import { Pane, useModelAnswer } from "./pane.js";
import { DESCRIBED, Tokens } from "./tokens.js";

function Difference({ count, other }) {
  if (!count || !other || count === other) return null;
  const [label, tone] = count < other ? ["fewer tokens", "good"] : ["more tokens"];
  return html`<${Figure} value="${Math.abs(100 * (count / other - 1)).toFixed(1)}%" label=${label} tone=${tone} />`;
}

function Result({ text, answer, other }) {
  const { count, unknown } = answer;
  const bytes = useMemo(() => new TextEncoder().encode(text).length, [text]);
  return html`
    <div class="figures">
      <${Figure} value=${count} label="tokens" />
      <${Figure} value=${count ? (bytes / count).toFixed(2) : "–"} label="bytes per token" />
      ${unknown > 0 && html`<${Figure} value=${unknown} label="unknown" tone="bad" />`}
      <${Difference} count=${count} other=${other} />
    </div>
    <${Tokens} text=${text} answer=${answer} />`;
}

export function TextView({ sides, options }) {
  const [text, setText] = useText();
  const body = { text, special: specialOf(options), add_template: Boolean(options.template), ...DESCRIBED };
  const answers = sides.map((side) => useModelAnswer(side, "encode", body, text.length));

  function pane(side, at) {
    const result = (answer, request) => {
      const first = answers[0].earlier;
      const isComparable =
        at > 0 && first && answers[0].busy === answers[1].busy && first.request.body.text === request.body.text;
      return html`<${Result} text=${request.body.text} answer=${answer} other=${isComparable && first.data.count} />`;
    };
    return html`<${Pane} side=${side} answer=${answers[at]}>${result}<//>`;
  }

  return html`
    <${TextInput} text=${text} setText=${setText} />
    <div class="row options">
      <${SpecialFlag} options=${options} />
      <${Flag} label="Add BOS and EOS" name="template" options=${options} />
    </div>
    <div class="columns">${sides.map(pane)}</div>`;
}
