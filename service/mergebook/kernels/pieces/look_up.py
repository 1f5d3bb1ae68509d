"""The first look at a batch of pieces. Most have their ids inside their home slot, and need nothing more."""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import copy_16_bytes, prefetch
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned
from mergebook.kernels.layout import MAX_TOKEN_BYTES
from mergebook.kernels.pieces import cache as cached
from mergebook.kernels.pieces.cache import Cache, Key
from mergebook.kernels.pieces.keys import SHORT, short_key
from mergebook.kernels.vectors import keep_apart

BATCH = 2048
ROUND = 256  # Pieces whose slots are fetched together. They fit the processor's first cache.
MAX_DOUBTS = 1024
KEY, DOUBT = 3, 4  # Values for each. A doubt is a key, and then its piece's index in the batch.
SLOT_AT, INDEX_AT = 2, 3


class Findings(NamedTuple):
    keys: Longs  # Of the round.
    ids: Ints  # Of the pieces that left no doubt, one after another.
    places: Ints  # Where each piece's start in `ids`, and then where the last one's end.
    doubts: Longs  # The other pieces, in order.


@inlined
def look_up(cache: Cache, text: Bytes, ends: Ints, first: int, found: Findings) -> tuple[int, int]:
    """How many pieces the batch has, and how many doubts. It ends before a piece that is too long for the cache."""
    size = min(BATCH, len(ends) - first)
    done = doubts = found.places[0] = signed(0)
    while done < size and doubts + ROUND <= MAX_DOUBTS:
        start = start_of(ends, first + done)
        count = _fetch_slots(cache, text, start, ends[first + done : first + min(done + ROUND, size)], found.keys)
        doubts = _read_slots(cache.slots, found, done, count, doubts)
        done += count
        if count < ROUND:
            break
    return done, doubts


@inlined
def start_of(ends: Ints, piece: int) -> int:
    return signed(ends[unsigned(piece - 1)]) if piece else 0


@inlined
def key_at(keys: Longs, at: int) -> Key:
    return keys[unsigned(at)], keys[unsigned(at + 1)], keys[unsigned(at + 2)]


@inlined
def _note_key(keys: Longs, at: int, key: Key) -> None:
    keys[unsigned(at)], keys[unsigned(at + 1)], keys[unsigned(at + 2)] = key


@subroutine
def _fetch_slots(cache: Cache, text: Bytes, start: int, ends: Ints, keys: Longs) -> int:
    keep_apart()
    inner = len(ends)  # So many pieces can be read 16 bytes at a time.
    while inner and ends[unsigned(inner - 1)] + 16 > len(text):
        inner -= 1
    index = 0
    while True:
        # The common case, in a loop of its own.
        while index < inner:
            end = signed(ends[unsigned(index)])
            if end - start > SHORT:
                break
            key = cached.with_home(cache, short_key(text, start, end - start))
            prefetch(cache.slots, key[SLOT_AT])
            _note_key(keys, KEY * index, key)
            index, start = index + 1, end
        if index == len(ends) or ends[unsigned(index)] - start > MAX_TOKEN_BYTES:
            return index
        key = cached.key_of(cache, text, start, ends[unsigned(index)] - start)
        prefetch(cache.slots, key[SLOT_AT])
        _note_key(keys, KEY * index, key)
        index, start = index + 1, signed(ends[unsigned(index)])


@subroutine
def _read_slots(slots: Longs, found: Findings, done: int, count: int, doubts: int) -> int:
    keep_apart()
    places = found.places[done + 1 :]
    at = signed(found.places[unsigned(done)])
    for index in range(count):
        key = key_at(found.keys, KEY * index)
        size = cached.inline_count(slots, key[SLOT_AT])
        if cached.holds_key(slots, key) and size >= 0:
            copy_16_bytes(found.ids, at, slots, key[SLOT_AT] + 2)
            at += size
        else:
            prefetch(slots, key[SLOT_AT] + cached.SLOT & len(slots) - 1)
            _note_key(found.doubts, DOUBT * doubts, key)
            found.doubts[unsigned(DOUBT * doubts + INDEX_AT)] = done + index
            doubts += 1
        places[unsigned(index)] = at
    return doubts
