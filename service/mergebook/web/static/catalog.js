// The list of models.
import { get } from "./api.js";
import { h } from "./dom.js";
import { date, modelPage, nameOf, number } from "./format.js";
import { pager } from "./pager.js";
import { welcome } from "./welcome.js";
import { table } from "./widgets.js";

function row(record) {
  const link = h("a", { href: modelPage(record.model_id) }, h("b", nameOf(record.model_id)));
  return [
    [link, h("p.description.muted.small", record.description)],
    `@${record.version}`,
    h(
      "div.row",
      Object.entries(record.aliases).map(([alias, version]) => h("span.badge", `${alias} → ${version}`)),
    ),
    number(record.vocab_size),
    record.training?.bytes_per_token?.toFixed(2) ?? "–",
    date(record.created_at),
  ];
}

async function load(query, signal) {
  const { models, total } = await get("models", query, signal);
  return {
    total,
    content: table(["Model", "Newest", "Aliases", "Tokens", "Bytes per token", "Created"], models.map(row), [3, 4, 5]),
  };
}

export async function catalog() {
  if (!(await get("models", { limit: 1 })).total) return welcome();
  return h(
    "div.stack",
    h("div.row.spread", h("h1", "Models"), h("a.button.primary", { href: "#/new" }, "New model")),
    h("section.card.catalog", pager("Search models", 25, load)),
  );
}
