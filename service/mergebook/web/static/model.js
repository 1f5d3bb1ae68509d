// One version of a model, among its other versions.
import { get } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { date, modelPage, nameOf, number, visible } from "./format.js";
import { usage } from "./usage.js";
import { vocabulary } from "./vocabulary.js";
import { card, figure, table } from "./widgets.js";

const MAX_SPECIALS_SHOWN = 8;

const link = (modelId, label = modelId) => h("a", { href: modelPage(modelId) }, label);

function aliasBadges(record, aliases) {
  const names = Object.keys(aliases).filter((alias) => aliases[alias] === record.version);
  return names.map((alias) => h("span.badge", alias));
}

function versions(current, family) {
  const rows = family.versions
    .toSorted((a, b) => b.version - a.version)
    .map((record) => {
      const label = `@${record.version}`;
      const name = record.deleted ? h("s.muted", label) : link(record.model_id, label);
      return [
        h("div.row", record.model_id === current.model_id ? h("b", label) : name, aliasBadges(record, family.aliases)),
        record.parent ? link(record.parent) : h("span.muted", record.format ? `${record.format} file` : "a corpus"),
        number(record.vocab_size),
        date(record.created_at),
      ];
    });
  const moves = family.history.map((move) => [
    move.alias,
    move.version ? `@${move.version}` : "removed",
    move.moved_by,
    date(move.moved_at),
  ]);
  return card(
    "Versions",
    h("div.versions", table(["Version", "Made from", "Tokens", "Created"], rows, [2, 3])),
    moves.length > 0 &&
      h("details", h("summary.small", "Alias history"), table(["Alias", "Moved to", "By", "When"], moves, [3])),
  );
}

function specials(record) {
  const all = Object.entries(record.special_tokens);
  const shown = all
    .slice(0, MAX_SPECIALS_SHOWN)
    .map(([text, id]) => [h("span.piece", { title: id }, visible(text)), " "]);
  return all.length ? [shown, all.length > shown.length && `and ${number(all.length - shown.length)} more`] : "none";
}

function facts(entries) {
  return h(
    "dl.facts",
    entries.map(([name, value]) => (value ? [h("dt", name), h("dd", value)] : null)),
  );
}

function details(record, { sharing }) {
  const entries = Object.entries({
    Created: `${date(record.created_at)} by ${record.created_by}`,
    "Shared with": sharing.teams.includes("*") ? "every team" : sharing.teams.join(", ") || "no other team",
    "Special tokens": specials(record),
    "Round trip": record.lossless ? "decoding gives the text back" : "decoding may change the text",
    "Split by": record.patterns.length > 0 && record.patterns.map((pattern) => h("p", h("code", pattern))),
    Fingerprint: h("code", record.fingerprint),
  });
  return card("Details", facts(entries));
}

function training(summary) {
  const plain = (value) => (typeof value === "number" ? number(value) : visible(String(value)));
  const scalars = Object.entries(summary).filter(([, value]) => typeof value !== "object");
  return card("Corpus and options", facts(scalars.map(([name, value]) => [h("code", name), plain(value)])));
}

export async function model(modelId, caller) {
  const record = await get(`models/${modelId.includes("@") ? modelId : `${modelId}@latest`}`);
  const id = record.model_id;
  const [family, curve] = await Promise.all([get(`models/${nameOf(id)}`), get(`models/${id}/curve`)]);
  const perToken = record.training?.bytes_per_token;
  return h(
    "div.stack",
    h(
      "div.row.spread",
      h("div.row", h("h1", id), aliasBadges(record, family.aliases)),
      h("a.button.primary", { href: `#/playground?a=${id}` }, "Try it"),
    ),
    record.description ? h("p.muted", record.description) : null,
    h(
      "div.figures",
      figure(number(record.vocab_size), "tokens"),
      figure(number(record.merge_count), "merges"),
      perToken ? figure(perToken.toFixed(2), "bytes per token") : null,
    ),
    usage(record, !caller.open),
    h(
      "div.columns",
      h("div.stack", chart(record, curve.points, caller.role !== "read"), vocabulary(id)),
      h("div.stack", versions(record, family), details(record, family), record.training && training(record.training)),
    ),
  );
}
