"""`mergebook count`. The server counts a short text, which spares loading the model; a corpus is counted here."""

from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mergebook.cli.chats import chat_instead_of, messages_option
from mergebook.cli.connection import load_tokenizer, pass_client
from mergebook.cli.reading import reading_of, reading_options
from mergebook.cli.terminal import json_option, note, print_json, print_table, say
from mergebook.cli.tokens import encoding_of, special_option, template_option
from mergebook.client import Client
from mergebook.errors import at_place
from mergebook.files import expand_paths, open_input
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.reader import Reader, Rows, Text

if TYPE_CHECKING:
    from mergebook.library.bulk.encoder import CorpusEncoder


@click.command()
@click.argument("model")
@click.argument("files", nargs=-1)
@special_option
@template_option
@reading_options
@click.option("--jsonl", is_flag=True, help="Short for --format jsonl.")
@messages_option
@json_option
@pass_client
def count(client: Client, /, model: str, files: tuple[str, ...], jsonl: bool, **options: Any) -> None:
    """Count the tokens in FILES, folders, globs or standard input, of any kind that `mergebook train` reads.

    \b
    Examples:
      git diff | mergebook count cl100k
      mergebook count qwen --messages request.json
      mergebook count docs@prod 'manual/*.md'
      mergebook count docs@prod corpus.jsonl.zst
    """
    encoding = encoding_of(options)
    if chat := chat_instead_of(files, options["messages"]):
        answer = client.count(model, **chat, **encoding)
        print_json(answer if options["as_json"] else answer.count)
        return
    paths = expand_paths(files or ["-"])
    reading = reading_of(options | {"format": "jsonl"} if jsonl else options)
    model_id = client.model(model).model_id
    counter = _Counter(client, model_id, reading, encoding)
    rows = [(counter.count(path), str(path)) for path in paths]
    total = sum(tokens for tokens, _ in rows)
    if options["as_json"]:
        each = [{"file": file, "count": tokens} for tokens, file in rows]
        print_json({"model_id": model_id, "count": total, "files": each})
    elif len(paths) == 1:
        say(str(total))
    else:
        print_table(["TOKENS", "FILE"], [*rows, (total, "total")])


class _Counter:
    def __init__(self, client: Client, model_id: str, reading: Reading, options: dict[str, Any]) -> None:
        self._client, self._model_id, self._reading, self._options = client, model_id, reading, options

    def count(self, path: Path) -> int:
        with open_input(path) as stream:
            source = self._reading.source(path, stream)
            parts = Reader(Limits()).parts(source)
            if (first := next(parts, None)) is None:
                return 0
            if isinstance(first, Rows) and source.format == "text":
                note(f"{first.name} begins as JSONL, so the texts of its rows count. --format text counts it whole.")
            if isinstance(first, Text) and source.format == "text":  # Not one of an archive's many.
                with at_place(first.name):
                    opening = list(islice(first.blocks, 2))
                    if len(opening) < 2:
                        text = b"".join(opening).decode()
                        return self._client.count(self._model_id, text, **self._options).count or 0
                first = Text(first.name, chain(opening, first.blocks))
            return sum(len(block.ids) for block in self._encoder.blocks(chain([first], parts)))

    @cached_property
    def _encoder(self) -> "CorpusEncoder":
        from mergebook.library.bulk.encoder import CorpusEncoder
        from mergebook.tokenizer.options import Counting

        return CorpusEncoder(load_tokenizer(self._model_id)._core, Counting(**self._options))
