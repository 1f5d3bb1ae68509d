"""`mergebook truncate` and `chunk`: text that fits a number of tokens."""

from pathlib import Path
from typing import Any

import click

from mergebook.cli.chats import chat_instead_of, messages_option
from mergebook.cli.connection import pass_client
from mergebook.cli.terminal import json_option, print_bytes, print_json
from mergebook.cli.tokens import charset_option
from mergebook.client import Client
from mergebook.files import STDIN, read_text

file_argument = click.argument("file", type=click.Path(path_type=Path), default="-")
max_tokens_option = click.option("--max-tokens", type=int, required=True, help="How many ids a slice may have.")


@click.command()
@click.argument("model")
@file_argument
@max_tokens_option
@click.option("--keep", type=click.Choice(["start", "end"]), default="start", show_default=True, help="Which end.")
@messages_option
@charset_option
@json_option
@pass_client
def truncate(
    client: Client, model: str, file: Path, messages: Path | None, charset: str, as_json: bool, **options: Any
) -> None:
    """Print as much of FILE or standard input as fits a number of tokens.

    With --messages, print the newest turns that fit, as JSON.

    \b
    Examples:
      mergebook truncate cl100k build.log --max-tokens 4000 --keep end
    """
    given = chat_instead_of(file != STDIN, messages) or {"text": read_text(file, charset)}
    answer = client.truncate(model, **given, **options)
    if as_json or answer.text is None:
        print_json(answer if as_json else answer.messages)
    else:
        print_bytes(answer.text.encode())


@click.command()
@click.argument("model")
@file_argument
@max_tokens_option
@click.option("--overlap", type=int, default=0, help="How many tokens neighbours share at most.")
@charset_option
@json_option
@pass_client
def chunk(client: Client, model: str, file: Path, charset: str, as_json: bool, **options: Any) -> None:
    """Cut FILE or standard input into slices that each fit a number of tokens, and print them as JSONL.

    \b
    Examples:
      mergebook chunk docs@prod manual.md --max-tokens 512 --overlap 32 > chunks.jsonl
    """
    answer = client.chunk(model, read_text(file, charset), **options)
    for line in [answer] if as_json else answer.chunks:
        print_json(line)
