// Calls to the server. Paths are relative, so the page also works under a proxy's prefix.

const KEY = "mergebook.key";
const UNREACHABLE = "The server did not answer. Check that it is running, then try again.";

export const serverUrl = new URL(".", location.href).href.replace(/\/$/, "");

// Session storage forgets the key when the tab closes.
export const hasKey = () => KEY in sessionStorage;
export const setKey = (key) => (key ? sessionStorage.setItem(KEY, key) : sessionStorage.removeItem(KEY));

function authorization() {
  return hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
}

function refusal(status, body) {
  let detail = `The server answered ${status}.`;
  try {
    detail = JSON.parse(body).detail ?? detail;
  } catch {
    // A proxy's error page has no detail.
  }
  return Object.assign(new Error(detail), { status });
}

async function send(method, path, { query = {}, body, signal }) {
  const headers = { ...authorization(), ...(body && { "Content-Type": "application/json" }) };
  // Without "omit", a 401 that offers Basic would open the browser's own password dialog.
  const options = { method, headers, signal, credentials: "omit", body: body && JSON.stringify(body) };
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, options).catch((error) => {
    throw signal?.aborted ? error : new Error(UNREACHABLE);
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export const get = async (path, query, signal) => (await send("GET", path, { query, signal })).json();
export const post = async (path, body, signal) => (await send("POST", path, { body, signal })).json();
export const probe = (path, query, signal) =>
  send("GET", path, { query, signal }).then((answer) => answer.body.cancel());
export const remove = (path) => send("DELETE", path, {});

/** A plain link could not send the key. */
export async function download(path, query) {
  const response = await send("GET", path, { query });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = /filename="?([^";]+)/.exec(response.headers.get("Content-Disposition"))[1];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Posts a form with files. fetch() cannot report an upload's progress. */
export function upload(path, form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", path);
    for (const [name, value] of Object.entries(authorization())) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () =>
      request.status < 300 ? resolve(JSON.parse(request.response)) : reject(refusal(request.status, request.response));
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}
