// Form controls. Each shows a `value` and reports a new one to `set`.
import { html, useState } from "../core/html.js";

export const submitting = (work) => (event) => {
  event.preventDefault();
  work();
};

export const Input = ({ value = "", set, ...attributes }) =>
  html`<input autocomplete="off" ...${attributes} value=${value} onInput=${(event) => set(event.target.value)} />`;

export const TextArea = ({ value = "", set, ...attributes }) =>
  html`<textarea spellcheck=${false} ...${attributes} value=${value} onInput=${(event) => set(event.target.value)} />`;

/** `choices` are values, or `[value, label]` pairs. */
export function Select({ value = "", set, choices, ...attributes }) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return html`
    <select ...${attributes} value=${value} onChange=${(event) => set(event.target.value)}>
      ${pairs.map(([each, label]) => html`<option key=${each} value=${each}>${label}</option>`)}
    </select>`;
}

/** A control with its label: a list if it has `choices`, and an area if it has `rows`. */
export function Field({ label, hint, isWide, ...attributes }) {
  const Control = attributes.choices ? Select : attributes.rows ? TextArea : Input;
  return html`
    <div class="field ${isWide ? "full" : ""}">
      <label><span>${label}</span><${Control} ...${attributes} /></label>
      ${hint && html`<p class="muted small">${hint}</p>`}
    </div>`;
}

export const Check = ({ label, value, set }) => html`
  <label class="check">
    <input type="checkbox" checked=${Boolean(value)} onChange=${(event) => set(event.target.checked)} />${label}
  </label>`;

export function Switch({ label, value, set, choices }) {
  const button = (choice) =>
    html`<button type="button" aria-pressed=${choice === value} onClick=${() => set(choice)}>${choice}</button>`;
  return html`<div class="switch" role="group" aria-label=${label}>${choices.map(button)}</div>`;
}

/** `code` refers to the element whose text is copied. Without HTTPS there is no clipboard, so it is only selected. */
export function CopyButton({ code }) {
  const [outcome, setOutcome] = useState(null);

  async function copy() {
    try {
      await navigator.clipboard.writeText(code.current.textContent);
      setOutcome("Copied");
    } catch {
      getSelection().selectAllChildren(code.current);
      setOutcome("Selected");
    }
    setTimeout(setOutcome, 2000, null);
  }

  return html`<button type="button" onClick=${copy}>${outcome ?? "Copy"}</button>`;
}
