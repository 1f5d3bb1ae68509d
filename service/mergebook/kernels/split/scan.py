"""Finds where the pieces of segments end.

The plain segments are copied one after another, with a BOUNDARY after each. One run then serves them all, so a
thousand short texts cost no more than one long one.
"""

from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Bytes, Flags, Ints
from mergebook.kernels.intrinsics import bytes_at_least, copy_8_ints_plus, copy_bytes, count_ones
from mergebook.kernels.jit import allocating_kernel, inlined, signed, subroutine, unsigned
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.split.automata import BOUNDARY, FLAG, GAP, Tables, scan
from mergebook.kernels.split.seams import REACH, Seams, mark_cuts

PADDING = 64
# For each byte, eight entries that start with the positions of its set bits.
_SET_BITS = np.array([([bit for bit in range(8) if mask >> bit & 1] + [0] * 8)[:8] for mask in range(256)], np.int32)
_SET_BITS = _SET_BITS.reshape(-1)


class Scanner(NamedTuple):
    """A piece ends where either says so. One whose arrays are empty says nothing."""

    tables: Tables
    seams: Seams


@allocating_kernel
def split(scanner: Scanner, text: Bytes, ends: Ints, added_ids: Ints) -> tuple[Ints, Ints]:
    """Where each piece ends, and how many pieces there are up to the end of each segment."""
    marks = np.empty(marks_size(text, ends), np.uint8)
    piece_ends, totals = np.empty(len(text) + PADDING, np.int32), np.empty(len(ends), np.int32)
    count = find_pieces(scanner, text, ends, added_ids, marks, piece_ends, totals)
    return piece_ends[:count], totals


@allocating_kernel
def split_at_matches(scanner: Scanner, text: Bytes, ends: Ints, added_ids: Ints) -> tuple[Ints, Ints, Flags]:
    """Also whether each piece is a match, rather than text between matches."""
    marks = np.empty(marks_size(text, ends), np.uint8)
    piece_ends, totals = np.empty(len(text) + PADDING, np.int32), np.empty(len(ends), np.int32)
    is_match = np.empty(find_pieces(scanner, text, ends, added_ids, marks, piece_ends, totals), np.bool_)
    start, laid, piece = 0, REACH, 0
    for segment in range(len(ends)):
        is_scanned = added_ids[segment] == PLAIN and ends[segment] > start
        while piece < totals[segment]:
            is_match[piece] = is_scanned and marks[unsigned(laid + piece_ends[piece] - 1 - start)] & ~FLAG != GAP
            piece += 1
        laid += (ends[segment] - start + 1) * is_scanned
        start = signed(ends[segment])
    return piece_ends[:piece], totals, is_match


@inlined
def marks_size(text: Bytes, ends: Ints) -> int:
    """Room for the copy, for what the seams mark, and for the backward automaton's states."""
    return 3 * (REACH + len(text) + len(ends) + PADDING)


@subroutine
def find_pieces(
    scanner: Scanner, text: Bytes, ends: Ints, added_ids: Ints, marks: Bytes, piece_ends: Ints, totals: Ints
) -> int:
    """Returns how many there are. `marks` then starts with the forward states."""
    end = _lay_out(text, ends, added_ids, marks)
    room = end + PADDING
    states, cuts, spare = marks[:room], marks[room : 2 * room], marks[2 * room :]
    has_seams, has_pattern = len(scanner.seams.verdicts) > 0, len(scanner.tables.symbols) > 0
    if has_seams:
        mark_cuts(scanner.seams, states, REACH, end, cuts)
    if has_pattern:
        scan(scanner.tables, states, REACH, end, spare)
    flagged, also_flagged = states if has_pattern else cuts, cuts if has_seams else states

    start, laid, count = 0, REACH, 0
    for segment in range(len(ends)):
        size = ends[segment] - start
        if size and added_ids[segment] == PLAIN and (has_pattern or has_seams):
            count = _list_flags(flagged, also_flagged, laid + 1, laid + size, start - laid, piece_ends, count)
            laid += size + 1
        piece_ends[unsigned(count)] = start = signed(ends[segment])
        count += size > 0
        totals[segment] = count
    return count


@inlined
def _lay_out(text: Bytes, ends: Ints, added_ids: Ints, copy: Bytes) -> int:
    """Returns where the copy ends."""
    start, laid = 0, REACH
    for segment in range(len(ends)):
        size = ends[segment] - start
        if size and added_ids[segment] == PLAIN:
            copy_bytes(copy, laid, text, start, size)
            copy[unsigned(laid + size)] = BOUNDARY
            laid += size + 1
        start += size
    for at in range(PADDING):
        copy[unsigned(laid + at)] = 0
    return laid


@inlined
def _list_flags(marks: Bytes, more: Bytes, start: int, end: int, shift: int, positions: Ints, count: int) -> int:
    """Append the flagged positions, shifted. Eight are written at a time, wanted or not, so that nothing branches."""
    for block in range(start, end, 64):
        flags = bytes_at_least(marks, block, FLAG) | bytes_at_least(more, block, FLAG)
        if end - block < 64:
            flags &= (1 << end - block) - 1
        for offset in range(0, 64, 8):
            mask = flags >> offset & 0xFF
            copy_8_ints_plus(positions, count, _SET_BITS, 8 * mask, shift + block + offset)
            count += count_ones(mask)
    return count
