// What an empty registry shows.
import { h } from "./dom.js";

export function welcome() {
  return h(
    "section.card.stack.narrow.welcome",
    h("h1", "No models yet"),
    h("p.muted", "Train a vocabulary on your own text, or import one that you already use. Imports keep every id."),
    h(
      "div.row",
      h("a.button.primary", { href: "#/new" }, "Train a model"),
      h("a.button", { href: "#/new/import" }, "Import a tokenizer"),
    ),
    h("p.muted.small", "Or from a terminal:"),
    h("pre", "mergebook train docs corpus/ --vocab-size 32768\nmergebook import gpt2 tokenizer.json"),
  );
}
