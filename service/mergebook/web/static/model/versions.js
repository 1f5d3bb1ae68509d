// A model's versions, which its team can delete and restore.
import { modelLink } from "../core/address.js";
import { change, useAction } from "../core/answer.js";
import { html } from "../core/html.js";
import { aliasesOf, nameOf, RECORD_COLUMNS } from "../core/models.js";
import { agreement } from "../widgets/confirm.js";
import { Badges, Card, Table } from "../widgets/layout.js";
import { Failure } from "../widgets/status.js";
import { origin } from "./details.js";

async function deleteVersion({ model_id: id }) {
  const consequence = "Every request that names it will fail, for all teams, until it is restored.";
  await agreement(`Delete ${id}?`, consequence, "Delete");
  const request = { path: `models/${id}`, method: "DELETE" };
  await change(request).catch(async (error) => {
    if (error.code !== "in_use") throw error;
    const [users] = error.message.split(". ");
    await agreement("Other teams use it", `${users}. Their requests will fail.`, "Delete anyway");
    await change({ ...request, query: { force: true } });
  });
}

async function restoreVersion({ model_id: id, version }, family) {
  const becomesNewest = family.versions.every((each) => each.deleted || each.version < version);
  const consequence = `It becomes the newest version, which whoever names only ${nameOf(id)} gets from then on.`;
  if (becomesNewest) await agreement(`Restore ${id}?`, consequence, "Restore");
  await change({ path: `models/${id}/restore`, method: "POST" });
}

export function Versions({ record, family, isOwner }) {
  const action = useAction();

  function label({ model_id: id, version, deleted, purged }) {
    const link = modelLink(id, { tab: deleted ? "versions" : undefined });
    const name = id === record.model_id ? html`<b>@${version}</b>` : html`<a href=${link}>@${version}</a>`;
    const state = deleted && html`<span class="badge cancelled">${purged ? "purged" : "deleted"}</span>`;
    return html`<div class="row">${name}<${Badges} names=${aliasesOf(family, version)} />${state}</div>`;
  }

  function control(each) {
    if (!isOwner || each.purged) return null;
    if (aliasesOf(family, each.version).length) return html`<span class="muted small">has an alias</span>`;
    const [verb, work] = each.deleted ? ["Restore", restoreVersion] : ["Delete", deleteVersion];
    return html`<button aria-label="${verb} @${each.version}" onClick=${action.doing(() => work(each, family))}>${verb}</button>`;
  }

  const columns = [["Version", label], ["Origin", origin, "minor"], ...RECORD_COLUMNS, ["", control, "number"]];
  return html`
    <${Card} title="Versions">
      <${Failure} of=${action} />
      <${Table} columns=${columns} rows=${family.versions.toReversed()} keyOf=${(each) => each.version} />
    <//>`;
}
