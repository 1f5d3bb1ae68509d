"""A block of documents, as every format with rows gives them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from mergebook.training.corpus.limits import BLOCK_BYTES

_ROW_BYTES = 16  # What a row costs beside its text, so that empty ones fill a block too.

Item = TypeVar("Item")
Row = tuple[int, bytes | None]  # Its number, and its text unless that is null.


class Documents(NamedTuple):
    texts: Sequence[bytes]  # Valid UTF-8.
    rows: Sequence[int] = ()  # Each one's line in its file or, in Parquet and JSON arrays, its place. From 1.
    nulls: Sequence[int] = ()  # Which of the texts are empty only to keep the place of a null.

    @classmethod
    def of(cls, rows: list[Row]) -> "Documents":
        nulls = [place for place, (_, text) in enumerate(rows) if text is None]
        return cls([text or b"" for _, text in rows], [number for number, _ in rows], nulls)


# Finishes reading a block. Any thread may call it, in any order.
Pending = Callable[[], Documents]


def in_blocks(rows: Iterable[Row]) -> Iterator[Pending]:
    return (partial(Documents.of, block) for block in row_blocks(rows))


def row_blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    return in_batches(rows, lambda row: len(row[1] or b""))


def in_batches(items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Of about a block's size."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item) + _ROW_BYTES
        if size >= BLOCK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
