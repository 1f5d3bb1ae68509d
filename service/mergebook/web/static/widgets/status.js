// Waiting and failing.
import { refresh } from "../core/answer.js";
import { html } from "../core/html.js";

export const Busy = ({ label = "Loading" }) => html`<span class="busy" role="status">${label}…</span>`;

/** `of` is an answer or an action. */
export function Failure({ of: { error, mayRetry, data } }) {
  if (!error) return null;
  return html`
    <div class="error row spread">
      <p role="alert">${data && "This may be out of date. "}${error.message}</p>
      ${mayRetry && html`<button type="button" onClick=${refresh}>Try again</button>`}
    </div>`;
}

/** Draws `children(data)` once the answer is there. */
export const Loaded = ({ answer, children }) => html`
  <${Failure} of=${answer} />
  ${answer.busy && html`<${Busy} />`}
  ${answer.data && children(answer.data)}`;

/**
 * As `Loaded`, for an answer that follows typing. The one before stays for a blink, dimmed, so that each keystroke
 * does not flash; if the new one is slow, it gives way to the busy sign. `children` also gets the request answered.
 */
export function Following({ answer, children }) {
  const { busy, earlier } = answer;
  return html`
    <${Failure} of=${answer} />
    <div class="following" aria-busy=${busy}>
      ${busy && html`<${Busy} />`}
      <div class="stack">${earlier && children(earlier.data, earlier.request)}</div>
    </div>`;
}
