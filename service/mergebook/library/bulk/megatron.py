"""The index beside a token file, as Megatron's `IndexedDataset` reads it. Each document is one sequence."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mergebook.errors import TooLarge
from mergebook.kernels.arrays import Longs

_MAGIC = b"MMIDIDX\0\0"
_VERSION = 1
_TYPE_CODES = {"uint16": 8, "uint32": 4}  # It has no uint32, but every id is also an int32.
_AT_A_TIME = 1 << 18


def index_path(token_file: Path) -> Path:
    return token_file.with_suffix(".idx")


def is_index(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


class Index:
    """The header needs the number of documents, so their ends wait in a scratch file."""

    def __init__(self, scratch: BinaryIO, dtype: str) -> None:
        self._scratch, self._dtype, self._documents = scratch, dtype, 0

    def add(self, ends: Longs) -> None:
        """Counted in ids from the start of the token file."""
        self._scratch.write(ends.data)
        self._documents += len(ends)

    def write(self, file: BinaryIO) -> None:
        count = self._documents
        file.write(_MAGIC + struct.pack("<QBQQ", _VERSION, _TYPE_CODES[self._dtype], count, count + 1))
        for starts, ends in self._spans():
            if (ends - starts).max() > np.iinfo(np.int32).max:
                raise TooLarge("A document has more ids than Megatron's index can count. Split it.")
            file.write((ends - starts).astype("<i4").data)
        for starts, _ in self._spans():
            file.write((starts * np.dtype(self._dtype).itemsize).astype("<i8").data)
        for first in range(0, count + 1, _AT_A_TIME):  # The first sequence of each document, and the end.
            file.write(np.arange(first, min(first + _AT_A_TIME, count + 1), dtype="<i8").data)

    def _spans(self) -> Iterator[tuple[Longs, Longs]]:
        self._scratch.seek(0)
        start = 0
        while data := self._scratch.read(8 * _AT_A_TIME):
            ends = np.frombuffer(data, np.int64)
            yield np.append(start, ends[:-1]), ends
            start = ends[-1]
