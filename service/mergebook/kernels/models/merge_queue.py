"""Finds the merge that comes next. The queue has an entry for each symbol: the rank of joining it to the next.

A short part's entries are simply scanned, a block at a time, with vector instructions. A long part has levels above
its entries, each entry the least of FAN below it, up to a level that fits one block. A merge then costs O(log n).
"""

from mergebook.kernels.arrays import Longs
from mergebook.kernels.intrinsics import least_of_8, least_of_32
from mergebook.kernels.jit import inlined, subroutine, unsigned
from mergebook.kernels.models.rules import NEVER

BLOCK = 32
FAN_BITS = 3
FAN = 1 << FAN_BITS


def queue_size(symbols: int) -> int:
    """With all its levels, and their padding."""
    return symbols + symbols // (FAN - 1) + 4 * BLOCK


@inlined
def least_entry(queue: Longs, block: int, end: int) -> int:
    """Reads whole blocks, and at least one."""
    least = NEVER
    while True:
        least = min(least, least_of_32(queue, block))
        block += BLOCK
        if block >= end:
            return least


@inlined
def pad(queue: Longs, start: int) -> None:
    """So that reading a whole block finds nothing beyond the last entry."""
    for index in range(BLOCK):
        queue[unsigned(start + index)] = NEVER


@subroutine
def build_levels(queue: Longs, width: int) -> int:
    """Each level follows the one below it. Returns where the top one starts."""
    level = 0
    pad(queue, width)
    while width > BLOCK:
        width = (width + FAN - 1) >> FAN_BITS
        above = level + width * FAN
        for parent in range(width):
            _refresh(queue, level, above, parent)
        pad(queue, above + width)
        level = above
    return level


@inlined
def refresh_levels(queue: Longs, width: int, first: int, second: int, third: int) -> None:
    """After three entries have changed. They usually share a parent."""
    level = 0
    while width > BLOCK:
        width = (width + FAN - 1) >> FAN_BITS
        above = level + width * FAN
        first, second, third = first >> FAN_BITS, second >> FAN_BITS, third >> FAN_BITS
        _refresh(queue, level, above, first)
        if (first != second) | (first != third):
            _refresh(queue, level, above, second)
            _refresh(queue, level, above, third)
        level = above


@inlined
def _refresh(queue: Longs, level: int, above: int, parent: int) -> None:
    queue[unsigned(above + parent)] = least_of_8(queue, level + parent * FAN, 0)
