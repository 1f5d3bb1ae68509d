// Key entry, and who the caller is.
import { hasKey, setKey } from "./api.js";
import { h } from "./dom.js";
import { field } from "./widgets.js";

export function keyForm(done) {
  const refused = hasKey();
  setKey(null);
  const key = h("input", { type: "password", required: true, autofocus: true, pattern: "[ -~]+", autocomplete: "off" });
  function submit(event) {
    event.preventDefault();
    setKey(key.value.trim());
    done();
  }
  return h(
    "form.card.stack.narrow.welcome",
    { onsubmit: submit },
    h("h1", "Enter your key"),
    h(
      "p.muted",
      "This server needs an API key. Its admin makes one with ",
      h("code", "mergebook keys create TEAM"),
      ".",
    ),
    refused && h("p.error", { role: "alert" }, "That key is unknown or revoked."),
    field("API key", key, "It is kept in this tab only."),
    h("div", h("button.primary", "Continue")),
  );
}

export function accountBar(caller, changed) {
  if (!caller || caller.open) return null;
  function forget() {
    setKey(null);
    changed();
  }
  const button = h("button", { onclick: forget }, "Forget key");
  return h("div.row", h("span.small", caller.team), h("span.badge", caller.role), button);
}
