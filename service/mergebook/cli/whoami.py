"""`mergebook whoami`"""

import click

from mergebook.cli.connection import pass_client
from mergebook.cli.terminal import json_option, report
from mergebook.client import Client


@click.command()
@json_option
@pass_client
def whoami(client: Client, as_json: bool) -> None:
    """Show the server, and the team and role of your key.

    \b
    Examples:
      MERGEBOOK_KEY=$(cat ads.key) mergebook whoami
    """
    you = client.whoami()
    remark = " It has no keys, so every caller is its admin." if you.open else ""
    report(you, as_json, f"Team {you.team}, role {you.role}, on {client.url}.{remark}")
