"""The first look at a batch of pieces. Most have their ids inside their home slot, and need nothing more."""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import copy_16_bytes, keep_apart, prefetch
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned
from mergebook.kernels.layout import MAX_TOKEN_BYTES
from mergebook.kernels.pieces import cache as cached
from mergebook.kernels.pieces.cache import Cache, Key
from mergebook.kernels.pieces.keys import SHORT, piece_key, write_short_key

BATCH = 2048
ROUND = 256  # Pieces whose slots are fetched together. They fit the processor's first cache.
MAX_DOUBTS = 1024
DOUBT = 4  # Values: a Key, and then its piece's index in the batch.
SLOT_AT, INDEX_AT = 2, 3


class Findings(NamedTuple):
    keys: Longs  # Two words for each piece of the round.
    homes: Longs  # And its home slot.
    ids: Ints  # Of the pieces that left no doubt, one after another.
    places: Ints  # Where each piece's start in `ids`, and then where the last one's end.
    doubts: Longs  # The other pieces, in order.


@inlined
def look_up(cache: Cache, text: Bytes, ends: Ints, first: int, found: Findings) -> tuple[int, int]:
    """How many pieces the batch has, and how many doubts. It ends before a piece that is too long for the cache."""
    size = min(BATCH, len(ends) - first)
    done = doubts = found.places[0] = signed(0)
    while done < size and doubts + ROUND <= MAX_DOUBTS:
        round_ends = ends[first + done : first + min(done + ROUND, size)]
        count = _make_keys(text, start_of(ends, first + done), round_ends, cache.seed, found.keys)
        _fetch_slots(cache, found.keys, found.homes, count)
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


@subroutine
def _make_keys(text: Bytes, start: int, ends: Ints, seed: int, keys: Longs) -> int:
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
            write_short_key(keys, 2 * index, text, start, end - start)
            index, start = index + 1, end
        if index == len(ends) or ends[unsigned(index)] - start > MAX_TOKEN_BYTES:
            return index
        end = signed(ends[unsigned(index)])
        keys[unsigned(2 * index)], keys[unsigned(2 * index + 1)] = piece_key(text, start, end - start, seed)
        index, start = index + 1, end


@inlined
def _fetch_slots(cache: Cache, keys: Longs, homes: Longs, count: int) -> None:
    for index in range(count):
        homes[unsigned(index)] = cached.home_of(cache, keys[unsigned(2 * index)], keys[unsigned(2 * index + 1)])
    for index in range(count):
        prefetch(cache.slots, homes[unsigned(index)])


@subroutine
def _read_slots(slots: Longs, found: Findings, done: int, count: int, doubts: int) -> int:
    keep_apart()
    keys, homes, places = found.keys, found.homes, found.places[done + 1 :]
    index, at = 0, signed(found.places[unsigned(done)])
    while True:
        while index < count:
            home = homes[unsigned(index)]
            size = cached.inline_count_if_held(slots, (keys[unsigned(2 * index)], keys[unsigned(2 * index + 1)], home))
            if unsigned(size) > unsigned(cached.INLINE_IDS):
                break
            copy_16_bytes(found.ids, at, slots, home + 2)
            places[unsigned(index)] = at = at + size
            index += 1
        if index == count:
            return doubts
        prefetch(slots, homes[unsigned(index)] + cached.SLOT & len(slots) - 1)
        copy_16_bytes(found.doubts, DOUBT * doubts, keys, 2 * index)
        found.doubts[unsigned(DOUBT * doubts + SLOT_AT)] = homes[unsigned(index)]
        found.doubts[unsigned(DOUBT * doubts + INDEX_AT)] = done + index
        places[unsigned(index)] = at
        index, doubts = index + 1, doubts + 1
