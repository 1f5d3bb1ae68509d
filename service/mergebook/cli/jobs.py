"""`mergebook jobs` and `cancel`: trainings on the server."""

from itertools import islice
from typing import get_args

import click
from msgspec.structs import asdict

from mergebook.answers.jobs import JobState
from mergebook.cli.connection import pass_client
from mergebook.cli.models import show_record
from mergebook.cli.terminal import json_option, print_fields, print_json, print_table, report, stage_bars, when
from mergebook.client import Client


@click.command()
@click.argument("job_id", metavar="[JOB]", required=False)
@click.option("--state", type=click.Choice(get_args(JobState)), help="List only the jobs in this state.")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="List at most this many.")
@click.option("--wait", is_flag=True, help="Wait for JOB to end, and show its model.")
@json_option
@pass_client
def jobs(client: Client, job_id: str | None, state: JobState | None, limit: int, wait: bool, as_json: bool) -> None:
    """List your team's trainings, newest first, or show one.

    \b
    Examples:
      mergebook jobs --state running
      mergebook jobs $(mergebook train docs corpus/ --vocab-size 32768 --no-wait) --wait
    """
    if job_id is None:
        if wait:
            raise click.UsageError("--wait needs a JOB.")
        _list_jobs(client, state, limit, as_json)
    elif wait:
        with stage_bars() as progress:
            record = client.wait(job_id, progress=progress)
        show_record(record, as_json)
    else:
        show = print_json if as_json else print_fields
        show(asdict(client.job(job_id)))


def _list_jobs(client: Client, state: JobState | None, limit: int, as_json: bool) -> None:
    found = list(islice(client.jobs(state), limit))
    if as_json:
        print_json({"jobs": found})
        return
    rows = [
        [job.job_id, job.name, job.state, f"{job.progress:.0%}", when(job.created_at), job.model_id or job.error]
        for job in found
    ]
    print_table(["JOB", "NAME", "STATE", "DONE", "CREATED", "RESULT"], rows)


@click.command()
@click.argument("job_id", metavar="JOB")
@json_option
@pass_client
def cancel(client: Client, job_id: str, as_json: bool) -> None:
    """Cancel a training that has not ended.

    \b
    Examples:
      mergebook cancel JOB
    """
    job = client.cancel(job_id)
    report(job, as_json, f"Job {job.job_id} is {job.state}.")
