// Type text and see how two models cut it.
import { get, post } from "./api.js";
import { h, show } from "./dom.js";
import { modelPage, nameOf, number } from "./format.js";
import { tokenView } from "./tokens.js";
import { welcome } from "./welcome.js";
import { errorBox, figure, latest, select } from "./widgets.js";

// Kept here, not in the address or in storage, so that it survives a change of view and goes nowhere else.
let text = `A tokenizer reads text as pieces it has often seen before.
Common words stay whole, but "zymurgy" falls apart.

def area(radius):
    return 3.14159 * radius ** 2

Grüße aus Köln · 你好，世界 · 🙂`;

/** The id of each model's newest version. */
async function newestIds() {
  const ids = [];
  for (;;) {
    const { models, total } = await get("models", { offset: ids.length, limit: 1000 });
    ids.push(...models.map((record) => record.model_id));
    if (ids.length >= total || !models.length) return ids;
  }
}

export async function playground(query) {
  const newest = await newestIds();
  if (!newest.length) return welcome();
  const input = h(
    "textarea.input",
    { rows: 7, spellcheck: "false", "aria-label": "Text to tokenize", oninput: update },
    text,
  );
  const special = h("input", { type: "checkbox", onchange: update });
  const first = query.get("a") ?? newest[0];
  const second = query.get("b") ?? newest.find((id) => id !== first) ?? "";
  const settings = { newest, special, chosen: remember, counted: compare };
  const panes = [pane("First model", first, settings), pane("Second model", second, { ...settings, optional: true })];

  function update() {
    text = input.value;
    for (const each of panes) each.update();
  }

  function remember() {
    history.replaceState(null, "", `#/playground?${new URLSearchParams({ a: panes[0].modelId, b: panes[1].modelId })}`);
  }

  function compare() {
    const change = panes[0].count && panes[1].count ? panes[1].count / panes[0].count - 1 : 0;
    const difference = figure(`${Math.abs(100 * change).toFixed(1)}%`, change < 0 ? "fewer tokens" : "more tokens");
    difference.classList.toggle("fewer", change < 0);
    show(panes[1].difference, change !== 0 && difference);
  }

  return h(
    "div.stack",
    h("div.row.spread", h("h1", "Playground"), h("label.row.small.muted", special, "Parse special tokens")),
    input,
    h(
      "div.columns",
      panes.map((each) => each.element),
    ),
  );
}

function pane(label, modelId, { newest, special, chosen, counted, optional }) {
  const [pickers, result, error] = [h("div.row"), h("div.stack"), errorBox()];
  const self = { modelId, count: 0, difference: h("div"), update: latest(error, encode) };
  self.element = h("section.card.stack.pane", { "aria-label": label }, pickers, error, result);

  async function encode(signal) {
    const sent = text.toWellFormed();
    const options = { tokens: true, offsets: "utf16", special: special.checked ? "parse" : "text" };
    let answer;
    try {
      answer = self.modelId && (await post("encode", { model_id: self.modelId, text: sent, ...options }, signal));
    } finally {
      if (!signal.aborted) draw(sent, answer);
    }
  }

  function draw(sent, answer) {
    self.count = answer?.count;
    counted();
    if (!answer) return show(result, !self.modelId && h("p.muted", "Choose a second model to compare the two."));
    const perToken = answer.count ? (new Blob([sent]).size / answer.count).toFixed(2) : "–";
    const figures = [figure(number(answer.count), "tokens"), figure(perToken, "bytes per token"), self.difference];
    show(result, h("div.figures", figures), tokenView(sent, answer));
  }

  const names = Object.fromEntries([...(optional ? [["", "None"]] : []), ...newest.map((id) => [id, nameOf(id)])]);
  const current = newest.find((id) => nameOf(id) === nameOf(modelId)) ?? modelId;
  const name = select(
    { "aria-label": label, onchange: () => pick(name.value) },
    { [current]: current, ...names },
    current,
  );
  const version = h("select.version", { "aria-label": `${label}'s version`, onchange: () => pick(version.value) });
  const link = h("a.small", "Details");
  show(pickers, name, version, link);

  const listVersions = latest(
    error,
    async (signal) => {
      version.hidden = link.hidden = !self.modelId;
      if (!self.modelId) return;
      link.href = modelPage(self.modelId);
      const { versions } = await get(`models/${nameOf(self.modelId)}`, {}, signal);
      const option = ({ model_id: id, version }) =>
        h("option", { value: id, selected: id === self.modelId }, `@${version}`);
      show(version, versions.filter((record) => !record.deleted).map(option));
    },
    0,
  );

  function pick(id) {
    self.modelId = id;
    chosen();
    listVersions();
    self.update();
  }

  listVersions();
  self.update();
  return self;
}
