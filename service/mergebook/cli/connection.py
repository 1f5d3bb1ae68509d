"""How a client command finds its server."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from mergebook.client import Client

if TYPE_CHECKING:
    from mergebook.library.tokenizer import Tokenizer


def pass_client(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command --url, and a Client as its first argument. The key has no option: `ps` would show it."""

    @click.option("--url", help="The server.  [default: $MERGEBOOK_URL]")
    @functools.wraps(command)
    def connected(url: str | None, **options: object) -> None:
        with Client(url) as client:
            command(client, **options)

    return connected


def load_tokenizer(model: str) -> "Tokenizer":
    """For a command that encodes here. Only then is numba imported."""
    from mergebook.library.loading import load

    return load(model, url=click.get_current_context().params["url"])
