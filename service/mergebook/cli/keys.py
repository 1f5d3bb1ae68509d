"""`mergebook whoami` and `keys`: your API key, and for the admin all keys."""

from typing import Any

import click

from mergebook.cli.connection import ClientCommand, connect
from mergebook.cli.terminal import note, report, report_table, wants_json, when


@click.command(cls=ClientCommand)
def whoami() -> None:
    """Show the server, and the team and role of your key.

    \b
    Examples:
      MERGEBOOK_KEY=$(cat ads.key) mergebook whoami
    """
    client = connect()
    you = client.whoami()
    remark = " It has no keys, so every caller is its admin." if you.open else ""
    report(you, f"Team {you.team}, role {you.role}, on {client.url}.{remark}")


@click.group()
def keys() -> None:
    """List, create and revoke API keys. MERGEBOOK_KEY must be the admin key.

    \b
    Examples:
      mergebook keys create search --role write --description 'nightly training'
      mergebook keys list
      mergebook keys revoke ID
    """


@keys.command("list", cls=ClientCommand)
def list_keys() -> None:
    """List the keys, without their secrets."""
    found = connect().keys()
    rows = []
    for key in found:
        times = map(when, (key.created_at, key.last_used_at, key.expires_at, key.revoked_at))
        rows.append([key.id, key.team, key.role, *times, key.description])
    headings = ["ID", "TEAM", "ROLE", "CREATED", "LAST USED", "EXPIRES", "REVOKED", "DESCRIPTION"]
    report_table({"keys": found}, headings, rows)


@keys.command(cls=ClientCommand)
@click.argument("team")
@click.option("--role", type=click.Choice(["read", "write", "metrics"]), default="read", show_default=True)
@click.option("--description", default="", help="What the key is for.")
@click.option("--expires-at", metavar="DATE", help="The day or time at which it stops working, in UTC.")
def create(**fields: Any) -> None:
    """Make a key for TEAM and print it. It is shown only this once."""
    was_open = connect().whoami().open
    made = connect().create_key(**fields)
    if was_open:
        note("The server now needs a key for every request. To manage keys, restart it with MERGEBOOK_ADMIN_KEY set.")
    report(made, made.key)
    if not wants_json():
        note(f"This {made.role} key for team {made.team} has the id {made.id}. It is not shown again.")


@keys.command(cls=ClientCommand)
@click.argument("key_id", metavar="ID")
def revoke(key_id: str) -> None:
    """Revoke a key. It fails from the next request on."""
    connect().revoke_key(key_id)
    report({"id": key_id, "revoked": True}, f"Revoked {key_id}.")
