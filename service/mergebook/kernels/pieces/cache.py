"""The ids of pieces seen before, in a hash table of 32-byte slots: a 16-byte key, then up to four ids.

A long piece, or one with more ids, has places instead: of its bytes in `texts`, and of its ids in `ids`.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import copy_16_bytes, prefetch
from mergebook.kernels.jit import inlined, kernel, signed, unsigned
from mergebook.kernels.pieces.keys import SHORT, hash_key, piece_key, same_long_bytes

LOW, HIGH, TEXT_PLACE, IDS_PLACE = range(4)
SLOT = 4
INLINE_IDS = 4
COUNT_SHIFT = 61  # The key's spare bits hold one more than the number of ids in the slot itself, or zero.
KEY_MASK = (1 << COUNT_SHIFT) - 1
FREE_SLOTS, TEXT_USED, IDS_USED, PIECES, MISSES = range(5)  # The entries of `usage`.

Key = tuple[int, int, int]  # The two words of a piece's key, and the slot from which to search.


class Cache(NamedTuple):
    slots: Longs
    texts: Bytes
    ids: Ints
    usage: Longs
    seed: int


@inlined
def key_of(cache: Cache, text: Bytes, start: int, size: int) -> Key:
    low, high = piece_key(text, start, size, cache.seed)
    return low, high, home_of(cache, low, high)


@inlined
def home_of(cache: Cache, low: int, high: int) -> int:
    return hash_key(low, high, cache.seed) & len(cache.slots) - SLOT


@inlined
def holds_key(slots: Longs, key: Key) -> bool:
    low, high, slot = key
    return bool((slots[unsigned(slot + LOW)] ^ low) | (slots[unsigned(slot + HIGH)] ^ high) & KEY_MASK == 0)


@inlined
def inline_count(slots: Longs, slot: int) -> int:
    """-1 if the ids are elsewhere."""
    return signed(slots[unsigned(slot + HIGH)] >> COUNT_SHIFT & 7) - 1


@inlined
def inline_count_if_held(slots: Longs, key: Key) -> int:
    """Both tests in one. Unless the slot holds the key and the ids, the result is outside 0 to INLINE_IDS."""
    low, high, slot = key
    differing = slots[unsigned(slot + HIGH)] ^ high
    turned = differing << 64 - COUNT_SHIFT | differing >> COUNT_SHIFT & 7
    return signed(turned - 1) if slots[unsigned(slot + LOW)] == low else -1


@inlined
def is_free(slots: Longs, slot: int) -> bool:
    return bool(slots[unsigned(slot + HIGH)] == 0)


@inlined
def find(cache: Cache, text: Bytes, start: int, size: int, key: Key) -> int:
    """The piece's slot, or the free one where it belongs."""
    low, high, slot = key
    slots = cache.slots
    while not is_free(slots, slot):
        if holds_key(slots, (low, high, slot)) and (
            size <= SHORT or same_long_bytes(text, start, cache.texts, slots[unsigned(slot + TEXT_PLACE)], size)
        ):
            break
        slot = slot + SLOT & len(slots) - 1
    return slot


@inlined
def prefetch_rest(cache: Cache, key: Key) -> None:
    """The bytes and ids of a piece that may be in its home slot, but not inside it."""
    is_there = holds_key(cache.slots, key)
    prefetch(cache.texts, cache.slots[unsigned(key[2] + TEXT_PLACE)] * is_there)
    prefetch(cache.ids, (cache.slots[unsigned(key[2] + IDS_PLACE)] >> 32) * is_there)


@inlined
def recall(cache: Cache, slot: int, out: Ints, at: int) -> int:
    """Write the slot's ids to `out`, which has four entries to spare. Returns where they end."""
    count = inline_count(cache.slots, slot)
    if count >= 0:
        copy_16_bytes(out, at, cache.slots, slot + 2)
        return at + count
    place = signed(cache.slots[unsigned(slot + IDS_PLACE)])
    count = place & 0xFFFFFFFF
    _copy_ids(out, at, cache.ids, place >> 32, count)
    return at + count


@inlined
def has_room(cache: Cache, size: int, promised_ids: int) -> bool:
    usage = cache.usage
    return bool(
        usage[FREE_SLOTS] > 0
        and usage[TEXT_USED] + size + 16 <= len(cache.texts)
        and usage[IDS_USED] + promised_ids + size + 2 * INLINE_IDS <= len(cache.ids)
    )


@inlined
def claim(cache: Cache, text: Bytes, start: int, size: int, key: Key) -> None:
    """Take the free slot that `key` names. The piece can then be found, but has no ids until `fill`."""
    low, high, slot = key
    place = cache.usage[TEXT_USED]
    cache.slots[unsigned(slot + LOW)], cache.slots[unsigned(slot + HIGH)] = low, high
    cache.usage[FREE_SLOTS] -= 1
    if size > SHORT:
        cache.slots[unsigned(slot + TEXT_PLACE)], cache.usage[TEXT_USED] = place, place + size
        done = 0
        while done < size - 16:
            copy_16_bytes(cache.texts, place + done, text, start + done)
            done += 16
        copy_16_bytes(cache.texts, place + size - 16, text, start + size - 16)


@inlined
def fill(cache: Cache, slot: int, size: int, ids: Ints, first: int, count: int) -> None:
    """`ids` has four entries to spare."""
    if size <= SHORT and count <= INLINE_IDS:
        cache.slots[unsigned(slot + HIGH)] |= count + 1 << COUNT_SHIFT
        copy_16_bytes(cache.slots, slot + 2, ids, first)
    else:
        place = cache.usage[IDS_USED]
        cache.slots[unsigned(slot + IDS_PLACE)], cache.usage[IDS_USED] = place << 32 | count, place + count
        _copy_ids(cache.ids, place, ids, first, count)


@inlined
def _copy_ids(target: Ints, to: int, source: Ints, start: int, count: int) -> None:
    """Rounded up to four."""
    copy_16_bytes(target, to, source, start)
    end = start + count
    while start + INLINE_IDS < end:
        to, start = to + INLINE_IDS, start + INLINE_IDS
        copy_16_bytes(target, to, source, start)


@kernel
def remember_tokens(cache: Cache, token_bytes: Bytes, spans: Ints, ids: Ints) -> None:
    """Each token is its own encoding. `ids` ends in four entries of padding."""
    for index in range(len(ids) - INLINE_IDS):
        start, size = signed(spans[2 * index]), spans[2 * index + 1] - spans[2 * index]
        low, high, home = key_of(cache, token_bytes, start, size)
        slot = find(cache, token_bytes, start, size, (low, high, home))
        if is_free(cache.slots, slot):
            claim(cache, token_bytes, start, size, (low, high, slot))
            fill(cache, slot, size, ids, index, 1)


@kernel
def move_slots(old: Longs, new: Longs, seed: int) -> None:
    """Into a larger table. The trainer's counts have slots of the same shape."""
    for source in range(0, len(old), SLOT):
        if not is_free(old, source):
            slot = hash_key(old[source + LOW], old[source + HIGH] & KEY_MASK, seed) & len(new) - SLOT
            while not is_free(new, slot):
                slot = slot + SLOT & len(new) - 1
            copy_16_bytes(new, slot, old, source)
            copy_16_bytes(new, slot + 2, old, source + 2)
