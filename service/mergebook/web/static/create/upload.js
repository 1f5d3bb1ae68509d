// Posts a form with files. fetch() cannot report an upload's progress.
import { authorization, refusal, unreachable } from "../core/api.js";
import { session } from "../core/session.js";

// With no progress for so long, the last report is still true.
const STALL_MILLISECONDS = 400;

/** The options, then the files: the server checks the options before it reads a corpus. */
function formOf(fields, files) {
  const form = new FormData();
  for (const [name, value] of fields) form.append(name, value);
  // Browsers guess media types badly, so the server goes by the file's name.
  for (const { path, file } of files) form.append("file", file.slice(0, file.size, "application/octet-stream"), path);
  return form;
}

/**
 * Gives the server's `answer`, and `stop()`. The server stores nothing of a form that is cut off, and `answer` is then
 * null. Once the whole form has left it may be stored, so from then on `stop()` lets the answer come.
 */
export function upload(path, fields, files, onProgress) {
  const sender = session.get();
  const request = new XMLHttpRequest();
  let isWhole = false;
  let isStopping = false;
  const cutOff = () => isStopping && !isWhole && request.abort();
  const warn = (event) => event.preventDefault();

  request.upload.onprogress = ({ loaded, total }) => {
    isWhole = loaded === total;
    onProgress(loaded / total);
    cutOff();
  };
  const answer = new Promise((resolve, reject) => {
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else reject(refusal(sender, request.status, request.response));
    };
    request.onerror = () => reject(unreachable());
    request.onabort = () => resolve(null);
  });
  sender.ending.signal.addEventListener("abort", () => request.abort());
  addEventListener("beforeunload", warn);
  request.onloadend = () => removeEventListener("beforeunload", warn);
  request.open("POST", path);
  for (const [name, value] of Object.entries(authorization(sender))) request.setRequestHeader(name, value);
  request.send(formOf(fields, files));

  function stop() {
    isStopping = true;
    setTimeout(cutOff, STALL_MILLISECONDS);
  }

  return { answer: answer.then(JSON.parse), stop };
}
