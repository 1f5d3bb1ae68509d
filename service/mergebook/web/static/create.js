// The forms that train and import a model.
import { get, remove, upload } from "./api.js";
import { h, show } from "./dom.js";
import { modelPage } from "./format.js";
import { attempt, errorBox, field, select } from "./widgets.js";

const POLL_MILLISECONDS = 300;
const PATTERNS = { gpt4: "gpt4", gpt2: "gpt2", cl100k: "cl100k", o200k: "o200k", none: "none" };

const input = (name, attributes) => h("input", { name, ...attributes });
const nameField = () =>
  field("Name", input("name", { required: true, placeholder: "docs" }), "A name in use gets its next version.");
const more = (label, ...fields) => h("details", h("summary.small", label), h("div.columns", fields));

function trainFields() {
  return [
    field(
      "Corpus",
      input("file", { type: "file", multiple: true, required: true }),
      "Text, JSONL or tally files; .gz and .zst too.",
    ),
    h(
      "div.columns",
      nameField(),
      field(
        "Vocabulary size",
        input("vocab_size", { type: "number", min: 256, value: 32768, required: true }),
        "256 bytes + merges + special tokens.",
      ),
    ),
    field(
      "Special tokens",
      h("textarea.mono", { name: "special_tokens", rows: 2, placeholder: "<|endoftext|>" }),
      "One on each line.",
    ),
    field("Description", input("description")),
    more(
      "More options",
      field("Split pattern", select({ name: "pattern" }, { "": "Default (gpt4)", ...PATTERNS })),
      field("Custom pattern", input("regex")),
      field("Pair count", select({ name: "pair_count" }, { "": "non_overlapping", overlapping: "overlapping" })),
      field("Tie break", select({ name: "tie_break" }, { "": "first_seen", lowest_ids: "lowest_ids" })),
      field("Minimum frequency", input("min_frequency", { type: "number", min: 1, placeholder: 1 })),
      field("Longest token, in bytes", input("max_token_bytes", { type: "number", min: 1, placeholder: 256 })),
      field("JSONL text field", input("text_field", { placeholder: "text" })),
      field("Charset", input("charset", { placeholder: "utf-8" })),
      field("Model to extend", input("base", { placeholder: "team/name@1" })),
    ),
  ];
}

function importFields() {
  return [
    field(
      "Tokenizer file",
      input("file", { type: "file", required: true }),
      "tokenizer.json, or a tiktoken, SentencePiece, minbpe or Mergebook file.",
    ),
    nameField(),
    field("Description", input("description")),
    more(
      "For a rank file that is not OpenAI's",
      field("Split pattern", select({ name: "pattern" }, { "": "Not given", ...PATTERNS })),
      field("Custom pattern", input("regex")),
      field("Special tokens, as JSON", input("special_tokens", { placeholder: '{"<|end|>": 128001}' })),
    ),
  ];
}

/** The filled fields, then the files: the server checks the options before it reads a corpus. */
function withFilesLast(entries) {
  const form = new FormData();
  const sorted = entries.toSorted(([a], [b]) => (a === "file") - (b === "file"));
  for (const [name, value] of sorted) {
    // Browsers guess media types badly, so the server goes by the file's name.
    if (name === "file") form.append(name, value.slice(0, value.size, "application/octet-stream"), value.name);
    else if (value) form.append(name, value);
  }
  return form;
}

async function train(entries, report, signal) {
  const lines = ([name, value]) =>
    name === "special_tokens" ? value.split(/\r?\n/).map((line) => [name, line]) : [[name, value]];
  const form = withFilesLast([...entries.flatMap(lines), ["wait", "false"]]);
  const path = `jobs/${(await upload("train", form, (done) => report("Uploading", done), signal)).job_id}`;
  for (;;) {
    const job = await get(path);
    if (job.state === "done") return job.model_id;
    if (job.state === "failed") throw new Error(job.error);
    if (job.state === "cancelled") throw new Error("The training was cancelled.");
    if (signal.aborted) await remove(path);
    report(job.state === "queued" ? "Queued" : "Merging", job.progress);
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

async function importFile(entries, report, signal) {
  const progress = (done) => report(done < 1 ? "Uploading" : "Checking", done);
  return (await upload("import", withFilesLast(entries), progress, signal)).model_id;
}

const KINDS = {
  train: {
    title: "Train a model",
    verb: "Train",
    fields: trainFields,
    run: train,
    other: ["#/new/import", "Import one instead"],
  },
  import: {
    title: "Import a tokenizer",
    verb: "Import",
    fields: importFields,
    run: importFile,
    other: ["#/new", "Train one instead"],
  },
};

export function create(which, caller) {
  const kind = which === "import" ? KINDS.import : KINDS.train;
  const readOnly = caller.role === "read";
  let controller;
  const [error, stage, bar] = [
    errorBox(),
    h("span.muted.small", { role: "status" }),
    h("progress", { "aria-label": "Progress" }),
  ];
  const start = h("button.primary", { disabled: readOnly }, kind.verb);
  const cancel = h("button", { type: "button", onclick: () => controller.abort() }, "Cancel");
  const form = h(
    "form.card.stack",
    { onsubmit: submit },
    kind.fields(),
    error,
    bar,
    h("div.row", start, cancel, stage),
  );

  function report(doing, done) {
    bar.hidden = cancel.hidden = !doing;
    bar.value = done;
    show(stage, doing && `${doing}, ${Math.floor(100 * done)}%`);
  }

  async function submit(event) {
    event.preventDefault();
    controller = new AbortController();
    start.disabled = true;
    await attempt(error, async () => {
      const modelId = await kind.run([...new FormData(form)], report, controller.signal);
      if (form.isConnected) location.hash = modelPage(modelId);
    });
    start.disabled = false;
    report(null, 0);
  }

  report(null, 0);
  if (readOnly) error.textContent = "Your key may only read. Storing a model takes a write key.";
  const heading = h("div.row.spread", h("h1", kind.title), h("a", { href: kind.other[0] }, kind.other[1]));
  return h("div.stack.narrow", heading, form);
}
