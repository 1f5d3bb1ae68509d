// Shows the view that the address names.
import { accountBar, keyForm } from "./account.js";
import { get } from "./api.js";
import { catalog } from "./catalog.js";
import { create } from "./create.js";
import { h, show } from "./dom.js";
import { model } from "./model.js";
import { playground } from "./playground.js";

const main = document.querySelector("main");
let renders = 0;

function view(section, rest, query, caller) {
  if (section === "new") return create(rest, caller);
  if (section === "models") return rest ? model(rest, caller) : catalog();
  return playground(new URLSearchParams(query));
}

function failure(error) {
  return h(
    "div.card.stack.narrow",
    h("p.error", { role: "alert" }, error.message),
    h("a", { href: "#/models" }, "All models"),
  );
}

async function render() {
  const turn = ++renders;
  const [, section = "playground", rest, query] = /^(?:#\/(\w+)\/?([\w./@-]*)\??(.*))?/.exec(location.hash);
  let caller, content;
  try {
    caller = await get("whoami");
    content = await view(section, rest, query, caller);
  } catch (error) {
    content = error.status === 401 ? keyForm(render) : failure(error);
  }
  if (turn !== renders) return;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  show(document.querySelector("#account"), accountBar(caller, render));
  show(main, content);
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · Mergebook`;
  scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

addEventListener("hashchange", render);
render();
