"""`mergebook keys`: API keys, for the admin."""

from typing import Any

import click

from mergebook.cli.connection import pass_client
from mergebook.cli.terminal import json_option, note, print_json, print_table, report, when
from mergebook.client import Client


@click.group()
def keys() -> None:
    """List, create and revoke API keys. MERGEBOOK_KEY must be the admin key.

    \b
    Examples:
      mergebook keys create search --role write --description 'nightly training'
      mergebook keys list
      mergebook keys revoke ID
    """


@keys.command("list")
@json_option
@pass_client
def list_keys(client: Client, as_json: bool) -> None:
    """List the keys, without their secrets."""
    found = client.keys()
    if as_json:
        print_json({"keys": found})
        return
    rows = [
        [
            key.id,
            key.team,
            key.role,
            *map(when, (key.created_at, key.last_used_at, key.expires_at, key.revoked_at)),
            key.description,
        ]
        for key in found
    ]
    print_table(["ID", "TEAM", "ROLE", "CREATED", "LAST USED", "EXPIRES", "REVOKED", "DESCRIPTION"], rows)


@keys.command()
@click.argument("team")
@click.option("--role", type=click.Choice(["read", "write", "metrics"]), default="read", show_default=True)
@click.option("--description", default="", help="What the key is for.")
@click.option("--expires-at", metavar="DATE", help="The day or time at which it stops working, in UTC.")
@json_option
@pass_client
def create(client: Client, as_json: bool, **fields: Any) -> None:
    """Make a key for TEAM and print it. It is shown only this once."""
    was_open = client.whoami().open
    made = client.create_key(**fields)
    if was_open:
        note("The server now needs a key for every request. To manage keys, restart it with MERGEBOOK_ADMIN_KEY set.")
    report(made, as_json, made.key)
    if not as_json:
        note(f"This {made.role} key for team {made.team} has the id {made.id}. It is not shown again.")


@keys.command()
@click.argument("key_id", metavar="ID")
@json_option
@pass_client
def revoke(client: Client, key_id: str, as_json: bool) -> None:
    """Revoke a key. It fails from the next request on."""
    client.revoke_key(key_id)
    report({"id": key_id, "revoked": True}, as_json, f"Revoked {key_id}.")
