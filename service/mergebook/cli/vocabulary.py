"""`mergebook tokens`, `merges`, `new-tokens` and `curve`: what is inside a model."""

from typing import Any

import click

from mergebook.answers.vocabulary import MergePage, TokenPage
from mergebook.cli.connection import ClientCommand, connect
from mergebook.cli.options import together
from mergebook.cli.terminal import note, report_table, wants_json

page_options = together(
    click.argument("model"),
    click.argument("search", required=False),
    click.option("--offset", type=int, default=0, help="How many rows to skip."),
    click.option("--limit", type=int, default=100, show_default=True, help="How many rows to show, up to 1000."),
)


@click.command(cls=ClientCommand)
@page_options
def tokens(**query: Any) -> None:
    """List the tokens of MODEL: the one whose id is SEARCH, then those that hold it, shortest first.

    \b
    Examples:
      mergebook tokens docs ' the'
      mergebook tokens docs 50256
    """
    page = connect().tokens(**query)
    rows = [[str(each.id), f'"{each.token}"', "yes" if each.special else ""] for each in page.tokens]
    _report_page(page, ["ID", "TOKEN", "SPECIAL"], rows)


@click.command(cls=ClientCommand)
@page_options
def merges(**query: Any) -> None:
    """List the merges of MODEL in the order in which they apply, or those whose result holds SEARCH.

    \b
    Examples:
      mergebook merges docs --limit 20
    """
    page = connect().merges(**query, tokens=True)
    rows = [[str(each.id), f'"{each.left_token}"', f'"{each.right_token}"', each.count] for each in page.merges]
    _report_page(page, ["ID", "LEFT", "RIGHT", "COUNT"], rows)


def _report_page(page: TokenPage | MergePage, headings: list[str], rows: list[list[Any]]) -> None:
    report_table(page, headings, rows)
    if len(rows) < page.total and not wants_json():
        note(f"These are {len(rows):,} of {page.total:,}. --offset and --limit show others.")


@click.command(cls=ClientCommand)
@click.argument("model")
@click.option("--base", metavar="MODEL", help="A model that it extends.  [default: its parent]")
def new_tokens(model: str, base: str | None) -> None:
    """List the tokens that extending gave MODEL, each with the base's ids for it, to initialise embeddings from.

    \b
    Examples:
      mergebook new-tokens llama-ko --json > new-tokens.json
    """
    found = list(connect().new_tokens(model, base))
    rows = [[str(each.id), f'"{each.token}"', " ".join(map(str, each.base_ids))] for each in found]
    report_table(found, ["ID", "TOKEN", "BASE IDS"], rows)


@click.command(cls=ClientCommand)
@click.argument("model")
def curve(model: str) -> None:
    """Show what MODEL's training corpus would cost at each smaller vocabulary size.

    \b
    Examples:
      mergebook curve docs@3
    """
    answer = connect().curve(model)
    rows = [[each.vocab_size, each.bytes_per_token] for each in answer.points]
    if_empty = f"{answer.model_id} has no curve, since the counts of its training are not known."
    report_table(answer, ["SIZE", "BYTES PER TOKEN"], rows, if_empty)
