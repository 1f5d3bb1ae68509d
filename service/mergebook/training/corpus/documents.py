"""A block of documents, as every format with rows gives them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from mergebook.training.corpus.limits import BLOCK_BYTES

_ROW_BYTES = 16  # What a row costs beside its text, so that empty ones fill a block too.

Row = tuple[int, bytes | None]  # Its number, and its text unless that is null.


class Documents(NamedTuple):
    texts: Sequence[bytes]  # Valid UTF-8. A null keeps its place, as an empty text.
    rows: Sequence[int]  # Each one's line in its file or, in Parquet and JSON arrays, its place. From 1.
    nulls: int

    @classmethod
    def of(cls, rows: list[Row]) -> "Documents":
        texts = [text for _, text in rows]
        return cls([text or b"" for text in texts], [number for number, _ in rows], texts.count(None))


# Finishes reading a block. Any thread may call it, in any order.
Pending = Callable[[], Documents]


def in_blocks(rows: Iterable[Row]) -> Iterator[Pending]:
    return (partial(Documents.of, block) for block in row_blocks(rows))


def row_blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    block, size = [], 0
    for row in rows:
        block.append(row)
        size += len(row[1] or b"") + _ROW_BYTES
        if size >= BLOCK_BYTES:
            yield block
            block, size = [], 0
    if block:
        yield block
