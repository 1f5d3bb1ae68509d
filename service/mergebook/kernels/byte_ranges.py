"""Finds the bytes of a text that are worth a look, 64 at a time.

Vectors can compare, but not look up. So a set of bytes is widened to four ranges, which fit in one word.
"""

from collections.abc import Iterable

import numpy as np

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.intrinsics import bytes_at_least
from mergebook.kernels.jit import inlined, subroutine

RANGES = 4


def ranges_around(members: Iterable[int]) -> int:
    """They leave out the widest gaps, and the later bytes of characters if no member is one.

    Each is a start and an end, so none holds 0xFF, which UTF-8 never has.
    """
    values = np.array(sorted(set(members)), np.uint8)
    skips_later_bytes = (values[:-1] < 0x80) & (values[1:] >= 0xC0)
    widest = np.sort(np.where(skips_later_bytes, 0xFF, np.diff(values)).argsort()[1 - RANGES :])
    edges = [edge for run in np.split(values, widest + 1) if len(run) for edge in (run[0], run[-1] + 1)]
    return int.from_bytes(bytes(edges).ljust(2 * RANGES, b"\0"), "little", signed=True)


@inlined
def bytes_within(ranges: int, text: Bytes, start: int, end: int) -> int:
    """A bit for each of the next 64 bytes before `end`, set if it lies in one of the ranges."""
    if start >= end:
        return 0
    if len(text) < 64:
        return _one_by_one(ranges, text, start, end)
    block, found = min(start, len(text) - 64), 0
    for shift in range(0, 16 * RANGES, 16):
        found |= bytes_at_least(text, block, ranges >> shift) & ~bytes_at_least(text, block, ranges >> shift + 8)
    return found if end - start >= 64 else found >> start - block & (1 << end - start) - 1


@subroutine
def _one_by_one(ranges: int, text: Bytes, start: int, end: int) -> int:
    found = 0
    for shift in range(0, 16 * RANGES, 16):
        low, high = ranges >> shift & 0xFF, ranges >> shift + 8 & 0xFF
        for offset in range(end - start if high else 0):
            found |= int(low <= text[start + offset] < high) << offset
    return found
