"""`mergebook truncate` and `chunk`: text that fits a number of tokens."""

from itertools import zip_longest
from pathlib import Path
from typing import Any, cast

import click
from msgspec.structs import asdict

from mergebook.answers.tokens import Chunk
from mergebook.cli.connection import ClientCommand, connect
from mergebook.cli.options import (
    chat_instead_of,
    messages_option,
    reading_options,
    special_option,
    take_reading,
    together,
)
from mergebook.cli.terminal import print_bytes, print_json, wants_json
from mergebook.errors import at_place
from mergebook.files import STDIN, expand_paths, read_text
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.reader import read_documents

slicing_options = together(
    click.option("--max-tokens", type=int, help="The most ids of a slice.  [default: the model's own]"),
    special_option,
    click.option("--add-template/--no-add-template", default=True, help="Count BOS and EOS ids.  [default: count]"),
)


@click.command(cls=ClientCommand)
@click.argument("model")
@click.argument("file", type=click.Path(path_type=Path), default="-")
@slicing_options
@click.option("--keep", type=click.Choice(["start", "end"]), default="start", show_default=True, help="Which end.")
@messages_option
@click.option("--charset", default="utf-8", help="The input's encoding.  [default: utf-8]")
def truncate(model: str, file: Path, messages: Path | None, charset: str, **options: Any) -> None:
    """Print as much of FILE or standard input as fits a number of tokens.

    With --messages, print the newest turns that fit, as JSON.

    \b
    Examples:
      mergebook truncate cl100k build.log --max-tokens 4000 --keep end
    """
    content = chat_instead_of(file != STDIN, messages) or {"text": read_text(file, charset)}
    answer = connect().truncate(model, **content, **options)
    if wants_json() or answer.text is None:
        print_json(answer if wants_json() else answer.messages)
    else:
        print_bytes(answer.text.encode())


@click.command(cls=ClientCommand)
@click.argument("model")
@click.argument("files", nargs=-1)
@slicing_options
@click.option("--overlap", type=int, default=0, help="How many tokens neighbours share at most.")
@click.option("--structure", type=click.Choice(["text", "markdown", "code"]), default="text", show_default=True)
@reading_options
def chunk(model: str, files: tuple[str, ...], **options: Any) -> None:
    """Cut documents into slices that the model takes whole, and print each as a line of JSON, with its source and span.

    FILES, or standard input, are a corpus of any kind that `mergebook train` reads.

    \b
    Examples:
      mergebook chunk minilm manual/ --structure markdown > chunks.jsonl
      mergebook chunk docs@prod articles.jsonl.gz --max-tokens 512 --overlap 32
    """
    sources = take_reading(options).sources(expand_paths(files or ["-"]))
    client = connect()
    model = client.model(model).model_id
    for name, documents in read_documents(sources, Limits()):
        texts, rows = list(map(bytes.decode, documents.texts)), documents.rows
        if not texts:
            continue
        with at_place(f"{name}, from row {rows[0]}" if rows else name):
            lists = cast(list[list[Chunk]], client.chunk(model, texts, **options).chunks)
        for row, parts in zip_longest(rows, lists):
            origin = {"source": name} if row is None else {"source": name, "row": row}
            for part in parts:
                print_json(origin | asdict(part))
