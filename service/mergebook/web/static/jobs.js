// Trainings: all of the team's, or one. The server keeps them, so a reload loses nothing.
import { linkTo, modelLink } from "./core/address.js";
import { change, useAction, useAnswer } from "./core/answer.js";
import { date, number, percent } from "./core/format.js";
import { html } from "./core/html.js";
import { mayChange, mayWrite, shortfall } from "./core/models.js";
import { agreement } from "./widgets/confirm.js";
import { Facts, ModelLink, Title } from "./widgets/layout.js";
import { Paged } from "./widgets/paging.js";
import { Failure, Loaded } from "./widgets/status.js";

const ACTIVE_MILLISECONDS = 700;
const IDLE_MILLISECONDS = 5000;

const isActive = (job) => job.state === "queued" || job.state === "running";

/** Says so if the training was published first. */
export async function cancelJob(jobId) {
  const path = `jobs/${jobId}`;
  await change({ path, method: "DELETE" }).catch(async (error) => {
    if (error.code !== "job_finished") throw error;
    const job = await change({ path });
    const ending = job.model_id ? `been published as ${job.model_id}` : "failed";
    throw new Error(`Too late to cancel: the training had already ${ending}.`);
  });
}

const stateOf = (job) => html`<span class="badge ${job.state}">${job.state}</span>`;

function Cancel({ job, caller, action }) {
  if (!isActive(job) || !mayChange(caller, job.name.split("/")[0])) return null;
  async function cancel() {
    const consequence = `${job.created_by} started it. Its work is lost, and its corpus must be sent again.`;
    const isOwn = job.created_by === caller.name;
    if (!isOwn) await agreement(`Cancel the training of ${job.name}?`, consequence, "Cancel training");
    await cancelJob(job.job_id);
  }
  return html`<button aria-label="Cancel ${job.name}" onClick=${action.doing(cancel)}>Cancel</button>`;
}

function Published({ job }) {
  const { data: record } = useAnswer({ path: `models/${job.model_id}` });
  return html`
    <p>
      ${job.new_version ? "Published as " : "Nothing new was stored: the result equals "}<${ModelLink} id=${job.model_id} />
      ${record ? `, with ${number(record.vocab_size)} tokens.` : "."}
    </p>
    ${record && shortfall(record) && html`<p class="notice">${shortfall(record)}</p>`}`;
}

function Outcome({ job }) {
  if (job.state === "done") return html`<${Published} job=${job} />`;
  if (job.state === "failed") return html`<p class="bad">${job.error}</p>`;
  if (job.state === "cancelled") return html`<p class="muted">Nothing was published.</p>`;
  if (job.state === "queued") return html`<p class="muted">Waiting for a trainer.</p>`;
  return html`<div class="meter"><progress aria-label="Progress" value=${job.progress} />${percent(job.progress)}</div>`;
}

function Job({ jobId, caller }) {
  const answer = useAnswer({ path: `jobs/${jobId}` }, { again: (job) => isActive(job) && ACTIVE_MILLISECONDS });
  const action = useAction();
  const view = (job) => html`
    <${Title} text="Training ${job.name}" badges=${stateOf(job)} />
    <section class="card stack">
      <${Failure} of=${action} />
      <div class="stack" aria-live=${isActive(job) ? "off" : "polite"}><${Outcome} job=${job} /></div>
      <${Facts} entries=${{
        Started: `${date(job.created_at)} by ${job.created_by}`,
        Ended: job.finished_at && date(job.finished_at),
        Attempts: job.attempts > 1 && job.attempts,
        Job: html`<code>${job.job_id}</code>`,
      }} />
      <div class="row">
        ${job.model_id && html`<a class="button primary" href=${modelLink(job.model_id)}>Open the model</a>`}
        <${Cancel} ...${{ job, caller, action }} />
        <a class="button" href="#/jobs">All jobs</a>
      </div>
    </section>`;
  return html`<div class="stack narrow"><${Loaded} answer=${answer}>${view}<//></div>`;
}

function AllJobs({ caller }) {
  const action = useAction();
  const again = ({ jobs }) => (jobs.some(isActive) ? ACTIVE_MILLISECONDS : IDLE_MILLISECONDS);
  const columns = [
    ["Training", (job) => html`<a href=${linkTo("jobs", job.job_id)}><b>${job.name}</b></a>`],
    ["State", stateOf],
    ["Outcome", (job) => html`<${Outcome} job=${job} />`, "wide"],
    ["Started", (job) => date(job.created_at), "number minor"],
    ["", (job) => html`<${Cancel} ...${{ job, caller, action }} />`, "number"],
  ];
  return html`
    <${Title} text="Jobs">${mayWrite(caller) && html`<a class="button primary" href="#/new">Train a model</a>`}<//>
    <section class="card stack">
      <${Failure} of=${action} />
      <${Paged} path="jobs" list="jobs" limit=${15} again=${again} empty="No trainings yet."
        columns=${columns} keyOf=${(job) => job.job_id} />
    </section>`;
}

export const Jobs = ({ rest, caller }) => html`<${rest ? Job : AllJobs} jobId=${rest} caller=${caller} />`;
