// Small parts that several views share.
import { h, show } from "./dom.js";

export const card = (title, ...content) => h("section.card.stack", h("h2", title), content);

export const figure = (value, label) => h("div.figure", h("b", value), h("span", label));

export const errorBox = () => h("p.error", { role: "alert" });

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small.muted", hint));

/** `choices` maps values to labels. */
export function select(attributes, choices, chosen) {
  const options = Object.entries(choices).map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label),
  );
  return h("select", attributes, options);
}

/** The columns whose indexes are in `numeric` align right. */
export function table(headings, rows, numeric = []) {
  const line = (tag, cells) =>
    h(
      "tr",
      cells.map((cell, at) => h(numeric.includes(at) ? `${tag}.number` : tag, cell)),
    );
  return h(
    "div.scroll",
    h(
      "table",
      h("thead", line("th", headings)),
      h(
        "tbody",
        rows.map((row) => line("td", row)),
      ),
    ),
  );
}

/** Buttons of which one is pressed. `choose` runs at once, for the first. */
export function switcher(labels, choose) {
  const buttons = labels.map((label) => h("button", { type: "button", onclick: () => press(label) }, label));
  function press(label) {
    for (const button of buttons) button.setAttribute("aria-pressed", String(button.textContent === label));
    choose(label);
  }
  press(labels[0]);
  return h("div.switch", { role: "group" }, buttons);
}

/** Copies the text of `source`. Plain HTTP has no clipboard, so there the text is selected instead. */
export function copyButton(source) {
  const button = h("button", { type: "button", onclick: copy }, "Copy");
  async function copy() {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(source);
      button.textContent = "Press Ctrl+C";
    }
    setTimeout(() => show(button, "Copy"), 2000);
  }
  return button;
}

/** Runs `action` and puts its failure, if any, in `box`. */
export async function attempt(box, action) {
  box.textContent = "";
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") box.textContent = error.message;
  }
}

/** Wraps `action(signal)` for use on every keystroke: it waits for a pause, and a newer call aborts an older. */
export function latest(box, action, delay = 80) {
  let controller;
  return () => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    setTimeout(() => signal.aborted || attempt(box, () => action(signal)), delay);
  };
}
