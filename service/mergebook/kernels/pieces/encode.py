"""Pieces -> ids, a batch at a time: look them up, have the model encode the new ones together, copy the ids out.

Waiting for memory is what takes the time. So each step is done for a whole batch, and the waits overlap.
"""

from typing import Any, NamedTuple

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.intrinsics import copy_bytes
from mergebook.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.models.kind import encode_pieces
from mergebook.kernels.pieces import cache as cached
from mergebook.kernels.pieces.cache import FREE_SLOTS, MISSES, PIECES, Cache
from mergebook.kernels.pieces.look_up import DOUBT, INDEX_AT, MAX_DOUBTS, SLOT_AT, Findings, key_at, look_up, start_of

NEW_BYTES = 1 << 14  # Of the pieces that go to the model together.
BYTES_PER_TURN = 1 << 18  # Then the kernel returns, so that a long text does not keep the cache from other threads.
# Where these lists start in `Workspace.news`. For each new piece: its span, its slot, and where its ids end in IDS.
SPANS, SLOTS, ID_ENDS, IDS = 0, 2 * MAX_DOUBTS, 3 * MAX_DOUBTS, 4 * MAX_DOUBTS

Cursor = tuple[int, int, int]  # The next segment, the next piece, and the number of ids written.


class Workspace(NamedTuple):
    """All that one thread at a time encodes with."""

    tables: Any  # The model's, which are only read.
    work: Any  # The model's too.
    cache: Cache
    found: Findings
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
    cache, found = space.cache, space.found
    turn_end = start_of(ends, piece) + BYTES_PER_TURN
    first = last = piece  # The batch.
    doubt = doubts = signed(0)
    while segment < len(segment_ends):
        if piece == segment_ends[segment]:
            id_ends[segment] = at
            segment += 1
        elif added_ids[segment] != PLAIN:
            out[at] = added_ids[segment]
            piece, at = piece + 1, at + 1
        elif piece >= last:
            if start_of(ends, piece) > turn_end:
                break
            size, doubts = look_up(cache, text, ends, piece, found)
            first, last, doubt = piece, piece + _settle(space, text, ends, piece, size, doubts), signed(0)
            if first == last:
                break
        else:
            stop = min(last, segment_ends[segment])
            doubt, at = _write_ids(cache, found, piece - first, stop - first, doubt, doubts, out, at)
            piece = stop
    cache.usage[PIECES] += piece - cursor[1]
    return segment, piece, at


@subroutine
def _settle(space: Workspace, text: Bytes, ends: Ints, first: int, size: int, doubts: int) -> int:
    """Gives each doubt the slot that has its ids. Returns the batch's size: less, if a new piece did not fit."""
    cache, news = space.cache, space.news
    settled, count = _find_or_claim(cache, text, ends, first, space.found, doubts, news)
    encode_pieces(space.tables, text, news, space.work, news[IDS:], news[ID_ENDS : ID_ENDS + count])
    done = 0
    for index in range(count):
        piece_size = news[SPANS + 2 * index + 1] - news[SPANS + 2 * index]
        id_end = signed(news[ID_ENDS + index])
        cached.fill(cache, news[SLOTS + index], piece_size, news, IDS + done, id_end - done)
        done = id_end
    cache.usage[MISSES] += count
    return size if settled == doubts else signed(space.found.doubts[DOUBT * settled + INDEX_AT])


@inlined
def _find_or_claim(
    cache: Cache, text: Bytes, ends: Ints, first: int, found: Findings, doubts: int, news: Ints
) -> tuple[int, int]:
    """A new piece gets a slot, so that a second one like it is not new, and is listed.

    Returns how many doubts have a slot, and how many of them are new.
    """
    for doubt in range(doubts):
        cached.prefetch_rest(cache, key_at(found.doubts, DOUBT * doubt))
    count = size_sum = 0
    for doubt in range(doubts):
        key, piece = key_at(found.doubts, DOUBT * doubt), first + found.doubts[unsigned(DOUBT * doubt + INDEX_AT)]
        start, end = start_of(ends, piece), ends[unsigned(piece)]
        slot = found.doubts[unsigned(DOUBT * doubt + SLOT_AT)] = cached.find(cache, text, start, end - start, key)
        if not cached.is_free(cache.slots, slot):
            continue
        if size_sum + end - start > NEW_BYTES:
            return doubt, count
        if not cached.has_room(cache, end - start, size_sum):
            cache.usage[FREE_SLOTS] = 0
            return doubt, count
        cached.claim(cache, text, start, end - start, (key[0], key[1], slot))
        news[SPANS + 2 * count], news[SPANS + 2 * count + 1], news[SLOTS + count] = start, end, slot
        count, size_sum = count + 1, size_sum + end - start
    return doubts, count


@inlined
def _write_ids(
    cache: Cache, found: Findings, index: int, stop: int, doubt: int, doubts: int, out: Ints, at: int
) -> tuple[int, int]:
    """Of the batch's pieces from `index` to `stop`. Returns the next doubt, and where the ids end."""
    while doubt < doubts and found.doubts[unsigned(DOUBT * doubt + INDEX_AT)] < stop:
        doubted = found.doubts[unsigned(DOUBT * doubt + INDEX_AT)]
        if doubted >= index:  # Else it was an added token.
            at = _copy_sure(found, index, doubted, out, at)
            at = cached.recall(cache, found.doubts[unsigned(DOUBT * doubt + SLOT_AT)], out, at)
            index = doubted + 1
        doubt += 1
    return doubt, _copy_sure(found, index, stop, out, at)


@inlined
def _copy_sure(found: Findings, index: int, stop: int, out: Ints, at: int) -> int:
    start = signed(found.places[unsigned(index)])
    count = found.places[unsigned(stop)] - start
    copy_bytes(out, at, found.ids, start, out.itemsize * count)
    return signed(at + count)
