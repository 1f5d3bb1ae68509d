"""The ids of pieces seen before, in a hash table of 32-byte slots: a 16-byte key, then up to four ids.

A long piece, or one with more ids, has a place in `spill` instead. That holds its ids, then a long piece's bytes.
"""

from typing import NamedTuple

from service.bpe.arrays import Bytes, Ints, Longs
from service.bpe.kernels.intrinsics import copy_16_bytes
from service.bpe.kernels.jit import inlined, kernel, signed, unsigned
from service.bpe.kernels.keys import SHORT, hash_key, piece_key, same_long_bytes
from service.bpe.kernels.vocabulary import token_span
from service.bpe.table import MAX_TOKEN_BYTES

SLOT = 4  # int64 values in a slot
INLINE_IDS = 4
COUNT_SHIFT = 61  # The key's spare bits say how many ids are in the slot itself.
KEY_MASK = (1 << COUNT_SHIFT) - 1
FREE_SLOTS, SPILL_USED, MISSES = range(3)  # The entries of `usage`.

Key = tuple[int, int, int]  # The two words of a piece's key, and the slot from which to search.


class Cache(NamedTuple):
    slots: Longs
    spill: Bytes
    usage: Longs
    seed: int


@inlined
def home_slot(cache: Cache, low: int, high: int) -> int:
    return hash_key(low, high, cache.seed) & len(cache.slots) - SLOT


@inlined
def recall_simple(slots: Longs, keys: Longs, index: int, stop: int, out: Ints, at: int) -> tuple[int, int]:
    """The common case of `recall`, in a loop of its own: go on while pieces have their ids in their home slots."""
    while index < stop:
        low, high, slot = keys[unsigned(3 * index)], keys[unsigned(3 * index + 1)], keys[unsigned(3 * index + 2)]
        stored = slots[unsigned(slot + 1)]
        count = stored >> COUNT_SHIFT & 7
        if (slots[unsigned(slot)] ^ low) | (stored ^ high) & KEY_MASK or not count:
            break
        copy_16_bytes(out, at, slots, slot + 2)
        index, at = index + 1, at + count
    return index, at


@inlined
def recall(cache: Cache, text: Bytes, start: int, size: int, key: Key, out: Ints, at: int) -> int:
    """Write the piece's ids to `out` from `at` and return where they end, or return `~slot` for the free slot."""
    low, high, slot = key
    slots = cache.slots
    while True:
        stored = slots[unsigned(slot + 1)]
        if (slots[unsigned(slot)] ^ low) | (stored ^ high) & KEY_MASK == 0:
            count = stored >> COUNT_SHIFT & 7
            if count:
                copy_16_bytes(out, at, slots, slot + 2)
                return signed(at + count)
            place, count = slots[unsigned(slot + 2)], slots[unsigned(slot + 3)]
            if size <= SHORT or same_long_bytes(text, start, cache.spill, place + 4 * count, size):
                _copy(out, at, INLINE_IDS, cache.spill, place, 16, 4 * count)
                return signed(at + count)
        elif not stored:
            return ~slot
        slot = slot + SLOT & len(slots) - 1


@inlined
def remember(cache: Cache, text: Bytes, start: int, size: int, key: Key, ids: Ints, count: int) -> None:
    """`ids` has four entries to spare. Does nothing if there is no room."""
    low, high, slot = key
    slots, place = cache.slots, cache.usage[SPILL_USED]
    if not cache.usage[FREE_SLOTS] or size > MAX_TOKEN_BYTES:
        return
    slot = _free_slot(slots, slot)
    if size <= SHORT and count <= INLINE_IDS:
        high |= count << COUNT_SHIFT
        copy_16_bytes(slots, slot + 2, ids, 0)
    else:
        kept = size if size > SHORT else 0
        if place + 4 * count + kept + 16 > len(cache.spill):
            cache.usage[FREE_SLOTS] = 0
            return
        _copy(cache.spill, place, 16, ids, 0, INLINE_IDS, 4 * count)
        for index in range(kept):
            cache.spill[unsigned(place + 4 * count + index)] = text[unsigned(start + index)]
        cache.usage[SPILL_USED] += 4 * count + kept
        slots[slot + 2], slots[slot + 3] = place, count
    slots[slot], slots[slot + 1] = low, high
    cache.usage[FREE_SLOTS] -= 1


@inlined
def _copy(
    target: Bytes | Ints, to: int, target_step: int, source: Bytes | Ints, start: int, source_step: int, size: int
) -> None:
    """Copy `size` bytes, rounded up to 16. A step is the number of that array's elements in 16 bytes."""
    while size > 0:
        copy_16_bytes(target, to, source, start)
        to, start, size = to + target_step, start + source_step, size - 16


@inlined
def _free_slot(slots: Longs, slot: int) -> int:
    while slots[unsigned(slot + 1)]:
        slot = slot + SLOT & len(slots) - 1
    return slot


@kernel
def remember_tokens(cache: Cache, token_bytes: Bytes, token_ends: Ints, ids: Ints) -> None:
    """Each token is its own encoding. `ids` ends in four entries of padding."""
    for index in range(len(ids) - INLINE_IDS):
        start, end = token_span(token_ends, ids[index])
        low, high = piece_key(token_bytes, start, end - start, cache.seed)
        remember(cache, token_bytes, start, end - start, (low, high, home_slot(cache, low, high)), ids[index:], 1)


@kernel
def move_slots(old_slots: Longs, cache: Cache) -> None:
    for old in range(0, len(old_slots), SLOT):
        if old_slots[old + 1]:
            slot = _free_slot(cache.slots, home_slot(cache, old_slots[old], old_slots[old + 1] & KEY_MASK))
            for index in range(SLOT):
                cache.slots[slot + index] = old_slots[old + index]
            cache.usage[FREE_SLOTS] -= 1
