// Lists that come a page at a time. The search and the page are in the address, so Back and a reload keep them.
import { address, setOptions } from "../core/address.js";
import { useAnswer } from "../core/answer.js";
import { number } from "../core/format.js";
import { html } from "../core/html.js";
import { Input } from "./controls.js";
import { Table } from "./layout.js";
import { Following } from "./status.js";

const TYPING_MILLISECONDS = 120;

export function SearchBox({ label }) {
  const set = (q) => setOptions({ q: q || undefined, offset: undefined });
  const value = address.use().options.q;
  return html`<${Input} type="search" placeholder=${label} aria-label=${label} value=${value} set=${set} />`;
}

/** A table of the entries in the answer's field `list`. */
export function Paged({ path, query, list, limit, again, ...table }) {
  const wanted = Number(address.use().options.offset) || 0;
  const answer = useAnswer({ path, query: { ...query, offset: wanted, limit } }, { delay: TYPING_MILLISECONDS, again });

  function page({ [list]: rows, total, more }, { query: { offset } }) {
    const end = offset + rows.length;
    const hasMore = more ?? end < total;
    const turn = (label, to, isOn) =>
      html`<button aria-disabled=${!isOn} onClick=${() => isOn && setOptions({ offset: to || undefined })}>${label}</button>`;
    const range = rows.length > 0 && `${number(offset + 1)}–${number(end)}${total ? ` of ${number(total)}` : ""}`;
    const turning = html`
      <div class="row spread">
        <span class="muted small">${range}</span>
        <div class="row">${turn("Previous", Math.max(0, offset - limit), offset > 0)}${turn("Next", end, hasMore)}</div>
      </div>`;
    return html`<${Table} empty="Nothing matches." ...${table} rows=${rows} />${(offset > 0 || hasMore) && turning}`;
  }

  return html`<${Following} answer=${answer}>${page}<//>`;
}
