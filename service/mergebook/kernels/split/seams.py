"""Marks the places in a text that no merge can join, so that cutting there changes no id.

A merge's seam is where its two halves meet. It can happen at a place only if the bytes around the place are those
around its seam. Two bytes settle most places. For the others, a few more are looked up in a filter of all seams.
The filter may hold what was never put in, which only loses a cut.
"""

from typing import Any, NamedTuple

from numba.extending import register_jitable

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.intrinsics import bytes_at_least, load_word, trailing_zeros
from mergebook.kernels.jit import inlined, subroutine, unsigned

JOINED, DOUBTFUL, CUT = 0, 0x40, 0x80
REACH = 4  # A window has so many bytes on each side of a place.
# How many bytes of a window the filter knows, on the left and on the right. A seam takes the last that its halves fill.
SHAPES = ((1, 2), (2, 1), (2, 2), (3, 3))
MASKS = tuple((1 << 8 * (left + right)) - 1 << 8 * (REACH - left) for left, right in SHAPES)
_ODD = 0x2545F4914F6CDD1D


class Seams(NamedTuple):
    verdicts: Bytes  # By the byte after a place, times 256, plus the byte before it.
    filter: Bytes  # Of bits.


@register_jitable  # type: ignore[untyped-decorator]
def filter_bit(window: Any, mask: int, filter_bytes: int) -> Any:
    """For one window in a kernel, or an array of them outside."""
    return (window | ~mask) * _ODD >> 38 & 8 * filter_bytes - 1


@subroutine
def mark_cuts(seams: Seams, text: Bytes, start: int, end: int, marks: Bytes) -> None:
    """Sets each mark to CUT or to less. Both arrays have REACH bytes before `start`, and 64 after `end`."""
    for at in range(start, end):
        marks[unsigned(at)] = seams.verdicts[unsigned(load_word(text, at - 1) & 0xFFFF)]
    for block in range(start, end, 64):
        doubts = bytes_at_least(marks, block, DOUBTFUL) & ~bytes_at_least(marks, block, CUT)
        if end - block < 64:
            doubts &= (1 << end - block) - 1
        while doubts:
            at = block + trailing_zeros(doubts)
            marks[unsigned(at)] = JOINED if _is_known(seams.filter, load_word(text, at - REACH)) else CUT
            doubts &= doubts - 1


@inlined
def _is_known(filter: Bytes, window: int) -> int:
    found = 0
    for mask in MASKS:
        bit = filter_bit(window, mask, len(filter))
        found |= filter[unsigned(bit >> 3)] >> (bit & 7)
    return found & 1
