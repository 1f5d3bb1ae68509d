// Key entry, and who the caller is.
import { html, useEffect, useRef, useState } from "./core/html.js";
import { changeKey, session } from "./core/session.js";
import { Field, submitting } from "./widgets/controls.js";
import { Title } from "./widgets/layout.js";

export function KeyForm() {
  const [key, setKey] = useState("");
  const { refusal } = session.get();
  const form = useRef();
  useEffect(() => form.current.querySelector("input").focus(), []);
  return html`
    <form ref=${form} class="card stack narrow welcome" onSubmit=${submitting(() => changeKey(key.trim()))}>
      <${Title} text="Enter your key" />
      <p class="muted">This server needs an API key. Its admin makes one with <code>mergebook keys create TEAM</code>.</p>
      ${refusal && html`<p class="error" role="alert">${refusal}</p>`}
      <${Field} label="API key" hint="It is kept in this tab only."
        type="password" required pattern="\\s*[!-~][ -~]*\\s*" value=${key} set=${setKey} />
      <div><button class="primary">Continue</button></div>
    </form>`;
}

export function Account({ caller }) {
  if (!session.get().key) return null;
  return html`
    <div class="account row">
      ${caller && html`<span class="small minor">${caller.team}</span><span class="badge">${caller.role}</span>`}
      <button onClick=${() => changeKey(null)}>Forget key</button>
    </div>`;
}
