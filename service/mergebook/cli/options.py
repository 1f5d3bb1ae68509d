"""The options that several commands have."""

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click
import msgspec

from mergebook.errors import Invalid
from mergebook.files import label, read_text
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.naming import FORMATS

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def _weights(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, int] | None:
    """A pattern may hold `=` itself, as in `lang=ko/**=3`."""
    pairs = [text.rpartition("=")[::2] for text in given]
    if not all(pattern and number.isdecimal() for pattern, number in pairs):
        raise click.BadParameter("Write it as PATTERN=N, with a whole number of copies, as in 'ko/**=3'.")
    return {pattern: int(number) for pattern, number in pairs} or None


def _roles(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str | None] | None:
    if not all("=" in text for text in given):
        raise click.BadParameter("Write it as ROLE=TOKEN, as in 'eos=</s>'.")
    return {role: token or None for role, token in (text.split("=", 1) for text in given)} or None


role_option = partial(click.option, "--role", "roles", multiple=True, metavar="ROLE=TOKEN", callback=_roles)
description_option = click.option("--description", help="Free text, stored with the version.")
special_option = click.option(
    "--special",
    type=click.Choice(["text", "parse", "reject"]),
    default="text",
    help="What a special token's spelling in the input means.  [default: text]",
)
template_option = click.option("--add-template", is_flag=True, help="Add an imported model's BOS and EOS ids.")
messages_option = click.option(
    "--messages",
    type=click.Path(path_type=Path),
    help="Take a chat from this JSON file, or from -: a list of messages, or a request with `messages`, `tools` etc.",
)
reading_options = together(
    click.option("--format", type=click.Choice(FORMATS), help="What the files hold.  [default: by their names]"),
    click.option("--text-field", help="The field or column of the text.  [default: text, but CSV and TSV need it]"),
    click.option("--charset", help="The files' encoding.  [default: utf-8]"),
)
# Those that decide a count, and so a tally.
counting_options = together(
    click.option("--symbols", help="What merging starts from: bytes (the default), or characters as in SentencePiece."),
    click.option("--pattern", help="How text is split: gpt2, gpt4, cl100k, o200k or none.  [default: gpt4]"),
    click.option("--regex", help="A split pattern of your own, instead of --pattern."),
    click.option("--digits", type=int, help="The longest run of digits in a piece."),
    click.option("--normalize", multiple=True, help="NFC, NFKC or lowercase; repeat for more."),
    click.option("--special-token", "special_tokens", multiple=True, help="A special token; repeat for more."),
    click.option(
        "--superwords", type=float, metavar="SHARE", help="The share for tokens that span words, such as 0.2."
    ),
    click.option("--base", metavar="MODEL", help="Extend this model; its ids keep their meaning."),
    click.option(
        "--weight",
        "weights",
        multiple=True,
        metavar="PATTERN=N",
        callback=_weights,
        help="Count the files that match N times, as in 'ko/**=3'; repeat for more.",
    ),
)


def take_reading(options: dict[str, Any]) -> Reading:
    """Removes the `reading_options`."""
    return Reading(options.pop("format"), options.pop("text_field"), options.pop("charset"))


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user set."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def chat_instead_of(other_input: object, path: Path | None) -> dict[str, Any] | None:
    """A saved request for a completion works as it is: fields such as `model` and `temperature` are left out."""
    if path is None:
        return None
    if other_input:
        raise click.UsageError("--messages takes the place of other input.")
    from mergebook.tokenizer.chat.request import Chat

    try:
        chat = msgspec.json.decode(read_text(path, "utf-8-sig"), type=list[Any] | dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"{label(path)} must be one JSON list or object: {error}.") from None
    if isinstance(chat, list):
        return {"messages": chat}
    if "messages" not in chat:
        raise Invalid(f"{label(path)} has no `messages`.")
    return {name: value for name, value in chat.items() if name in (*Chat.__struct_fields__, "chat_template")}
