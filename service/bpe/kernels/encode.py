"""Pieces -> ids: from the cache where possible, else by merging."""

from typing import NamedTuple

import numpy as np

from service.bpe.arrays import Bytes, Ints, Longs
from service.bpe.kernels.cache import FREE_SLOTS, MISSES, Cache, Key, home_slot, recall, recall_simple, remember
from service.bpe.kernels.intrinsics import prefetch
from service.bpe.kernels.jit import allocating_kernel, inlined, signed, subroutine, unsigned
from service.bpe.kernels.keys import SHORT, piece_key
from service.bpe.kernels.merge import Rules, merge, work_needed

BATCH = 64  # Pieces whose slots are fetched from memory together.
BYTES_PER_TURN = 1 << 18  # Then the kernel returns, so that a long text does not keep the cache from other threads.
PART = 1 << 60  # In a key: part of a piece, to which `whole_pieces` does not apply.

Cursor = tuple[int, int, int]  # The next segment, the next piece, and the number of ids written.


class Model(NamedTuple):
    rules: Rules
    joinable: Bytes
    cache: Cache


@allocating_kernel
def encode(
    model: Model, text: Bytes, ends: Ints, segment_ends: Ints, added_ids: Ints, out: Ints, id_ends: Ints, cursor: Cursor
) -> Cursor:
    """Go on from `cursor` until the text or the turn ends, or the cache is full. `out` needs four spare entries."""
    segment, piece, at = cursor
    keys, work = np.empty(3 * BATCH, np.int64), np.empty(work_needed(256), np.int64)
    start = signed(ends[piece - 1]) if piece else 0
    turn_end = start + BYTES_PER_TURN
    while segment < len(segment_ends) and start < turn_end and model.cache.usage[FREE_SLOTS]:
        batch = ends[piece : min(piece + BATCH, segment_ends[segment])]
        if added_ids[segment] >= 0:
            out[at] = added_ids[segment]
            at += 1
        else:
            longest = _prepare_keys(model.cache, text, start, batch, keys)
            if work_needed(longest) > len(work):
                work = np.empty(work_needed(longest), np.int64)
            at = _encode_batch(model, text, start, batch, keys, work, out, at)
        if len(batch):
            piece, start = piece + len(batch), signed(batch[-1])
        if piece == segment_ends[segment]:
            id_ends[segment] = at
            segment += 1
    return segment, piece, at


@subroutine
def _prepare_keys(cache: Cache, text: Bytes, start: int, ends: Ints, keys: Longs) -> int:
    """Returns the size of the longest piece."""
    longest = 0
    for index in range(len(ends)):
        size = ends[index] - start
        low, high = piece_key(text, start, size, cache.seed)
        slot = home_slot(cache, low, high)
        prefetch(cache.slots, slot)
        keys[3 * index], keys[3 * index + 1], keys[3 * index + 2] = low, high, slot
        start, longest = start + size, max(longest, size)
    return longest


@inlined
def _encode_batch(
    model: Model, text: Bytes, start: int, ends: Ints, keys: Longs, work: Longs, out: Ints, at: int
) -> int:
    index = 0
    while True:
        index, at = recall_simple(model.cache.slots, keys, index, len(ends), out, at)
        if index == len(ends):
            return at
        begin = signed(ends[index - 1]) if index else start
        size, low, high = ends[index] - begin, keys[3 * index], keys[3 * index + 1]
        found = recall(model.cache, text, begin, size, (low, high, keys[3 * index + 2]), out, at)
        at = found if found >= 0 else _encode_new(model, text, begin, size, (low, high, ~found), work, out, at)
        index += 1


@inlined
def _encode_new(model: Model, text: Bytes, start: int, size: int, key: Key, work: Longs, out: Ints, at: int) -> int:
    """A long piece is cut where no token can lie across, since its parts are cheaper to merge and likelier known."""
    cache, first, part, end = model.cache, at, start, start + size
    cache.usage[MISSES] += 1
    part_key = key
    while part < end:
        cut = _next_cut(model.joinable, text, part, end) if size > SHORT else end
        found = -1
        if cut - part < size:
            low, high = piece_key(text, part, cut - part, cache.seed)
            high |= PART
            found = recall(cache, text, part, cut - part, (low, high, home_slot(cache, low, high)), out, at)
            part_key = low, high, ~found
        if found < 0:
            found = merge(model.rules, text, part, cut, work, out, at)
            remember(cache, text, part, cut - part, part_key, out[at:], found - at)
        part, at = cut, found
    if part_key[1] & PART:
        remember(cache, text, start, size, key, out[first:], at - first)
    return at


@inlined
def _next_cut(joinable: Bytes, text: Bytes, start: int, end: int) -> int:
    cut = start + 1
    while cut < end and joinable[unsigned(signed(text[unsigned(cut - 1)]) << 8 | text[unsigned(cut)])]:
        cut += 1
    return cut
