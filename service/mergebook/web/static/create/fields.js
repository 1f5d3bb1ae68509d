// Fields that are described as data. Each has the `name` of its option, a `label`, and its control's attributes.
import { html } from "../core/html.js";
import { Field } from "../widgets/controls.js";

export const NAME = {
  name: "name",
  label: "Name",
  required: true,
  placeholder: "docs",
  hint: "A name in use gets its next version.",
};
export const DESCRIPTION = { name: "description", label: "Description", isWide: true };
export const REGEX = { name: "regex", label: "Custom pattern", class: "mono", isExact: true };
export const PATTERNS = ["gpt4", "gpt2", "cl100k", "o200k", "none"];

export const choiceOf = (byDefault, ...others) => ({ choices: [["", byDefault], ...others] });

/** The form's fields, as the server takes them. `parts(value)` gives a field's own, where one will not do. */
export function entriesOf(groups, values) {
  return groups
    .flatMap((group) => group.fields)
    .flatMap(({ name, parts, isExact }) => {
      const value = isExact ? values[name] : values[name]?.trim();
      return value ? (parts?.(value, values) ?? [[name, value]]) : [];
    });
}

/** A group with a `title` is folded away, and says how many of its options are set. */
export function Group({ title, fields, values, set }) {
  const field = ({ name, isExact: _isExact, parts: _parts, ...attributes }) =>
    html`<${Field} ...${attributes} value=${values[name]} set=${(value) => set({ ...values, [name]: value })} />`;
  const grid = html`<div class="columns">${fields.map(field)}</div>`;
  if (!title) return grid;
  const count = fields.filter(({ name }) => values[name]).length;
  // The browser cannot point at a wrong value that is folded away.
  const unfold = (event) => event.currentTarget.setAttribute("open", "");
  return html`
    <details onInvalidCapture=${unfold}>
      <summary>${title} ${count > 0 && html`<span class="badge">${count} set</span>`}</summary>
      ${grid}
    </details>`;
}
