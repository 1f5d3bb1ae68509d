"""The options that `mergebook train` shares: those that decide a count with `tally`, and roles with `amend`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click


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

_OPTIONS = [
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
]


def counting_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def given(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Those of `names` that the user set."""
    return {name: options[name] for name in names if options[name] not in (None, ())}
