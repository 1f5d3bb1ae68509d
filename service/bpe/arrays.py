"""The array types that the algorithms exchange."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
# Signed, because numba turns a mix of signed and unsigned 64-bit integers into floats.
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]

_CACHE_LINE, _HUGE_PAGE = 64, 2 << 20


def as_array(data: bytes) -> Bytes:
    """A read-only view. Kernels take text in this form only, since each other form would compile again."""
    return np.frombuffer(data, np.uint8)


def ends_of(parts: list[bytes]) -> Ints:
    """Where each part ends once they are joined."""
    return np.fromiter(map(len, parts), np.int32, len(parts)).cumsum(dtype=np.int32)


def aligned_longs(size: int, value: int | None = None) -> Longs:
    """For a hash table: no slot lies across two cache lines, and a large table lies on huge pages.

    numpy asks Linux for those from 4 MiB on. The memory around the table is never touched, so it costs nothing.
    """
    boundary = _HUGE_PAGE if 8 * size >= _HUGE_PAGE // 2 else _CACHE_LINE
    memory = np.empty(size + 2 * boundary // 8, np.int64)
    skipped = -memory.ctypes.data % boundary // 8
    table = memory[skipped : skipped + size]
    if value is not None:
        table.fill(value)
    return table
