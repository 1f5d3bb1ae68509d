"""The files that a command reads and writes."""

import glob
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mergebook.errors import Invalid, at_place
from mergebook.training.corpus.compression import decompressed
from mergebook.training.corpus.limits import BLOCK_BYTES
from mergebook.training.corpus.naming import BOOKKEEPING, LEFT_OUT, compression_of

STDIN = Path("-")

FileName = str | os.PathLike[str]
Files = FileName | Iterable[FileName]
# Is told the stage, such as "Uploading", how much of it is done, and its total if that is known.
Progress = Callable[[str, float, float | None], object]


def listed(files: Files) -> list[FileName]:
    return [files] if isinstance(files, str | os.PathLike) else list(files)


def expand_paths(files: Files) -> list[Path]:
    """Files, folders and globs, in the order given. Matches are sorted, since order decides ties in training."""
    paths: list[Path] = []
    for given in listed(files):
        argument = os.fspath(given)
        if argument == "-":
            paths.append(STDIN)
            continue
        matches = _named_by(argument)
        # `folder/**` matches a file both itself and through its folders.
        found = dict.fromkeys(path for match in matches for path in _files_under(Path(match)))
        if not found:
            raise Invalid(f"{argument}: {'it holds no files' if matches else 'no such file, folder or match'}.")
        paths.extend(found)
    return paths


def folders_among(files: Iterable[FileName]) -> list[str]:
    """The folders that these name or match, but for those that lie in an earlier one."""
    folders: list[Path] = []
    for given in files:
        for path in map(Path, _named_by(os.fspath(given))):
            if path.is_dir() and not any(map(path.is_relative_to, folders)):
                folders.append(path)
    return list(map(str, folders))


def _named_by(argument: str) -> list[str]:
    """Of a glob's matches, what is no part of a corpus is left out as in a folder, unless the pattern spells it."""
    if Path(argument).exists():
        return [argument]
    pattern = os.path.expanduser(argument)  # noqa: PTH111 (Path would refuse an unknown user)
    spelled = set(Path(pattern).parts)
    matches = glob.glob(pattern, recursive=True)  # noqa: PTH207
    return sorted(each for each in matches if not any(map(BOOKKEEPING.fullmatch, set(Path(each).parts) - spelled)))


def _files_under(top: Path) -> Iterator[Path]:
    """Follows links to folders, but neither above `top` nor to files that are read anyway."""
    root, seen = top.resolve(), set[Path]()

    def leads_back(target: Path) -> bool:
        if target.is_relative_to(root):
            return not any(map(LEFT_OUT.fullmatch, target.relative_to(root).parts))
        return root.is_relative_to(target)

    def walk(folder: Path) -> Iterator[Path]:
        for child in sorted(folder.iterdir()):
            if LEFT_OUT.fullmatch(child.name):
                continue
            if not child.exists():
                raise Invalid(f"{child} is a link to a file that is not there. Mend or remove it.")
            if child.is_file():
                yield child
            elif child.is_dir():
                target = child.resolve()
                if target not in seen and not (child.is_symlink() and leads_back(target)):
                    seen.add(target)
                    yield from walk(child)

    return walk(top) if top.is_dir() else iter([top])


def is_pipe(path: Path) -> bool:
    return path == STDIN or (path.exists() and not path.is_file())


def total_size(paths: Sequence[Path]) -> int | None:
    """None if a pipe is among them."""
    return None if any(map(is_pipe, paths)) else sum(path.stat().st_size for path in paths)


def label(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


@contextmanager
def open_input(path: Path) -> Iterator[BinaryIO]:
    if path == STDIN:
        yield sys.stdin.buffer
    else:
        with path.open("rb") as stream:
            yield stream


def read_text(path: Path, charset: str) -> str:
    """Line ends stay as they are: they are part of what is tokenized."""
    with open_input(path) as stream, at_place(label(path)):
        expanded = decompressed(stream, compression_of(path.name))
        data = b"".join(iter(lambda: expanded.read(BLOCK_BYTES), b""))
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
    if is_pipe(path):
        with path.open("wb") as stream:
            yield stream
        return
    if not path.parent.is_dir():
        raise Invalid(f"Cannot write {path}: the folder {path.parent} does not exist.")
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.urandom(8).hex()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
