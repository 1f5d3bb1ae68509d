// What an empty registry shows.
import { html } from "./core/html.js";
import { mayWrite } from "./core/models.js";
import { Title } from "./widgets/layout.js";

const COMMANDS = "mergebook train docs corpus/ --vocab-size 32768\nmergebook import gpt2 tokenizer.json";

const FirstSteps = () => html`
  <p class="muted">Train a vocabulary on your own text, or import one that you already use. Imports keep every id.</p>
  <div class="row">
    <a class="button primary" href="#/new">Train a model</a>
    <a class="button" href="#/new/import">Import a tokenizer</a>
  </div>
  <p class="muted small">Or from a terminal:</p>
  <pre>${COMMANDS}</pre>`;

export const Welcome = ({ caller }) => html`
  <section class="card stack narrow welcome">
    <${Title} text="No models yet" />
    ${mayWrite(caller) ? html`<${FirstSteps} />` : html`<p class="muted">Your team has none, and none is shared with it.</p>`}
  </section>`;
