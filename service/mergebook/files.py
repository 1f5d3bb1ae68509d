"""The files that a command reads and writes."""

import glob
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mergebook.errors import Invalid, Problem
from mergebook.training.corpus.compression import expand

STDIN = Path("-")


def expand_paths(arguments: Iterable[str]) -> list[Path]:
    """Files, folders and globs, in the order given. Matches are sorted, since order decides ties in training."""
    paths: list[Path] = []
    for argument in arguments:
        if argument == "-":
            paths.append(STDIN)
            continue
        matches = [argument] if Path(argument).exists() else sorted(glob.glob(argument, recursive=True))  # noqa: PTH207
        # `folder/**` matches a file both itself and through its folders.
        found = dict.fromkeys(path for match in matches for path in _files_under(Path(match)))
        if not found:
            raise Invalid(f"{argument}: {'it holds no files' if matches else 'no such file, folder or match'}.")
        paths.extend(found)
    return paths


def _files_under(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if not child.name.startswith(".") and (child.is_file() or (child.is_dir() and not child.is_symlink())):
            yield from _files_under(child)


def total_size(paths: Sequence[Path]) -> int | None:
    """None if a pipe is among them."""
    sized = all(path != STDIN and path.is_file() for path in paths)
    return sum(path.stat().st_size for path in paths) if sized else None


def label(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before a refusal that it caused."""
    try:
        yield
    except Problem as problem:
        raise Problem(f"{label(path)}: {problem.detail}") from None


@contextmanager
def open_input(path: Path) -> Iterator[BinaryIO]:
    if path == STDIN:
        yield sys.stdin.buffer
    else:
        with path.open("rb") as stream:
            yield stream


def read_text(path: Path, charset: str) -> str:
    """Line ends stay as they are: they are part of what is tokenized."""
    with open_input(path) as stream, naming(path):
        data = expand(stream, path.name).read()
    try:
        return data.decode(charset)
    except LookupError:
        raise Invalid(f"{charset} is not a known text encoding.") from None
    except UnicodeError as error:
        raise Invalid(f"{label(path)} is not {charset} text ({error}). Convert it, or give --charset.") from None


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all, and an older one survives a failure. Pipes are written directly."""
    if path == STDIN:
        yield sys.stdout.buffer
        return
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
        return
    if not path.parent.is_dir():
        raise Invalid(f"Cannot write {path}: the folder {path.parent} does not exist.")
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
