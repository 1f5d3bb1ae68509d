// The text and the options that the playground's views share.
import { setOptions } from "../core/address.js";
import { html } from "../core/html.js";
import { useKept } from "../core/session.js";
import { Check, TextArea } from "../widgets/controls.js";

const SAMPLE = `A tokenizer reads text as pieces it has often seen before.
Common words stay whole, but "zymurgy" falls apart.

def area(radius):
    return 3.14159 * radius ** 2

Grüße aus Köln · 你好，世界 · 🙂`;

export const useText = () => useKept("text", SAMPLE);

export const TextInput = ({ text, setText }) =>
  html`<${TextArea} class="input" rows="7" aria-label="Text to tokenize" value=${text} set=${setText} />`;

/** A checkbox for an option of the address. */
export const Flag = ({ label, name, options }) =>
  html`<${Check} label=${label} value=${options[name]} set=${(isOn) => setOptions({ [name]: isOn ? 1 : undefined })} />`;

export const SpecialFlag = ({ options }) =>
  html`<${Flag} label="Parse special tokens" name="parse" options=${options} />`;

export const specialOf = (options) => (options.parse ? "parse" : "text");
