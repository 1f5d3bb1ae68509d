// A list with a search box, shown a page at a time.
import { h, show } from "./dom.js";
import { number } from "./format.js";
import { errorBox, latest } from "./widgets.js";

/** `load({q, offset, limit}, signal)` gives {total, content}. */
export function pager(label, limit, load) {
  let offset = 0;
  const [results, range, error] = [h("div"), h("span.muted.small", { role: "status" }), errorBox()];
  const search = h("input", { type: "search", placeholder: label, "aria-label": label, oninput: () => turn(0) });
  const previous = h("button", { onclick: () => turn(Math.max(0, offset - limit)) }, "Previous");
  const next = h("button", { onclick: () => turn(offset + limit) }, "Next");

  const refresh = latest(error, async (signal) => {
    const { total, content } = await load({ ...(search.value && { q: search.value }), offset, limit }, signal);
    if (signal.aborted) return;
    show(results, total > 0 && content);
    const last = Math.min(offset + limit, total);
    show(range, total ? `${number(offset + 1)}–${number(last)} of ${number(total)}` : "Nothing matches.");
    previous.hidden = next.hidden = total <= limit;
    previous.disabled = offset === 0;
    next.disabled = last === total;
  });

  function turn(to) {
    offset = to;
    refresh();
  }

  refresh();
  return h("div.stack", search, error, results, h("div.row.spread", range, h("div.row", previous, next)));
}
