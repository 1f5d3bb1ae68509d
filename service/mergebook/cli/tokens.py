"""`mergebook encode` and `decode`, which work in pipes."""

import base64
import re
import sys
from pathlib import Path
from typing import Any

import click

from mergebook.cli.connection import ClientCommand, connect, load_tokenizer
from mergebook.cli.options import chat_instead_of, messages_option, reading_options, special_option, template_option
from mergebook.cli.terminal import note, print_bytes, print_json, print_table, stage_bars, wants_json
from mergebook.errors import Invalid
from mergebook.files import STDIN, expand_paths, label, read_text
from mergebook.training.corpus.naming import format_of

_FOR_FLAT = "eot", "dtype", "index", "threads", "scheduler", "format", "text_field"


@click.command(cls=ClientCommand)
@click.argument("model")
@click.argument("files", nargs=-1)
@special_option
@template_option
@click.option("--tokens", is_flag=True, help="Show each token's text beside its id.")
@click.option("--flat", type=click.Path(path_type=Path), help="Read a corpus and write this token file.")
@click.option("--eot", metavar="TOKEN|ID|none", help="Follows each document in --flat.  [default: the model's own]")
@click.option("--dtype", type=click.Choice(["uint16", "uint32"]), help="[default: uint16 where the model's ids fit]")
@click.option("--index", is_flag=True, help="Also write the index that Megatron reads.")
@click.option("--threads", type=int, help="How many encode for --flat.  [default: the cores, up to 32]")
@click.option("--scheduler", metavar="ADDRESS", help="Write a shard for each input, on this Dask cluster.")
@reading_options
@messages_option
@click.option("--rendered", is_flag=True, help="With --messages: print the prompt, or add it to the JSON.")
def encode(model: str, files: tuple[str, ...], flat: Path | None, tokens: bool, rendered: bool, **options: Any) -> None:
    """Print the ids of FILES or standard input, on one line for each file.

    With --flat, FILES are a corpus of any kind that `mergebook train` reads, and a pipe is JSONL. It is encoded here,
    on all cores, and MODEL may be a tokenizer's file. The result is one array of little-endian ids, with the
    end-of-text id after each document, as numpy.memmap reads it, and a manifest.

    \b
    Examples:
      printf 'Hello, world' | mergebook encode docs
      mergebook encode docs@prod notes.txt --tokens
      mergebook encode docs@prod 'corpus/*.jsonl' --flat train.bin --index
    """
    chat = chat_instead_of(files or flat, options.pop("messages"))
    paths = expand_paths(files or ["-"])
    if flat and (tokens or rendered):
        raise click.UsageError("--flat writes only ids, so it takes neither --tokens nor --rendered.")
    if flat:
        _write_flat(model, paths, flat, options)
        return
    if stray := next((name for name in _FOR_FLAT if options.pop(name)), None):
        raise click.UsageError(f"--{stray.replace('_', '-')} needs --flat FILE.")
    client, charset = connect(), options.pop("charset") or "utf-8"
    if rendered:
        options["rendered"] = True
    for path in paths:
        answer = client.encode(model, tokens=tokens, **(chat or {"text": _text(path, charset)}), **options)
        model = answer.model_id
        if wants_json():
            print_json(answer)
        elif answer.rendered is not None:
            print_bytes(answer.rendered.encode())
        elif tokens:
            rows = zip(answer.ids, answer.tokens, strict=True)
            print_table(["ID", "TOKEN"], [(str(token_id), f'"{token}"') for token_id, token in rows])
        else:
            click.echo(" ".join(map(str, answer.ids)))


def _write_flat(model: str, paths: list[Path], output: Path, options: dict[str, Any]) -> None:
    if output == STDIN and (wants_json() or sys.stdout.isatty()):
        raise click.UsageError("`--flat -` writes binary to a pipe, so it goes with neither a terminal nor --json.")
    with stage_bars() as progress:
        manifest = load_tokenizer(model).encode_files(paths, output, progress=progress, **options)
    if wants_json():
        print_json(manifest)
    else:
        written = f"{manifest.tokens:,} {manifest.dtype} ids for {manifest.documents:,} documents"
        opening = f"{len(manifest.shards):,} shards hold" if manifest.shards else "Wrote"
        note(f"{opening} {written} with {manifest.model_id or model}.")


@click.command(cls=ClientCommand)
@click.argument("model")
@click.argument("file", type=click.Path(path_type=Path), default="-")
@click.option("--skip-special", is_flag=True, help="Leave special tokens out.")
def decode(model: str, file: Path, skip_special: bool) -> None:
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
    answer = connect().decode(model, ids, skip_special=skip_special, errors="replace" if wants_json() else "base64")
    if isinstance(answer.bytes, str):
        print_bytes(base64.b64decode(answer.bytes))
    else:
        print_json(answer)


def _text(path: Path, charset: str) -> str:
    text = read_text(path, charset)
    if text.startswith("\ufeff"):
        note(f"{label(path)} starts with a byte order mark, which counts as text. --charset utf-8-sig drops it.")
    if format_of(path.name) != "text":
        note(f"{path} is read as one text, markup and all. For its documents, use `encode --flat` or `count`.")
    return text
