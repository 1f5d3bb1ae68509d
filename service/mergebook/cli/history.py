"""`mergebook usage` and `audit`: who used what, and who changed what."""

from typing import Any, get_args

import click

from mergebook.answers.history import Action
from mergebook.cli.connection import ClientCommand, connect
from mergebook.cli.terminal import report_table, when

_model = click.argument("model", required=False)
_since = click.option("--since", metavar="DATE", help="The first day or time to include, in UTC.")
_until = click.option("--until", metavar="DATE", help="The last day or time to include, in UTC.")


@click.command(cls=ClientCommand)
@_model
@click.option("--team", help="Only this team's requests.")
@_since
@_until
def usage(**filters: Any) -> None:
    """Show requests and tokens by day, team and version: your team's use, and others' use of your models.

    \b
    Examples:
      mergebook usage docs@2
      mergebook usage --team ads --since 2027-01-01
    """
    found = connect().usage(**filters)
    rows = [[row.day, row.team, row.model_id, row.requests, row.tokens] for row in found]
    report_table({"usage": found}, ["DAY", "TEAM", "MODEL", "REQUESTS", "TOKENS"], rows, "No use is recorded.")


@click.command(cls=ClientCommand)
@_model
@click.option("--team", help="Only changes to this team's models and keys.")
@click.option("--actor", help="Only changes made by this key, named as in the ACTOR column.")
@click.option("--action", type=click.Choice(get_args(Action)), metavar="ACTION", help=", ".join(get_args(Action)))
@_since
@_until
@click.option("--limit", type=click.IntRange(0), default=100, show_default=True, help="0 shows all.")
def audit(limit: int, **filters: Any) -> None:
    """Show who changed your team's models and keys, newest first.

    \b
    Examples:
      mergebook audit docs
      mergebook audit --action sharing --since 2027-01-01
    """
    found = connect().audit(limit=limit or None, **filters)
    rows = [[when(event.time), event.actor, event.action, event.target, _brief(event.details)] for event in found]
    report_table({"events": found}, ["TIME", "ACTOR", "ACTION", "TARGET", "DETAILS"], rows, "No change is recorded.")


def _brief(details: dict[str, Any]) -> dict[str, object]:
    shown = {name: value for name, value in details.items() if value is not None and name != "fingerprint"}
    return {name: f"[{' '.join(value)}]" if isinstance(value, list) else value for name, value in shown.items()}
