// The form that imports a tokenizer.
import { modelLink } from "../core/address.js";
import { choiceOf, DESCRIPTION, NAME, PATTERNS, REGEX } from "./fields.js";
import { tokenizerIn } from "./files.js";

const GROUPS = [
  { fields: [{ ...NAME, isWide: true }, DESCRIPTION] },
  {
    title: "For a rank file that is not OpenAI's",
    fields: [
      { name: "pattern", label: "Split pattern", ...choiceOf("Not given", ...PATTERNS) },
      REGEX,
      { name: "special_tokens", label: "Special tokens, as JSON", placeholder: '{"<|end|>": 128001}', isWide: true },
    ],
  },
];

export const IMPORT = {
  verb: "Import",
  title: "Import a tokenizer",
  path: "import",
  files: {
    label: "Tokenizer files",
    hint: "A model's folder brings its chat template, roles and length; only the tokenizer's files are sent.",
    inFolder: tokenizerIn,
  },
  groups: GROUPS,
  initial: {},
  afterUpload: "Checking",
  linkOf: (record) => modelLink(record.model_id),
  undo: (record) => Promise.reject(new Error(`Too late to cancel: it was stored as ${record.model_id}.`)),
};
