"""A growing count of distinct pieces."""

from typing import TypeVar

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, Longs, aligned_longs, as_array, random_seed
from mergebook.kernels.pieces.cache import SLOT, move_slots
from mergebook.kernels.training.count import BATCH, KEY, Counts, count_pieces, gather_counts

Array = TypeVar("Array", Bytes, Ints, Longs)

ONCE_EACH = np.empty(0, np.int64)
_FIRST_SLOTS = 1 << 12
_SMALL_SLOTS = 1 << 20  # Below this a table grows fourfold, since moving it costs more than the memory is worth.


class PieceCounter:
    """Counts how often each piece occurs. For one thread at a time."""

    def __init__(self, expected: int = 0) -> None:
        self.distinct = 0
        slots = aligned_longs(max(_FIRST_SLOTS, 1 << (2 * expected).bit_length()) * SLOT)
        self._counts = Counts(slots, np.empty(0, np.uint8), np.zeros(_room(slots), np.int32), random_seed())
        self._keys = np.empty(KEY * BATCH, np.int64)

    @property
    def piece_bytes(self) -> int:
        return int(self._counts.starts[self.distinct])

    def add(self, text: bytes, ends: Ints, weights: Longs = ONCE_EACH, done: int = 0) -> None:
        """Count the pieces from number `done` on."""
        if done == len(ends):
            return
        needed = self.piece_bytes + int(ends[-1]) - (int(ends[done - 1]) if done else 0)
        if needed > len(self._counts.text):
            self._counts = self._counts._replace(text=enlarged(self._counts.text[: self.piece_bytes], 2 * needed))
        while True:
            self.distinct, done = count_pieces(
                self._counts, self.distinct, as_array(text), ends, weights, done, self._keys
            )
            if done == len(ends):
                return
            self._grow()

    def pieces(self) -> tuple[bytes, Ints, Longs]:
        """The pieces joined in first-seen order, where each ends, and their counts."""
        counts = np.zeros(self.distinct + 1, np.int64)
        gather_counts(self._counts.slots, counts)
        ends = self._counts.starts[1 : self.distinct + 1]
        return self._counts.text[: self.piece_bytes].tobytes(), ends, counts[:-1]

    def _grow(self) -> None:
        old = self._counts
        slots = aligned_longs(len(old.slots) * (4 if len(old.slots) < _SMALL_SLOTS * SLOT else 2))
        move_slots(old.slots, slots, old.seed)
        self._counts = old._replace(slots=slots, starts=enlarged(old.starts, _room(slots)))


def _room(slots: Longs) -> int:
    return len(slots) // SLOT * 3 // 4


def enlarged(array: Array, size: int) -> Array:
    """The new part is not touched, so it takes no memory until it is used."""
    larger = np.empty(size, array.dtype)
    larger[: len(array)] = array
    return larger
