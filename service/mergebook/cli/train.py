"""`mergebook train`: upload a corpus, then follow its job."""

import sys
import time

import click

from mergebook.cli.client import Client, pass_client
from mergebook.cli.models import show_record
from mergebook.cli.terminal import json_option, note, print_json, progress_bars, say
from mergebook.cli.upload import upload
from mergebook.errors import Problem, Unavailable
from mergebook.files import expand_paths

MEDIA_TYPES = {
    None: "application/octet-stream",
    "text": "application/vnd.mergebook.text",
    "jsonl": "application/x-ndjson",
    "tally": "application/vnd.mergebook.tally",
}


@click.command()
@click.argument("name")
@click.argument("files", nargs=-1)
@click.option("--vocab-size", type=int, required=True, help="256 bytes + merges + special tokens.")
@click.option("--pattern", help="How text is split: gpt2, gpt4, cl100k, o200k or none.  [default: gpt4]")
@click.option("--regex", help="A split pattern of your own, instead of --pattern.")
@click.option("--special-token", "special_tokens", multiple=True, help="A special token; repeat for more.")
@click.option("--pair-count", help="non_overlapping (the default) or overlapping.")
@click.option("--tie-break", help="first_seen (the default) or lowest_ids.")
@click.option("--min-frequency", type=int, help="Stop when no pair is this frequent.")
@click.option("--max-token-bytes", type=int, help="The longest token to make.  [default: 256]")
@click.option("--base", metavar="MODEL", help="Extend this model; its ids keep their meaning.")
@click.option("--description", help="Free text, stored with the version.")
@click.option("--format", "format_", type=click.Choice(["text", "jsonl", "tally"]), help="[default: by file name]")
@click.option("--text-field", help="The JSONL field that holds the text.  [default: text]")
@click.option("--charset", help="The files' encoding.  [default: utf-8]")
@click.option("--no-wait", is_flag=True, help="Print the job's id once the upload is stored.")
@json_option
@pass_client
def train(
    client: Client, files: tuple[str, ...], format_: str | None, no_wait: bool, as_json: bool, **options: object
) -> None:
    """Train a vocabulary and store it as the next version of NAME.

    FILES are files, folders or globs; with none, standard input is read. A .jsonl file holds a document on each
    line, a .tally file comes from `mergebook tally`, and any other file is one document. Each may be compressed
    (.gz, .zst). Ctrl-C cancels the training.

    \b
    Examples:
      mergebook train docs corpus/ --vocab-size 32768 --special-token '<|endoftext|>'
      mergebook train web 'crawl/**/*.jsonl.zst' --vocab-size 65536
      produce-jsonl | mergebook train logs --format jsonl --vocab-size 8192
    """
    if not files and sys.stdin.isatty():
        raise click.UsageError("Name the files to train on, or pipe text in.")
    paths = expand_paths(files or ["-"])
    job = upload(client, "/train", paths, {**options, "wait": "false"}, MEDIA_TYPES[format_])
    if no_wait:
        print_json(job) if as_json else say(job["job_id"])
        return
    record = client.record(_follow(client, job["job_id"]))
    show_record(record, as_json)
    if record["training"]["stop_reason"] != "vocab_size":
        note(f"The corpus had pairs for only {record['vocab_size']:,} of the {options['vocab_size']:,} tokens.")


def _follow(client: Client, job_id: str) -> str:
    """Waits for the job and returns the id of its model."""
    route, pause = f"/jobs/{job_id}", 0.02
    try:
        with progress_bars() as bars:
            bar = bars.add_task("Queued", total=1)
            while (job := client.call("GET", route))["state"] in ("queued", "running"):
                doing = "Merging" if job["state"] == "running" else "Queued"
                bars.update(bar, description=doing, completed=job["progress"])
                time.sleep(pause := min(pause * 1.3, 0.5))
    except KeyboardInterrupt:
        client.call("DELETE", route)
        raise
    except Unavailable as problem:
        raise Unavailable(f"{problem.detail} The upload is stored, and job {job_id} goes on after a restart.") from None
    if job["state"] != "done":
        raise Problem(f"Training failed: {job['error']}" if job["state"] == "failed" else "The training was cancelled.")
    return str(job["model_id"])
