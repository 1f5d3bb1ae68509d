// The playground's view of a chat: its prompt, who wrote which token, and whether it fits.
import { number, sum } from "../core/format.js";
import { html, useMemo } from "../core/html.js";
import { Figure } from "../widgets/layout.js";
import { Failure } from "../widgets/status.js";
import { spansOfMessages, withMarks } from "./authorship.js";
import { Flag, SpecialFlag, specialOf } from "./input.js";
import { Messages, useChat } from "./messages.js";
import { Pane, recordOf, useModelAnswer } from "./pane.js";
import { DESCRIBED, Tokens } from "./tokens.js";

function Fit({ count, limit }) {
  if (!limit) return html`<p class="muted small">The model states no length.</p>`;
  const isOver = count > limit;
  return html`
    <div class="meter ${isOver ? "bad" : "muted"}">
      <progress aria-label="Share of the model's length" max=${limit} value=${count} />
      ${number(count)} of ${number(limit)}${isOver && `: ${number(count - limit)} too many`}
    </div>`;
}

function authorship(answer, markedPrompt, messages) {
  const spans = markedPrompt !== undefined && spansOfMessages(answer.rendered, markedPrompt, messages);
  if (!spans) return {};
  const isFromTemplate = ({ start, end }) => !spans.some(([from, to]) => from < end && start < to && from < to);
  return { isFromTemplate, added: answer.offsets.filter(([start, end]) => isFromTemplate({ start, end })).length };
}

function Prompt({ answer, messages, marked, limit }) {
  const markedPrompt = marked.data?.rendered;
  const { isFromTemplate, added } = useMemo(() => authorship(answer, markedPrompt, messages), [answer, markedPrompt]);
  const shares = html`
    <${Figure} value=${answer.count - added} label=${html`<span class="token">from messages</span>`} />
    <${Figure} value=${added} label=${html`<span class="token template">from the template</span>`} />`;
  return html`
    <div class="figures"><${Figure} value=${answer.count} label="tokens" />${isFromTemplate && shares}</div>
    <${Fit} count=${answer.count} limit=${limit} />
    <${Tokens} text=${answer.rendered} answer=${answer} isFromTemplate=${isFromTemplate} />
    ${!isFromTemplate && !marked.busy && html`<p class="muted small">For this chat, the template's tokens cannot be told from the messages'.</p>`}`;
}

function ChatPane({ side, body }) {
  const record = recordOf(side);
  const asked = record?.chat_template && body;
  const length = sum(body?.messages ?? [], (message) => message.content.length);
  const answer = useModelAnswer(side, "encode", asked && { ...body, ...DESCRIBED }, length);
  const marked = useModelAnswer(side, "count", asked && { ...body, messages: withMarks(body.messages) }, 0);
  const obstacle = !record?.chat_template && "This version has no chat template.";
  const prompt = (data, request) =>
    html`<${Prompt} answer=${data} messages=${request.body.messages} marked=${marked} limit=${record.max_length} />`;
  return html`<${Pane} side=${side} answer=${answer} obstacle=${obstacle}>${prompt}<//>`;
}

export function ChatView({ sides, options }) {
  const chat = useChat();
  const { messages, fields, error } = chat;
  const settings = { special: specialOf(options), add_generation_prompt: options.closed ? false : undefined };
  const body = error ? null : { ...settings, ...fields, messages, rendered: true };
  return html`
    <${Messages} chat=${chat} />
    <${Failure} of=${chat} />
    <div class="row options">
      <${SpecialFlag} options=${options} />
      <${Flag} label="Leave out the assistant's opening" name="closed" options=${options} />
    </div>
    <div class="columns">${sides.map((side) => html`<${ChatPane} side=${side} body=${body} />`)}</div>`;
}
