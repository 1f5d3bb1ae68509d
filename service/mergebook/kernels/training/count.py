"""Counting distinct pieces in a hash table, while keeping them in the order in which they were first seen."""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import prefetch
from mergebook.kernels.jit import inlined, kernel, unsigned
from mergebook.kernels.pieces.cache import HIGH, LOW, SLOT, holds_key, is_free
from mergebook.kernels.pieces.keys import SHORT, hash_key, piece_key, same_long_bytes

COUNT, PLACE = 2, 3  # A slot has a key like the cache's, then the piece's count and its place in first-seen order.
BATCH = 64  # Slots are fetched from memory this many at a time.


class Counts(NamedTuple):
    slots: Longs  # A power of two of them. An empty one is all zeros.
    text: Bytes  # The distinct pieces, joined.
    starts: Ints  # Where each begins in `text`, and then where the last one ends.
    seed: int


@kernel
def count_pieces(
    counts: Counts, distinct: int, text: Bytes, ends: Ints, weights: Longs, done: int, keys: Longs
) -> tuple[int, int]:
    """Count the pieces from number `done` on, until `counts.starts` is full. Gives the new `distinct` and `done`.

    With no weights, each piece counts once. `counts.text` must have room for all of `text`.
    """
    slots, mask = counts.slots, len(counts.slots) - SLOT
    while done < len(ends) and distinct + BATCH < len(counts.starts):
        batch = min(BATCH, len(ends) - done)
        start = first_start = ends[done - 1] if done else 0
        for k in range(batch):
            end = ends[unsigned(done + k)]
            low, high = piece_key(text, start, end - start, counts.seed)
            slot = hash_key(low, high, counts.seed) & mask
            prefetch(slots, slot)
            keys[unsigned(3 * k)], keys[unsigned(3 * k + 1)], keys[unsigned(3 * k + 2)] = low, high, slot
            start = end
        end = first_start
        for k in range(batch):
            start, end = end, ends[unsigned(done + k)]
            weight = weights[unsigned(done + k)] if len(weights) else 1
            if weight == 0 or start == end:
                continue
            low, high, slot = keys[unsigned(3 * k)], keys[unsigned(3 * k + 1)], keys[unsigned(3 * k + 2)]
            while not _holds(counts, slot, low, high, text, start, end - start):
                if is_free(slots, slot):
                    slots[slot + LOW], slots[slot + HIGH], slots[slot + PLACE] = low, high, distinct
                    _append(counts, distinct, text, start, end - start)
                    distinct += 1
                    break
                slot = (slot + SLOT) & mask
            slots[unsigned(slot + COUNT)] += weight
        done += batch
    return distinct, done


@inlined
def _holds(counts: Counts, slot: int, low: int, high: int, text: Bytes, start: int, size: int) -> bool:
    if not holds_key(counts.slots, (low, high, slot)):
        return False
    return size <= SHORT or same_long_bytes(text, start, counts.text, counts.starts[counts.slots[slot + PLACE]], size)


@inlined
def _append(counts: Counts, place: int, text: Bytes, start: int, size: int) -> None:
    target = counts.starts[place]
    for at in range(size):
        counts.text[unsigned(target + at)] = text[unsigned(start + at)]
    counts.starts[place + 1] = target + size


@kernel
def gather_counts(slots: Longs, counts_in_order: Longs) -> None:
    for slot in range(0, len(slots), SLOT):
        counts_in_order[slots[slot + PLACE]] += slots[slot + COUNT]  # An empty slot adds nothing.
