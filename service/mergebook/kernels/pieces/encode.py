"""Pieces -> ids, a batch at a time: fetch their slots, have the model encode the new ones together, copy the ids out.

Waiting for memory is what takes the time. So each step is done for a whole batch, and the waits overlap.
"""

from typing import Any, NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import copy_16_bytes, prefetch
from mergebook.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.layout import MAX_TOKEN_BYTES, PLAIN
from mergebook.kernels.models.kind import encode_pieces
from mergebook.kernels.pieces import cache as cached
from mergebook.kernels.pieces.cache import FREE_SLOTS, MISSES, PIECES, Cache, Key

BATCH = 1024
NEW_BYTES = 1 << 14  # Of the pieces that go to the model together.
BYTES_PER_TURN = 1 << 18  # Then the kernel returns, so that a long text does not keep the cache from other threads.
# Where these lists start in `Workspace.news`. For each new piece: its span, its slot, and where its ids end in IDS.
SPANS, SLOTS, ID_ENDS, DOUBTFUL, IDS = 0, 2 * BATCH, 3 * BATCH, 4 * BATCH, 5 * BATCH

Cursor = tuple[int, int, int]  # The next segment, the next piece, and the number of ids written.


class Workspace(NamedTuple):
    """All that one thread at a time encodes with."""

    tables: Any  # The model's, which are only read.
    work: Any  # The model's too.
    cache: Cache
    keys: Longs  # Three values for each piece of the batch.
    news: Ints


@kernel
def encode(
    space: Workspace,
    text: Bytes,
    ends: Ints,
    segment_ends: Ints,
    added_ids: Ints,
    out: Ints,
    id_ends: Ints,
    cursor: Cursor,
) -> Cursor:
    """Go on from `cursor` to the end of the text or the turn. `out` needs four spare entries.

    Stops early if the cache is full, and before a piece that is longer than any token.
    """
    segment, piece, at = cursor
    cache, turn_end = space.cache, _start_of(ends, piece) + BYTES_PER_TURN
    first = last = piece  # The batch.
    while segment < len(segment_ends):
        if piece == segment_ends[segment]:
            id_ends[segment] = at
            segment += 1
        elif added_ids[segment] != PLAIN:
            out[at] = added_ids[segment]
            piece, at = piece + 1, at + 1
        elif piece >= last:
            if _start_of(ends, piece) > turn_end:
                break
            first, last = piece, _fetch_slots(cache, text, ends, piece, space.keys)
            if first == last:
                break
        else:
            stop = min(last, segment_ends[segment])
            piece, at = _recall_known(cache, text, ends, space.keys, first, piece, stop, out, at)
            if piece < stop and not _learn_new(space, text, ends, first, piece, last):
                break
    cache.usage[PIECES] += piece - cursor[1]
    return segment, piece, at


@inlined
def _start_of(ends: Ints, piece: int) -> int:
    return signed(ends[unsigned(piece - 1)]) if piece else 0


@inlined
def _key_at(keys: Longs, index: int) -> Key:
    return keys[unsigned(3 * index)], keys[unsigned(3 * index + 1)], keys[unsigned(3 * index + 2)]


@subroutine
def _fetch_slots(cache: Cache, text: Bytes, ends: Ints, first: int, keys: Longs) -> int:
    """Starts a batch, and returns where it ends. It stops short of a piece that is too long for the cache."""
    start, count = _start_of(ends, first), min(BATCH, len(ends) - first)
    for index in range(count):
        end = signed(ends[unsigned(first + index)])
        if end - start > MAX_TOKEN_BYTES:
            return first + index
        key = cached.key_of(cache, text, start, end - start)
        prefetch(cache.slots, key[2])
        keys[unsigned(3 * index)], keys[unsigned(3 * index + 1)], keys[unsigned(3 * index + 2)] = key
        start = end
    return first + count


@inlined
def _find(cache: Cache, text: Bytes, ends: Ints, piece: int, key: Key) -> int:
    start = _start_of(ends, piece)
    return cached.find(cache, text, start, ends[unsigned(piece)] - start, key)


@subroutine
def _recall_known(
    cache: Cache, text: Bytes, ends: Ints, keys: Longs, first: int, piece: int, stop: int, out: Ints, at: int
) -> tuple[int, int]:
    """Stops at a piece that the cache lacks."""
    slots, index, stop = cache.slots, piece - first, stop - first
    while True:
        # The common case, in a loop of its own: the ids are inside the piece's home slot.
        while index < stop:
            key = _key_at(keys, index)
            count = cached.inline_count(slots, key[2])
            if not (cached.holds_key(slots, key) and count):
                break
            copy_16_bytes(out, at, slots, key[2] + 2)
            index, at = index + 1, at + count
        if index == stop:
            break
        slot = _find(cache, text, ends, first + index, _key_at(keys, index))
        if cached.is_free(slots, slot):
            break
        index, at = index + 1, cached.recall(cache, slot, out, at)
    return first + index, at


@inlined
def _list_doubtful(slots: Longs, keys: Longs, index: int, stop: int, news: Ints) -> int:
    """The first piece, which is new even if another with the same hash has its slot, and those not in their slots.

    They are listed without a branch, so the slots after these are fetched early.
    """
    news[DOUBTFUL], count = index, 1
    for later in range(index + 1, stop):
        news[unsigned(DOUBTFUL + count)] = later
        count += int(not cached.holds_key(slots, _key_at(keys, later)))
    for doubt in range(count):
        prefetch(slots, _key_at(keys, news[unsigned(DOUBTFUL + doubt)])[2] + cached.SLOT & len(slots) - 1)
    return count


@subroutine
def _learn_new(space: Workspace, text: Bytes, ends: Ints, first: int, piece: int, last: int) -> int:
    """Put the batch's new pieces into the cache, from `piece` to the first that does not fit. Returns how many."""
    cache, news = space.cache, space.news
    count = _claim_new(cache, text, ends, space.keys, first, piece, last, news)
    encode_pieces(space.tables, text, news, space.work, news[IDS:], news[ID_ENDS : ID_ENDS + count])
    done = 0
    for index in range(count):
        size = news[SPANS + 2 * index + 1] - news[SPANS + 2 * index]
        id_end = signed(news[ID_ENDS + index])
        cached.fill(cache, news[SLOTS + index], size, news, IDS + done, id_end - done)
        done = id_end
    cache.usage[MISSES] += count
    return count


@subroutine
def _claim_new(
    cache: Cache, text: Bytes, ends: Ints, keys: Longs, first: int, piece: int, last: int, news: Ints
) -> int:
    """Gives each new piece a slot, so that a second one like it is not new, and lists it. Returns how many."""
    count = size_sum = 0
    for doubt in range(_list_doubtful(cache.slots, keys, piece - first, last - first, news)):
        index = signed(news[unsigned(DOUBTFUL + doubt)])
        key = _key_at(keys, index)
        slot = keys[unsigned(3 * index + 2)] = _find(cache, text, ends, first + index, key)
        if not cached.is_free(cache.slots, slot):
            continue
        start, end = _start_of(ends, first + index), ends[unsigned(first + index)]
        if size_sum + end - start > NEW_BYTES:
            break
        if not cached.has_room(cache, end - start, size_sum):
            cache.usage[FREE_SLOTS] = 0
            break
        cached.claim(cache, text, start, end - start, (key[0], key[1], slot))
        news[SPANS + 2 * count], news[SPANS + 2 * count + 1], news[SLOTS + count] = start, end, slot
        count, size_sum = count + 1, size_sum + end - start
    return count
