"""Finds where pieces end, by running the two automata of a split pattern over UTF-8 text."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.intrinsics import bytes_at_least, copy_8_ints_plus, count_ones, load_word, trailing_zeros
from mergebook.kernels.jit import allocating_kernel, inlined, signed, subroutine, unsigned
from mergebook.kernels.utf8 import code_point

CONTINUATION = 0x80  # Symbols from here to FIRST_CLASS are the later bytes of a character.
FIRST_CLASS = 0xC0
FLAG = 0x80  # The top bit of a state.
# A table holds `state * ROW`, which is both where the state's row starts and, in its low byte, the state itself.
ROW = 257
LANES = 6  # Enough to hide a load's latency, and few enough for the registers.
_PADDING = 64
# For each byte, eight entries that start with the positions of its set bits.
_SET_BITS = np.array([([bit for bit in range(8) if mask >> bit & 1] + [0] * 8)[:8] for mask in range(256)], np.int32)
_SET_BITS = _SET_BITS.reshape(-1)

Transitions = NDArray[np.uint16]


class Automaton(NamedTuple):
    symbols: Bytes  # By code point.
    backward: Transitions
    forward: Transitions


@allocating_kernel
def split(
    text: Bytes, ends: Ints, added_ids: Ints, symbols: Bytes, backward: Transitions, forward: Transitions
) -> tuple[Ints, Ints]:
    """Where each piece ends, and how many pieces there are up to the end of each segment."""
    marks, lookahead = np.empty(len(text) + _PADDING, np.uint8), np.empty(len(text), np.uint8)
    _classify(text, symbols, marks)
    piece_ends, totals = np.empty(len(text) + _PADDING, np.int32), np.empty(len(ends), np.int32)
    start = count = 0
    for segment, end in enumerate(ends):
        if end > start:
            if added_ids[segment] < 0:
                _run(backward, marks, lookahead, end - 1, end - start, -1)
                _run(forward, lookahead, marks, start, end - start, 1)
                count = _list_flags(marks, start + 1, end, piece_ends, count)
            piece_ends[count] = end
            count += 1
        totals[segment], start = count, signed(end)
    return piece_ends[:count], totals


@subroutine
def _classify(text: Bytes, symbols: Bytes, out: Bytes) -> None:
    """Copy the text, with the first byte of each character beyond ASCII replaced by its symbol."""
    for at in range(len(text)):
        out[at] = text[at]
    for at in range(len(text), len(out)):
        out[at] = 0
    for block in range(0, len(text), 64):
        leads = bytes_at_least(out, block, FIRST_CLASS)
        while leads:
            at = block + trailing_zeros(leads)
            out[unsigned(at)] = symbols[unsigned(code_point(load_word(out, at)))]
            leads &= leads - 1


@inlined
def _run(table: Transitions, source: Bytes, trail: Bytes, at: int, size: int, step: int) -> None:
    """Write the state after each of `size` inputs to `trail`. A constant lane length is the faster one."""
    state = 0
    while size >= LANES * 512:
        state = _run_lanes(table, source, trail, at, 512 * step, step, state)
        at, size = at + LANES * 512 * step, size - LANES * 512
    if size >= LANES * 16:
        state = _run_lanes(table, source, trail, at, size // LANES * step, step, state)
        at, size = at + (size - size % LANES) * step, size % LANES
    for done in range(size):
        state = _advance(table, source, trail, at + done * step, state)


@inlined
def _run_lanes(table: Transitions, source: Bytes, trail: Bytes, first: int, lane: int, step: int, state: int) -> int:
    """One chain of look-ups waits on each load, so run several. All but the first start from a guess."""
    a, b, c, d, e, f = state, 0, 0, 0, 0, 0
    for done in range(lane * step):
        at = first + done * step
        a = _advance(table, source, trail, at, a)
        b = _advance(table, source, trail, at + lane, b)
        c = _advance(table, source, trail, at + 2 * lane, c)
        d = _advance(table, source, trail, at + 3 * lane, d)
        e = _advance(table, source, trail, at + 4 * lane, e)
        f = _advance(table, source, trail, at + 5 * lane, f)
    # Rerun each lane from its true state until that meets the guessed trail, usually within a few bytes.
    for index in range(1, LANES):
        at = first + index * lane
        state = signed(trail[unsigned(at - step)]) * ROW
        while at != first + (index + 1) * lane:
            guessed = signed(trail[unsigned(at)]) * ROW
            state = _advance(table, source, trail, at, state)
            if state == guessed:
                break
            at += step
    return signed(trail[unsigned(first + LANES * lane - step)]) * ROW


@inlined
def _advance(table: Transitions, source: Bytes, trail: Bytes, at: int, state: int) -> int:
    state = signed(table[unsigned(state + source[unsigned(at)])])
    trail[unsigned(at)] = state & 0xFF
    return state


@subroutine
def _list_flags(trail: Bytes, start: int, end: int, positions: Ints, count: int) -> int:
    """Append the flagged positions. Eight are written at a time, wanted or not, so that nothing branches."""
    for block in range(start, end, 64):
        flags = bytes_at_least(trail, block, FLAG)
        if end - block < 64:
            flags &= (1 << end - block) - 1
        for offset in range(0, 64, 8):
            mask = flags >> offset & 0xFF
            copy_8_ints_plus(positions, count, _SET_BITS, 8 * mask, block + offset)
            count += count_ones(mask)
    return count
