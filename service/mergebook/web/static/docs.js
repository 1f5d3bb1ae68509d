// Shows /openapi.json in Swagger UI, with the key that this tab already has.
import { call, serverUrl } from "./core/api.js";
import { session } from "./core/session.js";

/** Swagger UI sends every field that it can make a value up for. Here a field starts with the example's, or empty. */
function keepToExamples({ parameters, requestBody }, team) {
  for (const parameter of parameters) {
    if (parameter.in === "path" && parameter.name === "team") parameter.example = team;
    if (parameter.content) Object.assign(parameter, { content: undefined, schema: { type: "string", format: "JSON" } });
  }
  const form = requestBody?.content["multipart/form-data"];
  for (const [name, schema] of Object.entries(form?.schema.properties ?? {})) {
    const { description } = schema;
    const example = form.example?.[name] ?? "";
    if (name !== "file") form.schema.properties[name] = { type: "string", description, example };
  }
  delete form?.example;
}

function withoutEmptyFields(request) {
  if (request.body instanceof FormData) {
    for (const [name, value] of [...request.body]) if (value === "") request.body.delete(name);
  }
  // Otherwise a 401 that offers Basic would open the browser's own password dialog.
  return Object.assign(request, { credentials: "omit" });
}

async function show(viewer) {
  const caller = await call({ path: "whoami" }).catch(() => null);
  const spec = { ...(await call({ path: "openapi.json" })), servers: [{ url: serverUrl }] };
  for (const operation of Object.values(spec.paths).flatMap(Object.values))
    keepToExamples(operation, caller?.team ?? "local");
  const { key } = session.get();
  const swagger = SwaggerUIBundle({
    spec,
    domNode: viewer,
    validatorUrl: null, // It would send the description to another host.
    tryItOutEnabled: true,
    deepLinking: true,
    defaultModelsExpandDepth: 0,
    requestInterceptor: withoutEmptyFields,
    onComplete: () => key && swagger.preauthorizeApiKey("bearer", key),
  });
}

const dark = matchMedia("(prefers-color-scheme: dark)");
dark.onchange = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.onchange();

const viewer = document.querySelector("#viewer");
show(viewer).catch((error) => viewer.replaceChildren(error.message));
