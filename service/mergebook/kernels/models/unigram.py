"""Finds the tokens whose scores have the highest sum, by Viterbi's algorithm.

From each character, every token that starts there offers a way to reach its end. Each end keeps the best offer, and
the first among equals. The last tokens of these ways then lead back from the end of the piece.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned
from mergebook.kernels.layout import MAX_TOKEN_BYTES, MISSING
from mergebook.kernels.models.kind import encodes_pieces, unknown, unknown_size, widened
from mergebook.kernels.prepare.whitespace import skip_whitespace
from mergebook.kernels.trie import NO_NODE, NO_VALUE, child, value_of
from mergebook.kernels.utf8 import character_size

Floats = NDArray[np.float64]

RING = 2 * MAX_TOKEN_BYTES  # Only the sums from the current character on are kept, so any piece needs just these.
# After the ring: where a search goes on, the sum that it starts with, and the sum at which the last one ended.
START, SO_FAR, TOTAL, WORK_SIZE = range(RING, RING + 4)
PAUSED, SLICE_BYTES = -1, 1 << 20
_SUM_LIMIT = 100_000.0  # Beyond this, SentencePiece counts from zero again.


class Lattice(NamedTuple):
    trie: Longs  # From each token to its entry in the next three.
    scores: Floats
    sizes: Ints
    results: Ints  # What is written for it: as a rule, its id.
    unknown_score: float
    byte_ids: Ints  # For what is unknown.
    by_character: bool  # Otherwise each byte counts as one.
    single_precision: bool
    skips_whitespace: bool  # The whitespace and the U+2581 that open a piece count as one space.


@encodes_pieces(Lattice)
def find_best_paths(lattice: Lattice, text: Bytes, spans: Ints, sums: Floats, out: Ints, id_ends: Ints) -> None:
    """The ring in `sums` is all minus infinity, and is left so. START and SO_FAR are left zero.

    A piece of over SLICE_BYTES comes alone. While its `id_ends` is PAUSED, the same call is to be made again.
    """
    at = 0
    for piece in range(len(id_ends)):
        start, end = signed(spans[unsigned(2 * piece)]), signed(spans[unsigned(2 * piece + 1)])
        word, marker_size = _word_start(text, start, end) if lattice.skips_whitespace else (start, 0)
        if word < end or marker_size:
            is_spaced = word > start
            lasts = out[at : at + end - word + is_spaced]
            if not _search(lattice, text[word - is_spaced : end], is_spaced, sums, lasts):
                id_ends[piece] = PAUSED
                return
            at += _lead_back(lattice, text[word - is_spaced : end], lasts)
            if marker_size and lasts[0] < MISSING:
                lasts[0] = widened(signed(lasts[0]), marker_size)
        id_ends[piece] = at


@inlined
def _word_start(text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Where the word starts, and the size of the U+2581 before it."""
    start = skip_whitespace(text, start, end)
    if start + 3 <= end and text[start] == 0xE2 and text[start + 1] == 0x96 and text[start + 2] == 0x81:
        return start + 3, 3
    return start, 0


@inlined
def _search(lattice: Lattice, piece: Bytes, is_spaced: bool, sums: Floats, lasts: Ints) -> bool:
    """For each byte, the entry of the token that ends the best way through it. Returns whether it has finished.

    `is_spaced` makes the first byte a space.
    """
    start, so_far = signed(sums[START]), sums[SO_FAR]
    stop = min(start + SLICE_BYTES, len(piece))
    while start < stop:
        if lattice.single_precision and abs(so_far) > _SUM_LIMIT:
            _count_from_zero(sums, so_far)
            so_far = 0.0
        first_byte = 0x20 if is_spaced and not start else signed(piece[unsigned(start)])
        size = character_size(first_byte) if lattice.by_character else 1
        character_end = min(start + size, len(piece))
        node, is_known = signed(lattice.trie[0]), False
        for last in range(start, len(piece)):
            node = child(lattice.trie, node, first_byte if last == start else signed(piece[unsigned(last)]))
            if node == NO_NODE:
                break
            entry = value_of(node)
            if entry != NO_VALUE:
                _offer(lattice, sums, lasts, last, entry, so_far + lattice.scores[unsigned(entry)])
                is_known |= last + 1 == character_end
        if not is_known:
            mark = unknown(character_end - start)
            _offer(lattice, sums, lasts, character_end - 1, mark, so_far + lattice.unknown_score)
        while start < character_end:
            slot = unsigned(start & RING - 1)
            so_far, sums[slot] = sums[slot], -np.inf
            start += 1
    is_done = start == len(piece)
    sums[START], sums[SO_FAR] = (0.0, 0.0) if is_done else (np.float64(start), so_far)
    sums[TOTAL] = so_far
    return is_done


@inlined
def _offer(lattice: Lattice, sums: Floats, lasts: Ints, last: int, entry: int, total: float) -> None:
    total = np.float64(np.float32(total)) if lattice.single_precision else total
    slot = unsigned(last & RING - 1)
    is_better = total > sums[slot]
    lasts[unsigned(last)] = entry if is_better else lasts[unsigned(last)]
    sums[slot] = total if is_better else sums[slot]


@subroutine
def _count_from_zero(sums: Floats, origin: float) -> None:
    for slot in range(RING):
        sums[slot] = np.float32(sums[slot] - origin)


@inlined
def _lead_back(lattice: Lattice, piece: Bytes, lasts: Ints) -> int:
    """Turns `lasts` into the ids, in place, and returns how many there are."""
    end = first = len(piece)  # The ids so far are `lasts[first:]`.
    unknown_end = end
    while end > 0:
        entry = signed(lasts[unsigned(end - 1)])
        result = entry if entry >= MISSING else signed(lattice.results[unsigned(entry)])
        if entry >= MISSING or result == MISSING:
            end -= unknown_size(entry) if entry >= MISSING else lattice.sizes[unsigned(entry)]
            continue
        if unknown_end > end:
            first = _prepend_unknown(lattice, piece, end, unknown_end, lasts, first)
        first -= 1
        lasts[unsigned(first)] = result
        end = unknown_end = end - lattice.sizes[unsigned(entry)]
    if unknown_end > 0:
        first = _prepend_unknown(lattice, piece, 0, unknown_end, lasts, first)
    for index in range(len(piece) - first):
        lasts[unsigned(index)] = lasts[unsigned(first + index)]
    return len(piece) - first


@subroutine
def _prepend_unknown(lattice: Lattice, piece: Bytes, start: int, end: int, ids: Ints, first: int) -> int:
    """Unknown characters in a row are one unknown token, unless all their bytes are tokens."""
    for position in range(end - 1, start - 1, -1):
        id_ = lattice.byte_ids[piece[position]]
        if id_ == MISSING:
            ids[first - 1] = unknown(end - start)
            return first - 1
        ids[first - (end - position)] = id_
    return first - (end - start)
