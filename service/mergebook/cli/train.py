"""`mergebook train`, `jobs` and `cancel`: trainings on the server."""

import sys
from itertools import islice
from typing import Any, get_args

import click
from msgspec.structs import asdict

from mergebook.answers.jobs import JobAccepted, JobState
from mergebook.cli.connection import ClientCommand, connect
from mergebook.cli.models import show_record
from mergebook.cli.options import counting_options, description_option, reading_options, role_option
from mergebook.cli.terminal import note, report, report_fields, report_table, stage_bars, when


@click.command(cls=ClientCommand)
@click.argument("name")
@click.argument("files", nargs=-1)
@click.option("--vocab-size", type=int, required=True, help="All ids: bytes, merges and special tokens.")
@counting_options
@click.option("--character-coverage", type=float, help="How much of the text the alphabet covers.  [default: 0.9995]")
@click.option("--reserved-tokens", type=int, help="So many spare special tokens.")
@role_option(help="A role and its special token, as in 'eos=</s>'; repeat for more.")
@click.option("--add-bos/--no-add-bos", default=None, help="Whether the template puts the BOS before a text.")
@click.option("--add-eos/--no-add-eos", default=None, help="Whether the template puts the EOS after a text.")
@click.option("--pair-count", help="non_overlapping (the default) or overlapping.")
@click.option("--tie-break", help="first_seen (the default) or lowest_ids.")
@click.option("--min-frequency", type=int, help="Stop when no pair is this frequent.")
@click.option("--max-token-bytes", type=int, help="The longest token to make.  [default: 256]")
@description_option
@reading_options
@click.option("--no-wait", is_flag=True, help="Print the job's id once the upload is stored.")
def train(name: str, files: tuple[str, ...], no_wait: bool, **options: Any) -> None:
    """Train a vocabulary and store it as the next version of NAME.

    FILES are files, folders or globs; with none, standard input is read. A file's name says what it holds:
    .jsonl, .json, .csv, .tsv and .parquet have a document in each row, a .tar archive has files, a .tally comes from
    `mergebook tally`, and any other file is one document unless it begins as JSONL. Each may be compressed (.gz, .zst,
    .xz, .bz2). Ctrl-C cancels the training.

    \b
    Examples:
      mergebook train docs corpus/ --vocab-size 32768 --special-token '<|endoftext|>'
      mergebook train web 'crawl/**/*.jsonl.zst' --vocab-size 65536
      mergebook train asia corpus/ --symbols characters --weight 'ko/**=3' --vocab-size 32000
      produce-jsonl | mergebook train logs --format jsonl --vocab-size 8192
    """
    if not files and sys.stdin.isatty():
        raise click.UsageError("Name the files to train on, or pipe text in.")
    with stage_bars() as progress:
        send = connect().start_training if no_wait else connect().train
        answer = send(name, files or "-", progress=progress, **options)
    if isinstance(answer, JobAccepted):
        report(answer, answer.job_id)
        return
    show_record(answer)
    if answer.vocab_size < options["vocab_size"]:
        note(f"The corpus had pairs for only {answer.vocab_size:,} of the {options['vocab_size']:,} tokens.")


@click.command(cls=ClientCommand)
@click.argument("job_id", metavar="[JOB]", required=False)
@click.option("--state", type=click.Choice(get_args(JobState)), help="List only the jobs in this state.")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="List at most this many.")
@click.option("--wait", is_flag=True, help="Wait for JOB to end, and show its model.")
def jobs(job_id: str | None, state: JobState | None, limit: int, wait: bool) -> None:
    """List your team's trainings, newest first, or show one.

    \b
    Examples:
      mergebook jobs --state running
      mergebook jobs $(mergebook train docs corpus/ --vocab-size 32768 --no-wait) --wait
    """
    if job_id is None and wait:
        raise click.UsageError("--wait needs a JOB.")
    if job_id is None:
        found = list(islice(connect().jobs(state), limit))
        rows = [
            [job.job_id, job.name, job.state, f"{job.progress:.0%}", when(job.created_at), job.model_id or job.error]
            for job in found
        ]
        report_table({"jobs": found}, ["JOB", "NAME", "STATE", "DONE", "CREATED", "RESULT"], rows)
    elif wait:
        with stage_bars() as progress:
            record = connect().wait(job_id, progress=progress)
        show_record(record)
    else:
        job = connect().job(job_id)
        report_fields(job, asdict(job))


@click.command(cls=ClientCommand)
@click.argument("job_id", metavar="JOB")
def cancel(job_id: str) -> None:
    """Cancel a training that has not ended.

    \b
    Examples:
      mergebook cancel JOB
    """
    job = connect().cancel(job_id)
    report(job, f"Job {job.job_id} is {job.state}.")
