// Model ids, and what a caller may do with a model.
import { go, modelLink } from "./address.js";
import { useAnswer } from "./answer.js";
import { call } from "./api.js";
import { counted, date, number } from "./format.js";

/** Those that the forms offer. */
export const ROLES = ["bos", "eos", "pad"];

export const nameOf = (modelId) => modelId.split("@")[0];

export const mayWrite = (caller) => caller.role === "write" || caller.role === "admin";

export const mayChange = (caller, team) => caller.role === "admin" || (mayWrite(caller) && caller.team === team);

export const aliasesOf = (family, version) =>
  Object.keys(family.aliases).filter((alias) => family.aliases[alias] === version);

/** The columns that lists of models and of versions share. */
export const RECORD_COLUMNS = [
  ["Tokens", (record) => number(record.vocab_size), "number"],
  ["Created", (record) => date(record.created_at), "number minor"],
  ["Last used", (record) => (record.last_used_at ? date(record.last_used_at) : "–"), "number minor"],
];

/** Makes a version from another, and shows it unless the user has gone elsewhere meanwhile. */
export async function derive(record, way, body) {
  const place = location.hash;
  const stored = await call({ path: `models/${record.model_id}/${way}`, body });
  if (location.hash === place) go(modelLink(stored.model_id));
}

function versionIn({ versions, aliases }, wanted = "latest") {
  if (wanted === "latest" || wanted === "main") return versions.findLast((each) => !each.deleted) ?? versions.at(-1);
  const version = Object.hasOwn(aliases, wanted) ? aliases[wanted] : Number(wanted.replace(/^v/, ""));
  return versions.find((each) => each.version === version);
}

/** An answer whose `data` is the `record` that an id means now, and its `family`. Both come from one reading. */
export function useModel(modelId, caller) {
  const [name, wanted] = modelId.split("@");
  const parts = (name.includes("/") ? name.split("/") : [caller.team, name]).map(encodeURIComponent);
  const path = `models/${parts.join("/")}`;
  const answer = useAnswer(name && { path });
  const hasOlder = answer.data && answer.data.total > answer.data.versions.length;
  const all = useAnswer(hasOlder && { path, list: "versions" });
  if (!answer.data) return answer;
  if (hasOlder && !all.data) return all;
  const family = hasOlder
    ? { ...answer.data, versions: all.data.toSorted((a, b) => a.version - b.version) }
    : answer.data;
  const record = versionIn(family, wanted);
  return record ? { ...answer, data: { record, family } } : { error: new Error(`${name} has no @${wanted}.`) };
}

/** Why a training gave fewer tokens than were asked for, if it did. */
export function shortfall({ training, vocab_size: size, source }) {
  if (source !== "trained" || !training || size >= training.vocab_size) return null;
  const reason =
    training.stop_reason === "min_frequency"
      ? `no pair was left that occurs ${counted(training.min_frequency, "time")}`
      : "the corpus ran out of pairs to merge";
  return `It has ${number(size)} tokens, not the ${number(training.vocab_size)} asked for: ${reason}.`;
}
