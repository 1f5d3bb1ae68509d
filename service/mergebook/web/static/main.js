// Shows the view that the address names, to whoever the key names.
import { Account, KeyForm } from "./account.js";
import { Catalog } from "./catalog.js";
import { address, claimAddress, lastPlaceIn, linkTo } from "./core/address.js";
import { useAnswer } from "./core/answer.js";
import { html, render, useErrorBoundary, useLayoutEffect, useRef } from "./core/html.js";
import { mayWrite } from "./core/models.js";
import { session } from "./core/session.js";
import { Create } from "./create/create.js";
import { Jobs } from "./jobs.js";
import { Model } from "./model/model.js";
import { Playground } from "./playground/playground.js";
import { Confirmation } from "./widgets/confirm.js";
import { Failure, Loaded } from "./widgets/status.js";

// So soon is a page that nobody touches cleared after its key is revoked.
const KEY_CHECK_MILLISECONDS = 30_000;

const Models = (props) => html`<${props.rest ? Model : Catalog} ...${props} />`;
const Nowhere = () => html`<${Failure} of=${{ error: new Error("There is no page at this address.") }} />`;

const SECTIONS = new Map([
  ["playground", { label: "Playground", View: Playground }],
  ["models", { label: "Models", View: Models }],
  ["jobs", { label: "Jobs", View: Jobs }],
  ["new", { label: "Create", View: Create, isFor: mayWrite }],
]);

function Menu({ caller, current }) {
  const offered = [...SECTIONS].filter(([, { isFor }]) => caller && (isFor?.(caller) ?? true));
  const link = ([section, { label }]) =>
    html`<a href=${lastPlaceIn(section).get()} aria-current=${section === current ? "page" : null}>${label}</a>`;
  return html`<nav aria-label="Main">${offered.map(link)}<a href="docs">API</a></nav>`;
}

function Section({ section, ...props }) {
  const [error] = useErrorBoundary((cause) => reportError(cause));
  useLayoutEffect(() => {
    if (!history.state) claimAddress();
  });
  if (error) return html`<${Failure} of=${{ error }} />`;
  return html`<${SECTIONS.get(section)?.View ?? Nowhere} ...${props} />`;
}

function Page() {
  const { section, rest, options } = address.use();
  // The playground's views are tabs, which keep the focus and the models.
  const place = section === "playground" ? section : `${section}/${rest}`;
  const identity = useAnswer({ path: "whoami" }, { again: () => KEY_CHECK_MILLISECONDS, occasion: place });
  const needsKey = identity.error?.status === 401;
  const main = useRef();
  if (!rest || section === "playground" || section === "new") lastPlaceIn(section).set(linkTo(section, rest, options));

  useLayoutEffect(() => {
    scrollTo(0, 0);
    if (!needsKey) main.current.focus({ preventScroll: true });
  }, [place]);

  const view = (caller) => html`<${Section} key=${place} ...${{ section, rest, options, caller }} />`;
  return html`
    <header class="top">
      <a class="brand" href="#/playground"><img src="static/icon.svg" alt="" width="26" height="26" />Mergebook</a>
      <${Menu} caller=${identity.data} current=${section} />
      <${Account} caller=${identity.data} />
    </header>
    <main ref=${main} class="stack" tabindex="-1">
      ${needsKey ? html`<${KeyForm} />` : html`<${Loaded} answer=${identity}>${view}<//>`}
    </main>
    <${Confirmation} place=${linkTo(section, rest, options)} />`;
}

/** Each session gets a page of its own, so no view's state can pass from one key to the next. */
const App = () => html`<${Page} key=${session.use().id} />`;

render(html`<${App} />`, document.body);
