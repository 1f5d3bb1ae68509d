"""`mergebook import`, `amend` and `export`: tokenizer files in and out."""

from pathlib import Path
from typing import BinaryIO

import click

from mergebook.cli.connection import ClientCommand, connect
from mergebook.cli.models import show_record
from mergebook.cli.options import description_option, given, role_option
from mergebook.cli.terminal import note, print_bytes, report_fields
from mergebook.errors import Invalid
from mergebook.files import STDIN, write_atomically


@click.command("import", cls=ClientCommand)
@click.argument("name")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--format", help="mergebook, tiktoken, huggingface, sentencepiece, tekken, minbpe.  [default: by content]"
)
@click.option("--pattern", help="For a rank file: gpt2, gpt4, cl100k, o200k or none.")
@click.option("--regex", help="For a rank file: its split pattern, instead of --pattern.")
@click.option("--special-token", "specials", type=(str, int), multiple=True, help="For a rank file: a token, its id.")
@description_option
def import_(name: str, sources: tuple[str, ...], specials: tuple[tuple[str, int], ...], **fields: str | None) -> None:
    """Store a tokenizer as the next version of NAME, ids unchanged.

    SOURCE is a file, several, a folder, or hf:org/repo[@revision] on the Hugging Face Hub. Of a folder or a repository,
    only the tokenizer's files are sent.

    \b
    Examples:
      mergebook import smol hf:HuggingFaceTB/SmolLM2-135M-Instruct
      mergebook import chat ./checkpoint
      mergebook import gpt2 tokenizer.json
      mergebook import cl100k cl100k_base.tiktoken
      mergebook import llama3 tokenizer.model --pattern gpt4 --special-token '<|end_of_text|>' 128001
    """
    show_record(connect().import_model(name, sources, special_tokens=dict(specials) or None, **fields))


@click.command(cls=ClientCommand)
@click.argument("model")
@click.option("--chat-template", type=click.File("rb"), help="A file with the Jinja template.")
@role_option(help="A role and its token, or 'pad=' for none; repeat for more.")
@click.option("--special-token", "special_tokens", multiple=True, help="A token to add, with the next id.")
@click.option("--max-length", type=int, help="The most ids that the model takes.")
@click.option("--name", help="Where to store the result.  [default: under MODEL's name]")
@description_option
def amend(model: str, chat_template: BinaryIO | None, **fields: object) -> None:
    """Store a version of MODEL with a chat template, roles, a length or more special tokens. Its other ids stay.

    \b
    Examples:
      mergebook amend docs --max-length 8192
      mergebook amend docs --special-token '<|im_end|>' --role 'eos=<|im_end|>' --chat-template chat.jinja
    """
    if chat_template:
        try:
            fields["chat_template"] = chat_template.read().decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise Invalid(f"{chat_template.name} is not UTF-8. Save it as UTF-8.") from None
    show_record(connect().amend(model, **given(fields)))


@click.command(cls=ClientCommand)
@click.argument("model")
@click.option(
    "--format", default="mergebook", help="mergebook (default), tiktoken, huggingface, sentencepiece, minbpe."
)
@click.option("-o", "--output", type=click.Path(path_type=Path), default="-", help="[default: standard output]")
@click.option("--list", "only_list", is_flag=True, help="Only say which formats MODEL can be had in.")
def export(model: str, format: str, output: Path, only_list: bool) -> None:
    """Download MODEL. A format that would give other ids is refused, with the reason.

    \b
    Examples:
      mergebook export docs@prod --format huggingface -o tokenizer.json
      mergebook export docs@3 --format tiktoken > docs.tiktoken
    """
    client = connect()
    if only_list:
        exports = client.exports(model)
        refusals = {name: f"no: {why}" for name, why in exports.refused.items()}
        report_fields(exports, dict.fromkeys(exports.formats, "yes") | refusals)
        return
    record = client.model(model)
    data = client.export(record.model_id, format)
    if format == "tiktoken":
        note(f"Give tiktoken this pattern: {record.tiktoken_pattern}")
    if output == STDIN:
        print_bytes(data)
        return
    with write_atomically(output) as stream:
        stream.write(data)
    note(f"Wrote {record.model_id} to {output}.")
