"""Reads the chat that `encode`, `count` and `truncate` take with --messages."""

from pathlib import Path
from typing import Any

import click
import msgspec

from mergebook.errors import Invalid
from mergebook.files import label, read_text
from mergebook.tokenizer.chat.request import Chat

messages_option = click.option(
    "--messages",
    type=click.Path(path_type=Path),
    help="Take a chat from this JSON file, or from -: a list of messages, or a request with `messages`, `tools` etc.",
)


def chat_instead_of(other_input: object, path: Path | None) -> dict[str, Any] | None:
    """A saved request for a completion works as it is: fields such as `model` and `temperature` are left out."""
    if path is None:
        return None
    if other_input:
        raise click.UsageError("--messages takes the place of other input.")
    try:
        chat = msgspec.json.decode(read_text(path, "utf-8-sig"), type=list[Any] | dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"{label(path)} must be one JSON list or object: {error}.") from None
    if isinstance(chat, list):
        return {"messages": chat}
    if "messages" not in chat:
        raise Invalid(f"{label(path)} has no `messages`.")
    return {name: value for name, value in chat.items() if name in (*Chat.__struct_fields__, "chat_template")}
