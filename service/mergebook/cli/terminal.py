"""What people read in a terminal. Other people's text passes through `inert`, so it cannot steer the terminal."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache

import click
import msgspec

# Control characters, marks that reorder or break a line, and surrogates (from file names that are not UTF-8).
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str, keep: str = "") -> str:
    return _ACTIVE.sub(lambda found: found[0] if found[0] in keep else repr(found[0])[1:-1], text)


def say(message: str) -> None:
    click.echo(inert(message))


def note(message: str) -> None:
    """A remark beside the result. It goes to standard error, so that pipes do not see it."""
    click.echo(inert(message), err=True)


def when(timestamp: str | None) -> str | None:
    """An ISO 8601 time, to the minute, in the reader's time zone."""
    return timestamp and f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"


def print_json(value: object) -> None:
    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
    click.echo(_ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode())


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def report(answer: object, message: str) -> None:
    """The answer for a script, or the message for a person."""
    if wants_json():
        print_json(answer)
    else:
        say(message)


def report_table(answer: object, headings: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str = "") -> None:
    """The answer for a script, or a table for a person."""
    if wants_json():
        print_json(answer)
    elif if_empty and not rows:
        note(if_empty)
    else:
        print_table(headings, rows)


def print_bytes(data: bytes) -> None:
    """Exact in a pipe or a file; inert on a terminal."""
    if sys.stdout.isatty():
        text = inert(data.decode(errors="backslashreplace"), keep="\n\t")
        click.echo(text, nl=not text.endswith("\n"))
    else:
        click.echo(data, nl=False)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """One line a row, never cut or wrapped, so that ids can be copied and lines searched."""
    from rich.cells import cell_len

    numeric = [any(type(row[column]) is int for row in rows) for column in range(len(headings))]
    lines = [[_cell(value) for value in row] for row in [headings, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = []
        for cell, width, right in zip(line, widths, numeric, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if right else cell + padding)
        click.secho("  ".join(cells).rstrip(), bold=number == 0)


def report_fields(answer: object, fields: Mapping[str, object]) -> None:
    """The answer for a script, or for a person a line for each field that has a value."""
    if wants_json():
        print_json(answer)
        return
    width = max(map(len, fields))
    for name, value in fields.items():
        if value not in (None, "", [], {}):
            click.echo(f"{click.style(inert(name).ljust(width), bold=True)}  {_cell(value)}")


def _cell(value: object) -> str:
    if type(value) is int:
        return f"{value:,}"
    if isinstance(value, dict):
        return ", ".join(f"{_cell(name)}={inert(str(item))}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None else inert(str(value))


@contextmanager
def stage_bars() -> Iterator[Callable[[str, float, float | None], None] | None]:
    """A bar on standard error for each stage that is reported, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        bar_of = cache(lambda stage: bars.add_task(stage, total=None))
        yield lambda stage, done, total: bars.update(bar_of(stage), completed=done, total=total)
