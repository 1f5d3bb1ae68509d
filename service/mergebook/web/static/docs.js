// Renders /openapi.json as a reference.
import { get } from "./api.js";
import { h, show } from "./dom.js";
import { attempt, errorBox, table } from "./widgets.js";

const main = document.querySelector("main");
let spec;

/** Text with its `code` spans. */
const prose = (text = "") => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));

const resolve = (node) =>
  node.$ref
    ? node.$ref
        .split("/")
        .slice(1)
        .reduce((parent, key) => parent[key], spec)
    : node;

const alternatives = (schema) => (schema.anyOf ?? schema.oneOf)?.filter((each) => each.type !== "null");

function typeName(reference) {
  const schema = resolve(reference);
  if (alternatives(schema)) return alternatives(schema).map(typeName).join(" or ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.type === "array") return `[${typeName(schema.items ?? {})}]`;
  return schema.format === "binary" ? "file" : (schema.type ?? "any");
}

function row(name, schema, required, description) {
  const about = description ?? schema.description ?? alternatives(schema)?.[0].description;
  const fallback = schema.default != null && [" Default: ", h("code", JSON.stringify(schema.default))];
  return [
    [h("code", name), required && [" ", h("span.badge", "required")]],
    typeName(schema),
    [prose(about), fallback],
  ];
}

/** A row for each field, and for the fields inside it. */
function fieldRows(reference, prefix = "", depth = 0) {
  const schema = resolve(reference);
  if (depth > 3) return [];
  if (alternatives(schema)) return alternatives(schema).flatMap((each) => fieldRows(each, prefix, depth));
  if (schema.items) return fieldRows(schema.items, prefix.replace(/\.$/, "[]."), depth);
  return Object.entries(schema.properties ?? {}).flatMap(([name, property]) => [
    row(prefix + name, property, schema.required?.includes(name)),
    ...fieldRows(property, `${prefix}${name}.`, depth + 1),
  ]);
}

const fields = (rows) => rows.length > 0 && table(["Field", "Type", "Meaning"], rows);

function bodies(title, content = {}) {
  return Object.entries(content).map(([type, { schema = {} }]) => [
    h("h3", title, " ", h("code.muted", type)),
    fields(fieldRows(schema)),
  ]);
}

function route({ method, path, operation }) {
  const parameters = (operation.parameters ?? []).map(resolve);
  const responses = Object.entries(operation.responses).map(([status, response]) => [status, resolve(response)]);
  const failures = responses.map(([status]) => status).filter((status) => !status.startsWith("2"));
  const successes = responses.filter(([status]) => status.startsWith("2"));
  return h(
    "details.route",
    h(
      "summary",
      h(`span.badge.method.${method}`, method.toUpperCase()),
      h("code", path),
      h("span.muted", prose(operation.summary)),
    ),
    h(
      "div.stack",
      operation.description ? h("p", prose(operation.description)) : null,
      bodies("Request", operation.requestBody?.content),
      parameters.length > 0 && h("h3", "Parameters"),
      fields(parameters.map((each) => row(each.name, each.schema, each.required, each.description))),
      successes.map(([status, { content }]) =>
        content ? bodies(`Answer ${status}`, content) : h("h3", `Answer ${status}`),
      ),
      failures.length > 0 && h("p.muted.small", `Errors are application/problem+json: ${failures.join(", ")}.`),
    ),
  );
}

async function render() {
  spec = await get("openapi.json");
  const routes = Object.entries(spec.paths).flatMap(([path, item]) =>
    Object.entries(item)
      .filter(([, operation]) => operation.responses)
      .map(([method, operation]) => ({ method, path, operation })),
  );
  const groups = Map.groupBy(routes, ({ operation }) => operation.tags?.[0] ?? "routes");
  show(
    main,
    h(
      "div.stack",
      h("div.row.spread", h("h1", `${spec.info.title} API`), h("a.button", { href: "openapi.json" }, "openapi.json")),
      h("p.muted", prose(spec.info.description)),
      [...groups].map(([name, members]) => [h("h2.group", name), h("div.card.routes", members.map(route))]),
    ),
  );
}

attempt(main.appendChild(errorBox()), render);
