// Code that uses one version from elsewhere. Each gives its lines, of which `false` ones are left out.
import { serverUrl } from "../core/api.js";

// A JSON string or object of numbers is also a Python literal, so users' text cannot become code.
const literal = (value) => JSON.stringify(value);

const python = (record, needsKey) => [
  "import mergebook",
  "",
  needsKey && "# The key comes from MERGEBOOK_KEY.",
  `tok = mergebook.load("${record.model_id}", url="${serverUrl}")`,
  'print(tok.encode("Hello, world"))',
];

const curl = (record, needsKey) => [
  `curl ${serverUrl}/encode \\`,
  needsKey && '  -H "Authorization: Bearer $MERGEBOOK_KEY" \\',
  "  -H 'Content-Type: application/json' \\",
  `  -d '{"model_id": "${record.model_id}", "text": "Hello, world"}'`,
];

function transformers(record, needsKey) {
  const token = needsKey ? ', token=os.environ["MERGEBOOK_KEY"]' : "";
  return [
    "import os",
    `os.environ["HF_ENDPOINT"] = "${serverUrl}/hub"  # before the import`,
    "from transformers import AutoTokenizer",
    "",
    `tokenizer = AutoTokenizer.from_pretrained("${record.team}/${record.name}", revision="${record.version}"${token})`,
    'print(tokenizer.encode("Hello, world", add_special_tokens=False))',
  ];
}

function tiktoken(record, needsKey) {
  const url = `${serverUrl}/models/${record.model_id}/export?format=tiktoken`;
  return [
    needsKey && "import os, urllib.parse",
    "import tiktoken",
    "from tiktoken.load import load_tiktoken_bpe",
    "",
    needsKey && 'key = urllib.parse.quote(os.environ["MERGEBOOK_KEY"], safe="")',
    "encoding = tiktoken.Encoding(",
    `    "${record.model_id}",`,
    `    pat_str=${literal(record.tiktoken_pattern)},`,
    `    mergeable_ranks=load_tiktoken_bpe(${needsKey ? `f"${url.replace("://", "://key:{key}@")}"` : `"${url}"`}),`,
    `    special_tokens=${literal(record.special_tokens)},`,
    ")",
    'print(encoding.encode("Hello, world"))',
  ];
}

/** `format` is the export that a snippet reads. */
export const SNIPPETS = {
  Python: { lines: python },
  curl: { lines: curl },
  transformers: { lines: transformers, format: "huggingface" },
  tiktoken: { lines: tiktoken, format: "tiktoken" },
};
