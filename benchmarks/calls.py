"""The library's calls and the commands that have no rival, for each kind of model."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import mergebook
from benchmarks import samples, servers
from benchmarks.commands import command
from benchmarks.measure import Row, first_and_later
from tests.support.published import repository

Calls = dict[str, Callable[[], object]]


def _of_the_model(source: Path, tokenizer: mergebook.Tokenizer, file: Path) -> Calls:
    return {
        "`load`, a folder": lambda: mergebook.load(source).count("a"),
        "`save`": partial(tokenizer.save, file),
        "`load`, a saved file": lambda: mergebook.load(file).count("a"),
        "`pickle.dumps`": partial(pickle.dumps, tokenizer),
        "`amend`": partial(tokenizer.amend, special_tokens=["<|new|>"]),
    }


def _with_text(tokenizer: mergebook.Tokenizer, text: str) -> Calls:
    ids, chat, lines = tokenizer.encode(text), samples.chat(text), text.splitlines()
    rows = tokenizer.encode_batch(lines)
    return {
        "`encode`": partial(tokenizer.encode, text),
        "`encode`, offsets and tokens": partial(tokenizer.encode, text, offsets="chars", tokens=True),
        "`encode`, a pair": partial(tokenizer.encode, text, text_pair=text, add_template=True),
        "`encode_batch`, its lines": partial(tokenizer.encode_batch, lines),
        "`count`, a chat": partial(tokenizer.count, messages=chat),
        "`decode`": partial(tokenizer.decode, ids),
        "`decode_batch`, its lines": partial(tokenizer.decode_batch, rows),
        "`decode_stream`, up to 10,000 ids": lambda: list(map(tokenizer.decode_stream().step, ids[:10_000])),
        "`truncate`": partial(tokenizer.truncate, text, 256),
        "`truncate`, a chat": partial(tokenizer.truncate, messages=chat, max_tokens=8192),
        "`chunk`": partial(tokenizer.chunk, text, 256),
        "`compare`": partial(mergebook.compare, [tokenizer], samples={"a": text}),
    }


def library(kinds: dict[str, str] = samples.KINDS) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for kind, name in kinds.items():
            tokenizer = mergebook.load(repository(name)).amend(chat_template=samples.TEMPLATE)
            cases = {kind: _of_the_model(repository(name), tokenizer, Path(folder, "saved.json"))}
            cases |= {f"{kind}, {size}": _with_text(tokenizer, text) for size, text in samples.texts().items()}
            for case, calls in cases.items():
                yield from (first_and_later(work, case, call) for work, call in calls.items())


def commands() -> Iterator[Row]:
    """Whole processes. The server's share depends on the kind, and `routes` has it."""
    with servers.mergebook() as (server, key), tempfile.TemporaryDirectory() as folder:
        run_command, model, file = partial(command, server, key), servers.MODEL, Path(folder, "text.txt")
        for words in (["whoami"], ["jobs"], ["usage"], ["audit"], ["tokens", model, "ing"], ["merges", model]):
            yield first_and_later(f"`mergebook {words[0]}`", "cl100k", partial(run_command, *words))
        for size, text in samples.texts().items():
            file.write_text(text, encoding="utf-8")
            for name, *options in (
                ["encode", file],
                ["count", file],
                ["truncate", file, "--max-tokens", 256],
                ["chunk", file, "--max-tokens", 256],
                ["compare", "--on", file],
            ):
                call = partial(run_command, name, model, *options)
                yield first_and_later(f"`mergebook {name}`", f"cl100k, {size}", call)


def run() -> Iterator[Row]:
    yield from library()
    yield from commands()
