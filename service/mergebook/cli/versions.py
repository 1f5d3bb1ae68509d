"""`mergebook delete`, `restore` and `shrink`: what can be done with one version."""

from typing import Any

import click

from mergebook.cli.connection import pass_client
from mergebook.cli.models import show_record
from mergebook.cli.terminal import json_option, report
from mergebook.client import Client


@click.command()
@click.argument("model")
@json_option
@pass_client
def delete(client: Client, model: str, as_json: bool) -> None:
    """Hide one version of a model until it is restored. Its number is never used again.

    \b
    Examples:
      mergebook delete docs@3
    """
    record = client.delete(model)
    report(record, as_json, f"Deleted {record.model_id}. `mergebook restore {record.model_id}` brings it back.")


@click.command()
@click.argument("model")
@json_option
@pass_client
def restore(client: Client, model: str, as_json: bool) -> None:
    """Bring a deleted version back.

    \b
    Examples:
      mergebook restore docs@3
    """
    record = client.restore(model)
    report(record, as_json, f"Restored {record.model_id}.")


@click.command()
@click.argument("model")
@click.option("--vocab-size", type=int, required=True, help="256 bytes + merges + special tokens.")
@click.option("--name", help="Where to store the result.  [default: the same name]")
@click.option("--description", default="", help="Free text, stored with the version.")
@json_option
@pass_client
def shrink(client: Client, model: str, as_json: bool, **options: Any) -> None:
    """Store a smaller model, made of the first merges of MODEL.

    \b
    Examples:
      mergebook shrink docs@3 --vocab-size 16384 --name docs-small
    """
    show_record(client.shrink(model, **options), as_json)
