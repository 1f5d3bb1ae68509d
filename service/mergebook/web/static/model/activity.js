// Who used a model, and who changed it.
import { setOptions } from "../core/address.js";
import { useAnswer } from "../core/answer.js";
import { date, number, sum } from "../core/format.js";
import { html } from "../core/html.js";
import { nameOf } from "../core/models.js";
import { Switch } from "../widgets/controls.js";
import { Card, Table } from "../widgets/layout.js";
import { Paged } from "../widgets/paging.js";
import { Loaded } from "../widgets/status.js";
import { Bars } from "./charts.js";

const PERIODS = { "30 days": 30, "90 days": 90, "1 year": 365 };
const DAY_MILLISECONDS = 86_400_000;

const versionOf = (modelId) => modelId.slice(nameOf(modelId).length);
const total = (rows, field) => sum(rows, (row) => row[field]);

/** In UTC, as the server counts. */
const lastDays = (count) =>
  Array.from({ length: count }, (_, at) =>
    new Date(Date.now() - (count - 1 - at) * DAY_MILLISECONDS).toISOString().slice(0, 10),
  );

const USERS = [
  ["Team", (rows) => rows[0].team],
  ["Version", (rows) => versionOf(rows[0].model_id)],
  ["Requests", (rows) => number(total(rows, "requests")), "number"],
  ["Tokens", (rows) => number(total(rows, "tokens")), "number"],
  ["Last day", (rows) => rows[0].day, "number minor"],
];

function UsageRows({ rows, days }) {
  if (!rows.length) return html`<p class="muted">No use in this time.</p>`;
  const byDay = Map.groupBy(rows, (row) => row.day);
  const users = [...Map.groupBy(rows, (row) => `${row.team} ${row.model_id}`).values()];
  const chart = (label, field) => html`
    <div><h3>${label}</h3><${Bars} label=${label} days=${days.map((day) => [day, total(byDay.get(day) ?? [], field)])} /></div>`;
  return html`
    <div class="columns">${chart("Requests a day", "requests")}${chart("Tokens a day", "tokens")}</div>
    <${Table} columns=${USERS} rows=${users.sort((a, b) => total(b, "requests") - total(a, "requests"))} />`;
}

function Usage({ name, options, title }) {
  const period = Object.keys(PERIODS).find((each) => each === options.period) ?? "30 days";
  const days = lastDays(PERIODS[period]);
  const answer = useAnswer({ path: "usage", query: { model: name, since: days[0] }, list: "usage" });
  const choose = (chosen) => setOptions({ period: chosen });
  const choice = html`<${Switch} label="Period" choices=${Object.keys(PERIODS)} value=${period} set=${choose} />`;
  return html`
    <${Card} title=${title} aside=${choice}>
      <${Loaded} answer=${answer}>${(rows) => html`<${UsageRows} rows=${rows} days=${days} />`}<//>
    <//>`;
}

function aliasChange(alias, { previous, version }) {
  if (!version) return `Removed ${alias}`;
  return previous ? `Moved ${alias} from @${previous} to @${version}` : `Set ${alias} to @${version}`;
}

const CHANGES = {
  publish: (version, { source }) => `Published ${version}${source ? `, ${source}` : ""}`,
  amend: (version, { changed }) => (changed ? `Changed the ${changed} of ${version}` : `Published ${version}, amended`),
  alias: (alias, details) => aliasChange(alias.slice(1), details),
  sharing: (_, { teams }) =>
    teams.length ? `Shared with ${teams.join(", ").replace("*", "every team")}` : "Made private",
  delete: (version, { used_by: users }) =>
    `Deleted ${version}${users?.length ? `, in use by ${users.join(", ")}` : ""}`,
  restore: (version) => `Restored ${version}`,
  purge: (version) => `Purged ${version}`,
};

const EVENTS = [
  ["Change", ({ action, target, details }) => CHANGES[action]?.(versionOf(target), details) ?? `${action} ${target}`],
  ["By", (event) => event.actor, "minor"],
  ["When", (event) => date(event.time), "number"],
];

const MOVES = [
  ["Change", (move) => aliasChange(move.alias, move)],
  ["When", (move) => date(move.moved_at), "number"],
];

export function Activity({ name, record, family, options, caller }) {
  // Other teams see only their own use, and of the changes only the aliases'.
  const seesAll = caller.role === "admin" || caller.team === record.team;
  const events = html`<${Paged} path="audit" query=${{ model: name }} list="events" limit=${15} columns=${EVENTS} />`;
  const moves = html`<${Table} columns=${MOVES} rows=${family.history} empty="No alias has been set." />`;
  return html`
    <${Usage} name=${name} options=${options} title=${seesAll ? "Usage" : "Your team's usage"} />
    <${Card} title="History">${seesAll ? events : moves}<//>`;
}
