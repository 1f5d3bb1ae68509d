"""`mergebook tokens`, `merges`, `new-tokens` and `curve`: what is inside a model."""

from collections.abc import Callable
from typing import Any

import click

from mergebook.cli.connection import pass_client
from mergebook.cli.terminal import json_option, note, print_json, print_table
from mergebook.client import Client


def page_options(command: Callable[..., None]) -> Callable[..., None]:
    offset = click.option("--offset", type=int, default=0, help="How many rows to skip.")
    limit = click.option("--limit", type=int, default=100, show_default=True, help="How many rows to show, up to 1000.")
    return click.argument("model")(click.argument("search", required=False)(offset(limit(command))))


@click.command()
@page_options
@json_option
@pass_client
def tokens(client: Client, as_json: bool, **query: Any) -> None:
    """List the tokens of MODEL: the one whose id is SEARCH, then those that hold it, shortest first.

    \b
    Examples:
      mergebook tokens docs ' the'
      mergebook tokens docs 50256
    """
    page = client.tokens(**query)
    if as_json:
        print_json(page)
        return
    rows = [[str(each.id), f'"{each.token}"', "yes" if each.special else ""] for each in page.tokens]
    _print_page(["ID", "TOKEN", "SPECIAL"], rows, page.total)


@click.command()
@page_options
@json_option
@pass_client
def merges(client: Client, as_json: bool, **query: Any) -> None:
    """List the merges of MODEL in the order in which they apply, or those whose result holds SEARCH.

    \b
    Examples:
      mergebook merges docs --limit 20
    """
    page = client.merges(**query, tokens=True)
    if as_json:
        print_json(page)
        return
    rows = [[str(each.id), f'"{each.left_token}"', f'"{each.right_token}"', each.count] for each in page.merges]
    _print_page(["ID", "LEFT", "RIGHT", "COUNT"], rows, page.total)


def _print_page(headings: list[str], rows: list[list[Any]], total: int) -> None:
    print_table(headings, rows)
    if len(rows) < total:
        note(f"These are {len(rows):,} of {total:,}. --offset and --limit show others.")


@click.command()
@click.argument("model")
@click.option("--base", metavar="MODEL", help="A model that it extends.  [default: its parent]")
@json_option
@pass_client
def new_tokens(client: Client, model: str, base: str | None, as_json: bool) -> None:
    """List the tokens that extending gave MODEL, each with the base's ids for it, to initialise embeddings from.

    \b
    Examples:
      mergebook new-tokens llama-ko --json > new-tokens.json
    """
    found = list(client.new_tokens(model, base))
    if as_json:
        print_json(found)
    else:
        rows = [[str(each.id), f'"{each.token}"', " ".join(map(str, each.base_ids))] for each in found]
        print_table(["ID", "TOKEN", "BASE IDS"], rows)


@click.command()
@click.argument("model")
@json_option
@pass_client
def curve(client: Client, model: str, as_json: bool) -> None:
    """Show what MODEL's training corpus would cost at each smaller vocabulary size.

    \b
    Examples:
      mergebook curve docs@3
    """
    answer = client.curve(model)
    if as_json:
        print_json(answer)
    elif answer.points:
        print_table(["SIZE", "BYTES PER TOKEN"], [[each.vocab_size, each.bytes_per_token] for each in answer.points])
    else:
        note(f"{answer.model_id} has no curve, since the counts of its training are not known.")
