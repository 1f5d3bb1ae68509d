// Sends a training or an import. The form and its upload belong to the session, so they outlast a look elsewhere.
import { address, go } from "../core/address.js";
import { refresh } from "../core/answer.js";
import { percent } from "../core/format.js";
import { html } from "../core/html.js";
import { mayWrite } from "../core/models.js";
import { kept, useKept } from "../core/session.js";
import { submitting } from "../widgets/controls.js";
import { Tabs, Title } from "../widgets/layout.js";
import { Failure } from "../widgets/status.js";
import { entriesOf, Group } from "./fields.js";
import { FileChooser } from "./files.js";
import { IMPORT } from "./import.js";
import { TRAIN } from "./train.js";
import { upload } from "./upload.js";

const TABS = { Train: "#/new", Import: "#/new/import" };

const kindAt = (rest) => (rest === "import" ? IMPORT : TRAIN);

/** While it runs: `sent`, `cancel` and `isCancelled`. Afterwards: a `notice` or an `error`, and perhaps a `link`. */
const attemptOf = (kind) => kept(`${kind.verb} attempt`, {});

async function send(kind, values, files) {
  const attempt = attemptOf(kind);
  const note = (changes) => attempt.set({ ...attempt.get(), ...changes });
  let link;
  try {
    if (!files.length) throw new Error(`Add the ${kind.files.label.toLowerCase()} first.`);
    const { answer, stop } = upload(kind.path, entriesOf(kind.groups, values), files, (sent) => note({ sent }));
    function cancel() {
      note({ isCancelled: true });
      stop();
    }
    attempt.set({ sent: 0, cancel });
    const result = await answer;
    link = result && kind.linkOf(result);
    if (!result || attempt.get().isCancelled) {
      if (result) await kind.undo(result);
      return attempt.set({ notice: "Cancelled. Nothing was published." });
    }
    const { section, rest } = address.get();
    const isInView = section === "new" && kindAt(rest) === kind;
    attempt.set(isInView ? {} : { notice: "The upload has arrived.", link });
    if (isInView) go(link);
    else refresh();
  } catch (error) {
    attempt.set({ error, link });
  }
}

function Progress({ kind, sent, isCancelled }) {
  const stage = sent < 1 ? `Uploading ${percent(sent)}` : kind.afterUpload;
  return html`
    <div class="meter">
      ${sent < 1 ? html`<progress key="known" aria-label="Progress" value=${sent} />` : html`<progress aria-label="Progress" />`}
      <span role="status">${isCancelled ? "Cancelling" : stage}</span>
    </div>`;
}

function Form({ kind }) {
  const [values, setValues] = useKept(`${kind.verb} values`, kind.initial);
  const [files, setFiles] = useKept(`${kind.verb} files`, []);
  const attempt = attemptOf(kind).use();
  const { cancel, notice, link } = attempt;
  return html`
    <form class="card stack" onSubmit=${submitting(() => attemptOf(kind).get().cancel || send(kind, values, files))}>
      <${FileChooser} ...${kind.files} files=${files} set=${setFiles} />
      ${kind.groups.map((group) => html`<${Group} ...${group} values=${values} set=${setValues} />`)}
      <${Failure} of=${attempt} />
      ${notice && html`<p class="notice" role="status">${notice}</p>`}
      ${cancel && html`<${Progress} kind=${kind} ...${attempt} />`}
      <div class="row">
        <button class="primary" aria-disabled=${Boolean(cancel)}>${kind.verb}</button>
        ${cancel && html`<button type="button" onClick=${cancel}>Cancel</button>`}
        ${link && html`<a href=${link}>See what became of it</a>`}
      </div>
    </form>`;
}

export function Create({ rest, caller }) {
  const kind = kindAt(rest);
  const refusal = html`<p class="notice">Your key may only read. Storing a model takes a write key.</p>`;
  return html`
    <div class="stack narrow">
      <${Title} text=${kind.title}><${Tabs} label="Way" links=${TABS} current=${kind.verb} /><//>
      ${mayWrite(caller) ? html`<${Form} kind=${kind} />` : refusal}
    </div>`;
}
