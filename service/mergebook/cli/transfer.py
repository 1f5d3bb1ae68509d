"""`mergebook import` and `export`: tokenizer files in and out."""

from pathlib import Path

import click

from mergebook.cli.connection import pass_client
from mergebook.cli.models import show_record
from mergebook.cli.terminal import json_option, note, print_bytes
from mergebook.client import Client
from mergebook.files import STDIN, write_atomically


@click.command("import")
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--format", help="mergebook, tiktoken, huggingface, sentencepiece or minbpe.  [default: by content]")
@click.option("--pattern", help="For a rank file: gpt2, gpt4, cl100k, o200k or none.")
@click.option("--regex", help="For a rank file: its split pattern, instead of --pattern.")
@click.option("--special-token", "specials", type=(str, int), multiple=True, help="For a rank file: a token, its id.")
@click.option("--description", help="Free text, stored with the version.")
@json_option
@pass_client
def import_(
    client: Client, name: str, file: Path, specials: tuple[tuple[str, int], ...], as_json: bool, **fields: str | None
) -> None:
    """Store the tokenizer in FILE as the next version of NAME, ids unchanged.

    \b
    Examples:
      mergebook import gpt2 tokenizer.json
      mergebook import cl100k cl100k_base.tiktoken
      mergebook import llama3 tokenizer.model --pattern gpt4 --special-token '<|end_of_text|>' 128001
    """
    show_record(client.import_model(name, file, special_tokens=dict(specials) or None, **fields), as_json)


@click.command()
@click.argument("model")
@click.option(
    "--format",
    "format_",
    default="mergebook",
    help="mergebook (the default), tiktoken, huggingface, sentencepiece or minbpe.",
)
@click.option("-o", "--output", type=click.Path(path_type=Path), default="-", help="[default: standard output]")
@pass_client
def export(client: Client, model: str, format_: str, output: Path) -> None:
    """Download MODEL. A format that would give other ids is refused, with the reason.

    \b
    Examples:
      mergebook export docs@prod --format huggingface -o tokenizer.json
      mergebook export docs@3 --format tiktoken > docs.tiktoken
    """
    model_id = client.model(model).model_id
    data = client.export(model_id, format_)
    if output == STDIN:
        print_bytes(data)
        return
    with write_atomically(output) as stream:
        stream.write(data)
    note(f"Wrote {model_id} to {output}.")
