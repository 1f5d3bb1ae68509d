"""How a client command finds its server."""

import functools
from collections.abc import Callable

import click

from mergebook.client import Client


def pass_client(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command --url, and a Client as its first argument. The key has no option: `ps` would show it."""

    @click.option("--url", help="The server.  [default: $MERGEBOOK_URL]")
    @functools.wraps(command)
    def connected(url: str | None, **options: object) -> None:
        with Client(url) as client:
            command(client, **options)

    return connected
