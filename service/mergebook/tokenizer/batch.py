"""The ids of several texts, in one array."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Ints


class Joiner:
    """Joins arrays as they come. A bytearray grows in place, where concatenating would hold everything twice."""

    def __init__(self) -> None:
        self.size = 0
        self._first: Ints | None = None  # If it stays the only one, it is not copied.
        self._joined = bytearray()

    def add(self, part: Ints) -> None:
        if self.size == 0:
            self._first = part
        else:
            if self._first is not None:
                self._joined, self._first = bytearray(self._first.data), None
            self._joined += part.data
        self.size += part.size

    def result(self) -> Ints:
        """Flat."""
        return np.frombuffer(self._joined, np.int32) if self._first is None else self._first.reshape(-1)


class Batch(NamedTuple):
    ids: Ints
    ends: Ints  # Where each text's ids end.

    @classmethod
    def of_one(cls, ids: Ints) -> "Batch":
        return cls(ids, np.array([len(ids)], np.int32))

    @classmethod
    def joined(cls, batches: Iterable["Batch"]) -> "Batch":
        """There is at least one. Each can be freed as soon as it has come."""
        ids, ends = Joiner(), Joiner()
        for batch in batches:
            ends.add(batch.ends + ids.size)
            ids.add(batch.ids)
        return cls(ids.result(), ends.result())

    def rows(self) -> list[Ints]:
        return [self.ids[start:end] for start, end in pairwise([0, *self.ends.tolist()])]

    def counts(self) -> Ints:
        return np.diff(self.ends, prepend=np.int32(0))

    def row_of(self, position: int) -> tuple[int, int]:
        """The row that holds `ids[position]`, and the position in that row."""
        row = int(np.searchsorted(self.ends, position, "right"))
        return row, position - (int(self.ends[row - 1]) if row else 0)

    def followed_by(self, other: "Batch") -> "Batch":
        """Each row with the same row of the other after it."""
        order, ends = interleaved([self, other])
        return Batch(np.concatenate([self.ids, other.ids])[order], ends)

    def framed(self, before: tuple[int, ...], after: tuple[int, ...]) -> "Batch":
        """With the same ids put around every row."""
        frame = np.array(before + after, np.int32)
        ids = np.insert(self.ids, self.frame_places(len(before), len(after)), np.tile(frame, len(self.ends)))
        return Batch(ids, self.ends + len(frame) * np.arange(1, len(self.ends) + 1, dtype=np.int32))

    def frame_places(self, before: int, after: int) -> Ints:
        """Where to insert so many values before and after every row."""
        return np.column_stack([self.ends - self.counts(), self.ends]).repeat([before, after], axis=1).reshape(-1)


def interleaved(batches: Sequence[Batch]) -> tuple[Ints, Ints]:
    """How to join batches row by row: the order in which to take their concatenated ids, and where the rows end."""
    rows = np.concatenate([np.arange(len(batch.ends), dtype=np.int32).repeat(batch.counts()) for batch in batches])
    return rows.argsort(kind="stable").astype(np.int32), np.sum([batch.ends for batch in batches], 0, np.int32)
