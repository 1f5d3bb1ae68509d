"""`mergebook encode`, `decode` and `count`, which work in pipes."""

import base64
import re
import sys
from pathlib import Path
from typing import Any

import click

from mergebook.cli import bulk
from mergebook.cli.chats import chat_instead_of, messages_option
from mergebook.cli.connection import pass_client
from mergebook.cli.terminal import json_option, note, print_bytes, print_json, print_table, say
from mergebook.client import Client
from mergebook.errors import Invalid
from mergebook.files import expand_paths, label, read_text, write_atomically

special_option = click.option(
    "--special",
    type=click.Choice(["text", "parse", "reject"]),
    default="text",
    help="What a special token's spelling in the input means.  [default: text]",
)
template_option = click.option("--add-template", is_flag=True, help="Add an imported model's BOS and EOS ids.")
field_option = click.option("--text-field", default="text", help="The JSONL field with the text.  [default: text]")
charset_option = click.option("--charset", default="utf-8", help="The input's encoding.  [default: utf-8]")


@click.command()
@click.argument("model")
@click.argument("files", nargs=-1)
@special_option
@template_option
@charset_option
@click.option("--tokens", is_flag=True, help="Show each token's text beside its id.")
@click.option("--flat", type=click.Path(path_type=Path), help="Read JSONL and write this flat token file.")
@click.option("--eot", metavar="TOKEN|ID|none", help="Follows each document in --flat.  [default: the model's own]")
@click.option("--dtype", type=click.Choice(["uint16", "uint32"]), help="[default: uint16 where the model's ids fit]")
@field_option
@messages_option
@click.option("--rendered", is_flag=True, help="With --messages: print the prompt, or add it to the JSON.")
@json_option
@pass_client
def encode(client: Client, /, model: str, files: tuple[str, ...], **options: Any) -> None:
    """Print the ids of FILES or standard input, on one line for each file.

    With --flat, FILES are JSONL. The result is one array of little-endian ids, with the
    end-of-text id after each document, as numpy.memmap reads it.

    \b
    Examples:
      printf 'Hello, world' | mergebook encode docs
      mergebook encode docs@prod notes.txt --tokens
      mergebook encode docs@prod 'corpus/*.jsonl' --flat train.bin
    """
    chat = chat_instead_of(files or options["flat"], options["messages"])
    paths = expand_paths(files or ["-"])
    if options["flat"]:
        if options["tokens"] or options["charset"] != "utf-8":
            raise click.UsageError("--flat reads UTF-8 and writes ids; it takes neither --tokens nor --charset.")
        _write_flat(client, model, paths, options)
        return
    if options["eot"] or options["dtype"]:
        raise click.UsageError("--eot and --dtype need --flat FILE.")
    for path in paths:
        given = chat or {"text": _text(path, options["charset"])}
        if options["rendered"]:
            given["rendered"] = True
        answer = client.encode(model, tokens=options["tokens"], **given, **_encoding(options))
        model = answer.model_id
        if options["as_json"]:
            print_json(answer)
        elif answer.rendered is not None:
            print_bytes(answer.rendered.encode())
        elif options["tokens"]:
            rows = zip(answer.ids, answer.tokens, strict=True)
            print_table(["ID", "TOKEN"], [(str(token_id), f'"{token}"') for token_id, token in rows])
        else:
            click.echo(" ".join(map(str, answer.ids)))


def _write_flat(client: Client, model: str, paths: list[Path], options: dict[str, Any]) -> None:
    record = client.model(model)
    eot = bulk.end_of_text_id(client, record, options["eot"])
    dtype = options["dtype"] or ("uint16" if record.vocab_size <= 1 << 16 else "uint32")
    query = _encoding(options) | {"model_id": record.model_id, "text_field": options["text_field"]}
    to_pipe = str(options["flat"]) == "-"
    if to_pipe and (options["as_json"] or sys.stdout.isatty()):
        raise click.UsageError("`--flat -` writes binary to a pipe, so it goes with neither a terminal nor --json.")
    with write_atomically(options["flat"]) as output:
        documents, tokens = bulk.write_tokens(client, paths, query, output, dtype, eot)
    if options["as_json"]:
        written = {"documents": documents, "tokens": tokens, "dtype": dtype, "eot_id": eot}
        print_json({"model_id": record.model_id, **written})
    else:
        note(f"Wrote {tokens:,} {dtype} ids for {documents:,} documents with {record.model_id}.")


@click.command()
@click.argument("model")
@click.argument("file", type=click.Path(path_type=Path), default="-")
@click.option("--skip-special", is_flag=True, help="Leave special tokens out.")
@json_option
@pass_client
def decode(client: Client, model: str, file: Path, skip_special: bool, as_json: bool) -> None:
    """Print the exact bytes of the ids in FILE or standard input.

    Ids are separated by spaces, line ends or commas; a JSON list works too.

    \b
    Examples:
      echo 72 101 108 108 111 | mergebook decode docs
      mergebook encode docs notes.txt | mergebook decode docs | cmp - notes.txt
    """
    words = re.findall(r"[^\s,]+", read_text(file, "utf-8-sig").strip().removeprefix("[").removesuffix("]"))
    for position, word in enumerate(words):
        if not (word.isascii() and word.isdigit() and len(word) <= 10):
            raise Invalid(f'{label(file)}: "{word[:40]}" at position {position} is not an id. Give whole numbers.')
    ids = list(map(int, words))
    answer = client.decode(model, ids, skip_special=skip_special, errors="replace" if as_json else "base64")
    if isinstance(answer.bytes, str):
        print_bytes(base64.b64decode(answer.bytes))
    else:
        print_json(answer)


@click.command()
@click.argument("model")
@click.argument("files", nargs=-1)
@special_option
@template_option
@charset_option
@click.option("--jsonl", is_flag=True, help="Count the documents in JSONL files of any size.")
@field_option
@messages_option
@json_option
@pass_client
def count(client: Client, /, model: str, files: tuple[str, ...], **options: Any) -> None:
    """Count the tokens in FILES, folders, globs or standard input.

    \b
    Examples:
      git diff | mergebook count cl100k
      mergebook count qwen --messages request.json
      mergebook count docs@prod 'manual/*.md'
      mergebook count docs@prod corpus.jsonl.zst --jsonl
    """
    if chat := chat_instead_of(files, options["messages"]):
        answer = client.count(model, **chat, **_encoding(options))
        print_json(answer if options["as_json"] else answer.count)
        return
    if options["jsonl"] and options["charset"] != "utf-8":
        raise click.UsageError("--jsonl reads UTF-8, so it takes no --charset.")
    paths = expand_paths(files or ["-"])
    model = client.model(model).model_id
    counts = []
    for path in paths:
        if options["jsonl"]:
            counts.append(
                bulk.count_tokens(
                    client, path, _encoding(options) | {"model_id": model, "text_field": options["text_field"]}
                )
            )
        else:
            counts.append(client.count(model, _text(path, options["charset"]), **_encoding(options)).count or 0)
    rows = list(zip(counts, map(str, paths), strict=True))
    if options["as_json"]:
        each = [{"file": file, "count": tokens} for tokens, file in rows]
        print_json({"model_id": model, "count": sum(counts), "files": each})
    elif len(paths) == 1:
        say(str(counts[0]))
    else:
        print_table(["TOKENS", "FILE"], [*rows, (sum(counts), "total")])


def _encoding(options: dict[str, Any]) -> dict[str, Any]:
    return {"special": options["special"], "add_template": options["add_template"]}


def _text(path: Path, charset: str) -> str:
    text = read_text(path, charset)
    if text.startswith("\ufeff"):
        note(f"{label(path)} starts with a byte order mark, which counts as text. --charset utf-8-sig drops it.")
    if {".jsonl", ".ndjson"} & set(path.suffixes):
        note(f"{path} is read as one text, JSON and all. For its documents, use `encode --flat` or `count --jsonl`.")
    return text
