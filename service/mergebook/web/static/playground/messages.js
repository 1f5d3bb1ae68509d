// The editor of a chat.
import { html, useRef } from "../core/html.js";
import { useKept } from "../core/session.js";
import { Field, Select, TextArea } from "../widgets/controls.js";

const ROLES = ["system", "developer", "user", "assistant", "tool"];
const SAMPLE = [
  { role: "system", content: "You answer in one sentence." },
  { role: "user", content: "Why is the sky blue?" },
];
const MORE_EXAMPLE = '{"tools": [], "chat_template_kwargs": {"enable_thinking": false}}';

function parsed(more) {
  try {
    return { fields: JSON.parse(more.trim() || "{}") };
  } catch (cause) {
    return { error: new Error(`The other fields are not JSON: ${cause.message}`) };
  }
}

/** The `messages`, and the request's other `fields` or the `error` in them. */
export function useChat() {
  const [messages, setMessages] = useKept("messages", SAMPLE);
  const [more, setMore] = useKept("more chat fields", "");
  return { messages, setMessages, more, setMore, ...parsed(more) };
}

export function Messages({ chat: { messages, setMessages, more, setMore } }) {
  const adder = useRef();
  const add = () =>
    setMessages([...messages, { role: messages.at(-1).role === "user" ? "assistant" : "user", content: "" }]);

  function editor(message, at) {
    const setter = (name) => (value) => setMessages(messages.with(at, { ...message, [name]: value }));
    function remove() {
      setMessages(messages.toSpliced(at, 1));
      adder.current.focus();
    }
    return html`
      <div class="message">
        <${Select} aria-label="Role ${at + 1}" choices=${ROLES} value=${message.role} set=${setter("role")} />
        <${TextArea} class="mono" rows="2" aria-label="Message ${at + 1}" value=${message.content} set=${setter("content")} />
        <button class="quiet" aria-label="Remove message ${at + 1}" disabled=${messages.length < 2} onClick=${remove}>✕</button>
      </div>`;
  }

  return html`
    <section class="card stack" aria-label="Chat">
      ${messages.map(editor)}
      <div><button ref=${adder} onClick=${add}>Add a message</button></div>
      <details>
        <summary>Tools and template variables</summary>
        <${Field} label="Other fields of the request, as JSON" class="mono" rows="3" placeholder=${MORE_EXAMPLE}
          value=${more} set=${setMore} />
      </details>
    </section>`;
}
