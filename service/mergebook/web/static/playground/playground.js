// Type a text or a chat, and see what two models make of it.
import { Welcome } from "../catalog.js";
import { linkTo } from "../core/address.js";
import { useAnswer } from "../core/answer.js";
import { html } from "../core/html.js";
import { nameOf, useModel } from "../core/models.js";
import { Tabs, Title } from "../widgets/layout.js";
import { Loaded } from "../widgets/status.js";
import { ChatView } from "./chat.js";
import { ChunkView } from "./chunks.js";
import { TextView } from "./text.js";

const VIEWS = [
  { path: "", label: "Tokens", View: TextView },
  { path: "chat", label: "Chat", View: ChatView, suits: (record) => record.chat_template },
  { path: "chunks", label: "Chunks", View: ChunkView },
];

function Bench({ models, rest, options, caller }) {
  const { label, View, suits } = VIEWS.find((view) => view.path === rest) ?? VIEWS[0];
  const suited = models.filter((record) => !suits || suits(record)).map((record) => record.model_id);
  const first = options.a || (suited[0] ?? models[0].model_id);
  const second = options.b ?? suited.find((id) => nameOf(id) !== nameOf(first)) ?? "";
  const sides = [
    { label: "First model", option: "a", id: first, models, model: useModel(first, caller) },
    { label: "Second model", option: "b", id: second, models, model: useModel(second, caller), isOptional: true },
  ];
  const links = Object.fromEntries(VIEWS.map((view) => [view.label, linkTo("playground", view.path, options)]));
  return html`
    <${Title} text="Playground"><${Tabs} label="View" links=${links} current=${label} /><//>
    <${View} sides=${sides} options=${options} />`;
}

export function Playground(props) {
  const answer = useAnswer({ path: "models", list: "models" });
  const view = (models) => html`<${models.length ? Bench : Welcome} models=${models} ...${props} />`;
  return html`<${Loaded} answer=${answer}>${view}<//>`;
}
