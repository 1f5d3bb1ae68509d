"""`mergebook train`: upload a corpus, then follow its job."""

import sys
from typing import Any

import click

from mergebook.answers.jobs import JobAccepted
from mergebook.cli.connection import pass_client
from mergebook.cli.models import show_record
from mergebook.cli.reading import reading_options
from mergebook.cli.terminal import json_option, note, report, stage_bars
from mergebook.cli.training_options import counting_options, role_option
from mergebook.client import Client


@click.command()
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
@click.option("--description", help="Free text, stored with the version.")
@reading_options
@click.option("--no-wait", is_flag=True, help="Print the job's id once the upload is stored.")
@json_option
@pass_client
def train(client: Client, name: str, files: tuple[str, ...], no_wait: bool, as_json: bool, **options: Any) -> None:
    """Train a vocabulary and store it as the next version of NAME.

    FILES are files, folders or globs; with none, standard input is read. A file's name says what it holds:
    .jsonl, .json, .csv, .tsv and .parquet have a document in each row, a .tar archive has files, a .tally comes from
    `mergebook tally`, and any other file is one document. Each may be compressed (.gz, .zst, .xz, .bz2). Ctrl-C cancels
    the training.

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
        send = client.start_training if no_wait else client.train
        answer = send(name, files or "-", progress=progress, **options)
    if isinstance(answer, JobAccepted):
        report(answer, as_json, answer.job_id)
        return
    show_record(answer, as_json)
    if answer.vocab_size < options["vocab_size"]:
        note(f"The corpus had pairs for only {answer.vocab_size:,} of the {options['vocab_size']:,} tokens.")
