// One version of a model, among its other versions.
import { linkTo, modelLink } from "../core/address.js";
import { html } from "../core/html.js";
import { aliasesOf, mayChange, nameOf, shortfall, useModel } from "../core/models.js";
import { Badges, Tabs, Title } from "../widgets/layout.js";
import { Loaded } from "../widgets/status.js";
import { Activity } from "./activity.js";
import { Aliases } from "./aliases.js";
import { Amend } from "./amend.js";
import { ChatTemplate, Details, Figures, Training } from "./details.js";
import { Sharing } from "./sharing.js";
import { Size } from "./size.js";
import { UseIt } from "./use.js";
import { Versions } from "./versions.js";
import { Vocabulary } from "./vocabulary.js";

const Overview = (model) => html`
  <${Figures} ...${model} />
  ${shortfall(model.record) && html`<p class="notice">${shortfall(model.record)}</p>`}
  <${UseIt} ...${model} />
  <div class="columns">
    <div class="stack"><${Details} ...${model} /><${Training} ...${model} /></div>
    <div class="stack"><${ChatTemplate} ...${model} /><${Size} ...${model} /><${Amend} ...${model} /></div>
  </div>`;

const Management = (model) => html`
  <${Versions} ...${model} />
  <div class="columns"><${Aliases} ...${model} /><${Sharing} ...${model} /></div>`;

// A deleted version has only those that are about the model's name.
const TABS = [
  { label: "Overview", View: Overview },
  { label: "Vocabulary", tab: "vocabulary", View: Vocabulary },
  { label: "Versions", tab: "versions", View: Management, isAboutName: true },
  { label: "Activity", tab: "activity", View: Activity, isAboutName: true },
];

function Version({ record, family, rest, options, caller }) {
  const id = record.model_id;
  const tabs = TABS.filter((each) => each.isAboutName || !record.deleted);
  const { label, View, isAboutName } = tabs.find((each) => each.tab === options.tab) ?? tabs[0];
  const links = Object.fromEntries(tabs.map(({ label, tab }) => [label, modelLink(rest, { tab })]));
  const model = { name: nameOf(id), record, family, options, caller, isOwner: mayChange(caller, record.team) };
  const gone = record.purged ? "This version was erased for good." : "This version is deleted, and cannot be used.";
  return html`
    <${Title} text=${id} badges=${html`<${Badges} names=${aliasesOf(family, record.version)} />`}>
      ${!record.deleted && html`<a class="button primary" href=${linkTo("playground", "", { a: id })}>Try it</a>`}
    <//>
    ${record.description && html`<p class="muted">${record.description}</p>`}
    ${record.deleted && html`<p class="notice">${gone}</p>`}
    <div><${Tabs} label="Parts of the model" links=${links} current=${label} /></div>
    <${View} key=${isAboutName ? label : id} ...${model} />`;
}

export function Model(props) {
  const answer = useModel(props.rest, props.caller);
  return html`<${Loaded} answer=${answer}>${(found) => html`<${Version} ...${found} ...${props} />`}<//>`;
}
