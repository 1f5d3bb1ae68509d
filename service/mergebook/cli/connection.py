"""What all client commands share: --url, --json, and the server that they talk to."""

from typing import TYPE_CHECKING, Any

import click

import mergebook

if TYPE_CHECKING:
    from mergebook import Client, Tokenizer


class ClientCommand(click.Command):
    """Its two options are read by `connect` and `terminal.report`. The key has none, since `ps` would show it."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params.append(click.Option(["--json"], is_flag=True, help="Print JSON, for scripts."))
        self.params.append(click.Option(["--url"], help="The server.  [default: $MERGEBOOK_URL]"))

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta.update(json=ctx.params.pop("json"), url=ctx.params.pop("url"))
        return super().invoke(ctx)


def server_url() -> str | None:
    return click.get_current_context().meta.get("url")


def connect() -> "Client":
    """Only now is the HTTP library imported."""
    return click.get_current_context().with_resource(mergebook.Client(server_url()))


def load_tokenizer(model: str) -> "Tokenizer":
    """For a command that encodes here. Only now is numba imported."""
    return mergebook.load(model, url=server_url())
