// How to use a model elsewhere: snippets pinned to its version, and downloads.
import { download, probe, serverUrl } from "./api.js";
import { h, show } from "./dom.js";
import { attempt, copyButton, errorBox, latest, switcher } from "./widgets.js";

const FORMATS = { huggingface: "tokenizer.json", tiktoken: "tiktoken", minbpe: "minbpe", mergebook: "Mergebook" };

// A JSON string or object of numbers is also a Python literal, so users' text cannot become code.
const python = (value) => JSON.stringify(value);

function curl(record, keyed) {
  return [
    `curl ${serverUrl}/encode \\`,
    keyed && '  -H "Authorization: Bearer $MERGEBOOK_KEY" \\',
    "  -H 'Content-Type: application/json' \\",
    `  -d '{"model_id": "${record.model_id}", "text": "Hello, world"}'`,
  ];
}

function transformers(record, keyed) {
  const token = keyed ? ', token=os.environ["MERGEBOOK_KEY"]' : "";
  return [
    "import os",
    `os.environ["HF_ENDPOINT"] = "${serverUrl}/hub"  # before the import`,
    "from transformers import AutoTokenizer",
    "",
    `tokenizer = AutoTokenizer.from_pretrained("${record.team}/${record.name}", revision="${record.version}"${token})`,
    'print(tokenizer.encode("Hello, world", add_special_tokens=False))',
  ];
}

function tiktoken(record, keyed) {
  const url = `${serverUrl}/models/${record.model_id}/export?format=tiktoken`;
  const withKey = `f"${url.replace("://", "://key:{key}@")}"`;
  return [
    keyed && "import os, urllib.parse",
    "import tiktoken",
    "from tiktoken.load import load_tiktoken_bpe",
    "",
    keyed && 'key = urllib.parse.quote(os.environ["MERGEBOOK_KEY"], safe="")',
    "encoding = tiktoken.Encoding(",
    `    "${record.model_id}",`,
    `    pat_str=${python(record.patterns[0] ?? "[\\s\\S]+")},`,
    `    mergeable_ranks=load_tiktoken_bpe(${keyed ? withKey : `"${url}"`}),`,
    `    special_tokens=${python(record.special_tokens)},`,
    ")",
    'print(encoding.encode("Hello, world"))',
  ];
}

const SNIPPETS = {
  curl: { lines: curl },
  transformers: { lines: transformers, format: "huggingface" },
  tiktoken: { lines: tiktoken, format: "tiktoken" },
};

export function usage(record, keyed) {
  const [code, error] = [h("pre"), errorBox()];
  const path = `models/${record.model_id}/export`;
  let chosen;

  // Where a library would give other ids, the server's reason takes the snippet's place.
  const draw = latest(
    error,
    async (signal) => {
      const { lines, format } = SNIPPETS[chosen];
      show(code);
      if (format) await probe(path, { format }, signal);
      show(
        code,
        lines(record, keyed)
          .filter((line) => line !== false)
          .join("\n"),
      );
    },
    0,
  );
  const choice = switcher(Object.keys(SNIPPETS), (name) => {
    chosen = name;
    draw();
  });
  const save = (format) => attempt(error, () => download(path, { format }));
  const buttons = Object.entries(FORMATS).map(([format, label]) =>
    h("button", { "aria-label": `Download ${label}`, onclick: () => save(format) }, `↓ ${label}`),
  );
  return h(
    "section.card.stack",
    h("div.row.spread", h("h2", "Use it"), h("div.row", choice, copyButton(code))),
    code,
    h("div.row", buttons),
    error,
  );
}
