"""Counting distinct pieces in a hash table, while keeping them in the order in which they were first seen."""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import prefetch
from mergebook.kernels.jit import inlined, kernel, unsigned
from mergebook.kernels.pieces.cache import HIGH, LOW, SLOT, holds_key, is_free
from mergebook.kernels.pieces.keys import SHORT, hash_key, piece_key, same_long_bytes
from mergebook.kernels.utf8 import character_at

COUNT, PLACE = 2, 3  # A slot has a key like the cache's, then the piece's count and its place in first-seen order.
BATCH = 64  # Slots are fetched from memory this many at a time.
KEY = 3  # What is noted for each piece of a batch: the two words of its key, and the first slot to try.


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
    while done < len(ends) and distinct + BATCH < len(counts.starts):
        batch_end = min(done + BATCH, len(ends))
        _fetch_slots(counts, text, ends, done, batch_end, keys)
        end = ends[done - 1] if done else 0
        for piece in range(done, batch_end):
            start, end = end, ends[unsigned(piece)]
            weight = weights[unsigned(piece)] if len(weights) else 1
            if weight == 0 or start == end:
                continue
            at = KEY * (piece - done)
            key = keys[unsigned(at)], keys[unsigned(at + 1)], keys[unsigned(at + 2)]
            slot, distinct = _slot_for(counts, distinct, key, text, start, end - start)
            counts.slots[unsigned(slot + COUNT)] += weight
        done = batch_end
    return distinct, done


@inlined
def _fetch_slots(counts: Counts, text: Bytes, ends: Ints, first: int, stop: int, keys: Longs) -> None:
    """Note the keys of a batch of pieces, and ask for their slots, so that the waits for memory overlap."""
    start = ends[first - 1] if first else 0
    for piece in range(first, stop):
        end = ends[unsigned(piece)]
        low, high = piece_key(text, start, end - start, counts.seed)
        slot = hash_key(low, high, counts.seed) & (len(counts.slots) - SLOT)
        prefetch(counts.slots, slot)
        at = KEY * (piece - first)
        keys[unsigned(at)], keys[unsigned(at + 1)], keys[unsigned(at + 2)] = low, high, slot
        start = end


@inlined
def _slot_for(
    counts: Counts, distinct: int, key: tuple[int, int, int], text: Bytes, start: int, size: int
) -> tuple[int, int]:
    """The piece's slot, which it gets now if it is new; and the new number of distinct pieces."""
    slots = counts.slots
    low, high, slot = key
    while not _holds(counts, slot, low, high, text, start, size):
        if is_free(slots, slot):
            slots[slot + LOW], slots[slot + HIGH], slots[slot + PLACE] = low, high, distinct
            _append(counts, distinct, text, start, size)
            return slot, distinct + 1
        slot = (slot + SLOT) & (len(slots) - SLOT)
    return slot, distinct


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
    """Copy each piece's count to its place in first-seen order."""
    for slot in range(0, len(slots), SLOT):
        counts_in_order[slots[slot + PLACE]] += slots[slot + COUNT]  # An empty slot adds nothing.


@kernel
def count_characters(text: Bytes, ends: Ints, weights: Longs, by_code_point: Longs) -> None:
    """How often the corpus holds each character, for choosing an alphabet."""
    position = 0
    for piece in range(len(ends)):
        while position < ends[piece]:
            code, position = character_at(text, position)
            by_code_point[unsigned(code)] += weights[piece]
