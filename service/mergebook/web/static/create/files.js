// Choosing files or a folder. Each is `{path, file}`. The rules are the server's, and so the command line's.
import { useAnswer } from "../core/answer.js";
import { counted, size, sum } from "../core/format.js";
import { html, useRef, useState } from "../core/html.js";
import { Failure } from "../widgets/status.js";

const MAX_LISTED = 8;

/** The path below the chosen folder, in parts. */
const inner = ({ path }) => path.split("/").slice(1);

/** As the command line orders a folder: entry by entry, by code point. The order decides ties in training. */
function inFolderOrder(files) {
  const sortKey = ({ path }) => String.fromCharCode(...new TextEncoder().encode(path.replaceAll("/", "\0")));
  const keyed = files.map((each) => [sortKey(each), each]);
  return keyed.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, each]) => each);
}

export function corpusIn(files, rules) {
  const leftOut = new RegExp(`^(?:${rules.left_out_of_corpus})$`);
  return files.filter((each) => !inner(each).some((part) => leftOut.test(part)));
}

/** A repository's folder also holds weights, which must not be sent. */
export function tokenizerIn(files, rules) {
  const patterns = rules.tokenizer_files.map((glob) => glob.replaceAll(".", "\\.").replaceAll("*", "[^/]*"));
  const wanted = new RegExp(`^(?!(?:.*/)?\\.)(?:${patterns.join("|")})$`);
  return files.filter((each) => wanted.test(inner(each).join("/")));
}

function Listing({ files, set }) {
  const entry = ({ path, file }) =>
    html`<li class="row spread"><code>${path}</code><span class="muted">${size(file.size)}</span></li>`;
  return html`
    <ul class="small">
      ${files.slice(0, MAX_LISTED).map(entry)}
      ${files.length > MAX_LISTED && html`<li class="muted">and ${files.length - MAX_LISTED} more</li>`}
    </ul>
    <div class="row spread small">
      <b>${counted(files.length, "file")}, ${size(sum(files, ({ file }) => file.size))}</b>
      <button type="button" class="quiet" onClick=${() => set([])}>Clear</button>
    </div>`;
}

/** `inFolder(files, rules)` picks those of a folder's files that count. */
export function FileChooser({ label, hint, inFolder, files, set }) {
  const rules = useAnswer({ path: "static/file-rules.json" });
  const [error, setError] = useState(null);
  const [fileInput, folderInput] = [useRef(), useRef()];

  function add(chosen, isFolder) {
    const all = [...chosen].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
    const added = isFolder ? inFolderOrder(inFolder(all, rules.data)) : all;
    const paths = new Set(added.map(({ path }) => path));
    set([...files.filter(({ path }) => !paths.has(path)), ...added]);
    setError(isFolder && !added.length && new Error(`That folder holds no ${label.toLowerCase()}.`));
  }

  function take({ target }) {
    add(target.files, target === folderInput.current);
    target.value = ""; // So that the same file can be chosen again, once it is mended.
  }

  function drop(event) {
    event.preventDefault();
    const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
    if (hasFolder) setError(new Error("For a folder, press “Add a folder”."));
    else add(event.dataTransfer.files, false);
  }

  return html`
    <div class="field" role="group" aria-label=${label}>
      <span>${label}</span>
      <div class="drop stack" onDragOver=${(event) => event.preventDefault()} onDrop=${drop}>
        <div class="row">
          <button type="button" onClick=${() => fileInput.current.click()}>Add files</button>
          <button type="button" disabled=${!rules.data} onClick=${() => folderInput.current.click()}>Add a folder</button>
          <span class="muted small">or drop files here</span>
        </div>
        ${files.length > 0 && html`<${Listing} files=${files} set=${set} />`}
      </div>
      <input ref=${fileInput} type="file" multiple hidden onChange=${take} />
      <input ref=${folderInput} type="file" webkitdirectory hidden onChange=${take} />
      <p class="muted small">${hint}</p>
      <${Failure} of=${error ? { error } : rules} />
    </div>`;
}
