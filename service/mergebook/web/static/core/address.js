// The address says what is shown: `#/section/rest?options`.
import { queryOf } from "./format.js";
import { kept, session } from "./session.js";
import { store } from "./store.js";

const HOME = "#/playground";

function read() {
  const [, section = "playground", rest = "", query] = /^(?:#\/(\w+)\/?([\w./@-]*)\??(.*))?/.exec(location.hash);
  return { section, rest, options: Object.fromEntries(new URLSearchParams(query)) };
}

export const address = store(read());

/** An address holds model names and searches, so one that Back finds from under another key is dropped. */
function follow() {
  const isForeign = history.state?.session && history.state.session !== session.get().id;
  if (isForeign) history.replaceState(null, "", HOME);
  address.set(read());
}

/** Only a key that works does so: a link must still lead to its place after a mistyped key. */
export const claimAddress = () => history.replaceState({ session: session.get().id }, "");

export const linkTo = (section, rest, options) => `#/${section}${rest && `/${rest}`}${queryOf(options)}`;

export const modelLink = (modelId, options) => linkTo("models", modelId, options);

export const go = (link) => location.assign(link);

/** Changes options of the address, with no new step for Back. `undefined` removes one. */
export function setOptions(changes) {
  const { section, rest, options } = address.get();
  history.replaceState(history.state, "", linkTo(section, rest, { ...options, ...changes }));
  address.set(read());
}

/** Where the menu leads: to a section as it was left. */
export const lastPlaceIn = (section) => kept(`place in ${section}`, `#/${section}`);

addEventListener("hashchange", follow);
addEventListener("popstate", follow);
session.watch(follow);
follow();
