// Asks before a change that others will feel.
import { html, useLayoutEffect, useRef } from "../core/html.js";
import { kept } from "../core/session.js";

const pending = () => kept("question", null);

/** Resolves if the user chooses `verb`. Otherwise it rejects with nothing, which ends an action without an error. */
export const agreement = (title, consequence, verb) =>
  new Promise((agree, decline) => pending().set({ title, consequence, verb, agree, decline }));

/** A question is dropped when `place` changes, since it was about what that showed. */
export function Confirmation({ place }) {
  const questions = pending();
  const question = questions.use();
  const dialog = useRef();

  function settle(choice) {
    dialog.current?.close();
    questions.get()?.[choice]();
    questions.set(null);
  }

  useLayoutEffect(() => dialog.current?.showModal(), [question]);
  useLayoutEffect(() => () => settle("decline"), [place]);
  if (!question) return null;
  return html`
    <dialog ref=${dialog} class="card" aria-label=${question.title} onCancel=${() => settle("decline")}>
      <div class="stack">
        <h2>${question.title}</h2>
        <p>${question.consequence}</p>
        <div class="row end">
          <button onClick=${() => settle("decline")}>Keep as it is</button>
          <button class="primary" onClick=${() => settle("agree")}>${question.verb}</button>
        </div>
      </div>
    </dialog>`;
}
