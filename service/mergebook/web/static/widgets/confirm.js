// Asks before a change that others will feel.
import { html, useLayoutEffect, useRef } from "../core/html.js";
import { kept } from "../core/session.js";

const pending = () => kept("question", null);

/** Resolves to whether the user chose `verb`. */
export const confirmed = (title, consequence, verb) =>
  new Promise((answer) => pending().set({ title, consequence, verb, answer }));

/** A question is dropped when `place` changes, since it was about what that showed. */
export function Confirmation({ place }) {
  const questions = pending();
  const question = questions.use();
  const dialog = useRef();

  function settle(isAgreed) {
    dialog.current?.close();
    questions.get()?.answer(isAgreed);
    questions.set(null);
  }

  useLayoutEffect(() => dialog.current?.showModal(), [question]);
  useLayoutEffect(() => () => settle(false), [place]);
  if (!question) return null;
  return html`
    <dialog ref=${dialog} class="card" aria-label=${question.title} onCancel=${() => settle(false)}>
      <div class="stack">
        <h2>${question.title}</h2>
        <p>${question.consequence}</p>
        <div class="row end">
          <button onClick=${() => settle(false)}>Keep as it is</button>
          <button class="primary" onClick=${() => settle(true)}>${question.verb}</button>
        </div>
      </div>
    </dialog>`;
}
