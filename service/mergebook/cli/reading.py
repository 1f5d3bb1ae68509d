"""The options of every command that reads a corpus."""

from collections.abc import Callable
from typing import Any

import click

from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.naming import FORMATS

_OPTIONS = [
    click.option("--format", type=click.Choice(FORMATS), help="What the files hold.  [default: by their names]"),
    click.option("--text-field", help="The field or column of the text.  [default: text, but CSV and TSV need it]"),
    click.option("--charset", help="The files' encoding.  [default: utf-8]"),
]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def reading_of(options: dict[str, Any]) -> Reading:
    return Reading(options["format"], options["text_field"], options["charset"])
