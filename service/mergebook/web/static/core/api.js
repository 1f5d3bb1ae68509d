// Calls to the server. Paths are relative, so the page also works under a gateway's prefix.
import { queryOf } from "./format.js";
import { changeKey, session } from "./session.js";

export const serverUrl = new URL(".", location.href).href.replace(/\/$/, "");

export const authorization = ({ key }) => (key ? { Authorization: `Bearer ${key}` } : {});

export const unreachable = () => new Error("The server did not answer. Check that it is running, then try again.");

/** The error for an answer that is no success. A 401 also ends the session that it was meant for. */
export function refusal(sender, status, body) {
  let problem = {};
  try {
    problem = JSON.parse(body);
  } catch {
    // A gateway's error page has no detail.
  }
  if (status === 401 && sender.key && sender === session.get()) {
    changeKey(null, problem.code === "key_expired" ? "That key has expired." : "That key is unknown or revoked.");
  }
  return Object.assign(new Error(problem.detail ?? `The server answered ${status}.`), { status, code: problem.code });
}

// JSON can hold half a surrogate pair, but no text can.
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

async function send({ path, query, body, method = body ? "POST" : "GET" }, signal) {
  const sender = session.get();
  const response = await fetch(path + queryOf(query), {
    method,
    headers: { ...authorization(sender), ...(body && { "Content-Type": "application/json" }) },
    body: body && JSON.stringify(body, wellFormed),
    signal: AbortSignal.any([sender.ending.signal, signal].filter(Boolean)),
    cache: "no-store",
    // Otherwise a 401 that offers Basic would open the browser's own password dialog.
    credentials: "omit",
  }).catch(() => Promise.reject(unreachable()));
  if (!response.ok) throw refusal(sender, response.status, await response.text());
  return response;
}

/** `request` has `path`, and may have `query`, `body` and `method`. */
export async function call(request, signal) {
  const response = await send(request, signal);
  return response.status === 204 ? null : response.json().catch(() => Promise.reject(unreachable()));
}

/** A plain link could not send the key. */
export async function download(request, filename) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send(request)).blob());
  link.download = filename;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Every entry of a list that comes in pages. */
export async function callForAll({ path, query, list }, signal) {
  const entries = [];
  for (;;) {
    const page = await call({ path, query: { ...query, offset: entries.length, limit: 1000 } }, signal);
    entries.push(...page[list]);
    if (!page[list].length || !(page.more ?? entries.length < page.total)) return entries;
  }
}
