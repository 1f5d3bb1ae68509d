"""`mergebook count`. The server counts a short text, which spares loading the model; a corpus is counted here."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import click

from mergebook.cli.connection import ClientCommand, connect, load_tokenizer
from mergebook.cli.options import (
    chat_instead_of,
    messages_option,
    reading_options,
    special_option,
    take_reading,
    template_option,
)
from mergebook.cli.terminal import note, report, report_table
from mergebook.errors import at_place
from mergebook.files import expand_paths, open_input
from mergebook.training.corpus.source import Source


@click.command(cls=ClientCommand)
@click.argument("model")
@click.argument("files", nargs=-1)
@special_option
@template_option
@reading_options
@click.option("--jsonl", is_flag=True, help="Short for --format jsonl.")
@messages_option
def count(model: str, files: tuple[str, ...], jsonl: bool, messages: Path | None, **options: Any) -> None:
    """Count the tokens in FILES, folders, globs or standard input, of any kind that `mergebook train` reads.

    \b
    Examples:
      git diff | mergebook count cl100k
      mergebook count qwen --messages request.json
      mergebook count docs@prod 'manual/*.md'
      mergebook count docs@prod corpus.jsonl.zst
    """
    client, reading = connect(), take_reading(options)
    if chat := chat_instead_of(files, messages):
        answer = client.count(model, **chat, **options)
        report(answer, str(answer.count))
        return
    paths, model_id = expand_paths(files or ["-"]), client.model(model).model_id

    @cache
    def local_counter() -> Callable[[Source], int]:
        from mergebook.library.bulk.encoder import CorpusEncoder

        return CorpusEncoder(load_tokenizer(model_id)._core, **options).count

    def count_file(path: Path) -> int:
        with open_input(path) as stream:
            named = (reading._replace(format="jsonl") if jsonl else reading).source(path, stream)
            with at_place(named.name):
                source = named.recognized()
                if source.is_short_text:
                    return client.count(model_id, b"".join(source.utf8_blocks()).decode(), **options).count or 0
            if source.format != named.format:
                note(f"{source.name} begins as JSONL, so the texts of its rows count. --format text counts it whole.")
            return local_counter()(source)

    rows = [(count_file(path), str(path)) for path in paths]
    total = sum(tokens for tokens, _ in rows)
    summary = {"model_id": model_id, "count": total, "files": [{"file": file, "count": n} for n, file in rows]}
    if len(paths) == 1:
        report(summary, str(total))
    else:
        report_table(summary, ["TOKENS", "FILE"], [*rows, (total, "total")])
