"""Runs the two automata of a split pattern over UTF-8 text, several stretches of it at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.intrinsics import bytes_at_least, load_word, trailing_zeros
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned
from mergebook.kernels.utf8 import code_point

# The symbols that the backward automaton reads. An ASCII character is its own.
CONTINUATION = 0x80  # From here on, the later bytes of a character.
FIRST_CLASS = 0xC0  # From here on, classes of other characters.
BOUNDARY = 0xFF  # The end of a text. Both automata go to state 0.
FLAG = 0x80  # The top bit of a state. Backward, it is inside a character. Forward, a piece starts.
GAP = 1  # The forward state in text that the pattern does not match.
# A table holds `state * ROW`, which is both where the state's row starts and, in its low byte, the state itself.
ROW = 257
LANES = 8  # Enough to hide a load's latency, and few enough for the registers.
_LONG_LANE, _SHORTEST_LANE = 256, 12

Transitions = NDArray[np.uint16]


class Tables(NamedTuple):
    symbols: Bytes  # By code point.
    backward: Transitions
    forward: Transitions


@subroutine
def scan(tables: Tables, text: Bytes, start: int, end: int, spare: Bytes) -> None:
    """Overwrites each byte of the text with the forward state after it. 64 zeros follow `end`."""
    _classify(text, start, end, tables.symbols)
    _run(tables.backward, text, spare, end - 1, end - start, -1)
    _run(tables.forward, spare, text, start, end - start, 1)


@inlined
def _classify(text: Bytes, start: int, end: int, symbols: Bytes) -> None:
    """Replaces the first byte of each character beyond ASCII by its symbol."""
    for block in range(start, end, 64):
        leads = bytes_at_least(text, block, FIRST_CLASS) & ~bytes_at_least(text, block, BOUNDARY)
        while leads:
            at = block + trailing_zeros(leads)
            text[unsigned(at)] = symbols[unsigned(code_point(load_word(text, at)))]
            leads &= leads - 1


@inlined
def _run(table: Transitions, source: Bytes, trail: Bytes, at: int, size: int, step: int) -> None:
    """Write the state after each of `size` inputs to `trail`. A constant lane length is the faster one."""
    state = 0
    while size >= LANES * _LONG_LANE:
        state = _run_lanes(table, source, trail, at, _LONG_LANE * step, step, state)
        at += LANES * _LONG_LANE * step
        size -= LANES * _LONG_LANE
    if size >= LANES * _SHORTEST_LANE:
        lane = size // LANES
        state = _run_lanes(table, source, trail, at, lane * step, step, state)
        at += LANES * lane * step
        size -= LANES * lane
    for done in range(size):
        state = _advance(table, source, trail, at + done * step, state)


@inlined
def _run_lanes(table: Transitions, source: Bytes, trail: Bytes, first: int, lane: int, step: int, state: int) -> int:
    """One chain of look-ups waits on each load, so run several. All but the first start from a guess."""
    a, b, c, d, e, f, g, h = state, 0, 0, 0, 0, 0, 0, 0
    for done in range(lane * step):
        at = first + done * step
        a = _advance(table, source, trail, at, a)
        b = _advance(table, source, trail, at + lane, b)
        c = _advance(table, source, trail, at + 2 * lane, c)
        d = _advance(table, source, trail, at + 3 * lane, d)
        e = _advance(table, source, trail, at + 4 * lane, e)
        f = _advance(table, source, trail, at + 5 * lane, f)
        g = _advance(table, source, trail, at + 6 * lane, g)
        h = _advance(table, source, trail, at + 7 * lane, h)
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
