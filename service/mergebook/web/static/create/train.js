// The form that trains a model.
import { linkTo } from "../core/address.js";
import { ROLES } from "../core/models.js";
import { cancelJob } from "../jobs.js";
import { choiceOf, DESCRIPTION, NAME, PATTERNS, REGEX } from "./fields.js";
import { corpusIn } from "./files.js";

/** Trimmed, and without the blank ones. */
const linesOf = (text) => text.match(/\S(?:[^\n]*\S)?/g);
const LINES = { rows: 2, class: "mono", isWide: true };
const whole = (min, placeholder) => ({ type: "number", min, placeholder });
const share = (placeholder) => ({ type: "number", min: 0, max: 1, step: "any", placeholder });
const YES_OR_NO = choiceOf("Default", ["true", "Yes"], ["false", "No"]);

/** The roles go as one object, which the first that is filled in sends. */
function roleField(role) {
  function parts(_, values) {
    const given = ROLES.map((each) => [each, values[each]?.trim()]).filter(([, text]) => text);
    return given[0][0] === role ? [["roles", JSON.stringify(Object.fromEntries(given))]] : [];
  }
  return { name: role, label: `${role.toUpperCase()} token`, hint: "One of the special tokens.", parts };
}

function weights(text) {
  const pairs = linesOf(text).map((line) => {
    const [, pattern, weight] = /^(.+?)\s*=\s*([\d.]+)$/.exec(line) ?? [];
    if (!Number(weight)) throw new Error(`In the weights, “${line}” is not of the form PATTERN = NUMBER.`);
    return [pattern, Number(weight)];
  });
  return [["weights", JSON.stringify(Object.fromEntries(pairs))]];
}

const GROUPS = [
  {
    fields: [
      NAME,
      {
        name: "vocab_size",
        label: "Vocabulary size",
        required: true,
        ...whole(256),
        hint: "All ids, special tokens too.",
      },
      {
        name: "special_tokens",
        label: "Special tokens",
        hint: "One on each line.",
        placeholder: "<|endoftext|>",
        ...LINES,
        parts: (text) => [["special_tokens", JSON.stringify(linesOf(text))]],
      },
      DESCRIPTION,
    ],
  },
  {
    title: "Reading the corpus",
    fields: [
      { name: "text_field", label: "Text field or column", placeholder: "text", hint: "CSV and TSV need it." },
      { name: "charset", label: "Charset", placeholder: "utf-8" },
      {
        name: "weights",
        label: "Weights",
        hint: "On each line, files as listed above, and for how many copies they stand.",
        placeholder: "corpus/ko/** = 3",
        ...LINES,
        parts: weights,
      },
    ],
  },
  {
    title: "Splitting and normalizing",
    fields: [
      { name: "symbols", label: "Start from", ...choiceOf("bytes", ["characters", "characters, as SentencePiece"]) },
      { name: "character_coverage", label: "Character coverage", ...share(0.9995), hint: "Only with characters." },
      { name: "pattern", label: "Split pattern", ...choiceOf("Default", ...PATTERNS) },
      REGEX,
      { name: "digits", label: "Most digits in a piece", ...whole(1), max: 16 },
      {
        name: "normalize",
        label: "Normalize",
        ...choiceOf("No", "NFC", "NFKC", "lowercase", "NFC, lowercase", "NFKC, lowercase"),
        parts: (steps) => steps.split(", ").map((step) => ["normalize", step]),
      },
      { name: "superwords", label: "Share of superwords", ...share(0), hint: "Tokens that span words, such as 0.2." },
    ],
  },
  {
    title: "Roles and spare tokens",
    fields: [
      ...ROLES.map(roleField),
      { name: "reserved_tokens", label: "Spare special tokens", ...whole(0, 0) },
      { name: "add_bos", label: "Template adds BOS", ...YES_OR_NO },
      { name: "add_eos", label: "Template adds EOS", ...YES_OR_NO },
    ],
  },
  {
    title: "Merging",
    fields: [
      {
        name: "base",
        label: "Model to extend",
        placeholder: "team/name@1",
        hint: "Its ids keep their meaning.",
        isWide: true,
      },
      { name: "min_frequency", label: "Minimum frequency", ...whole(1, 1) },
      { name: "max_token_bytes", label: "Longest token, in bytes", ...whole(1, 256) },
      { name: "pair_count", label: "Pair count", ...choiceOf("non_overlapping", "overlapping") },
      { name: "tie_break", label: "Tie break", ...choiceOf("first_seen", "lowest_ids") },
    ],
  },
];

export const TRAIN = {
  verb: "Train",
  title: "Train a model",
  path: "train?wait=false",
  files: { label: "Corpus", hint: "Text, JSONL, CSV, TSV, tar or tally files, also compressed.", inFolder: corpusIn },
  groups: GROUPS,
  initial: { vocab_size: "32768" },
  afterUpload: "Counting",
  linkOf: (job) => linkTo("jobs", job.job_id),
  undo: (job) => cancelJob(job.job_id),
};
