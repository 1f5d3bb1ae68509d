"""The array types that the algorithms exchange."""

import mmap
import secrets
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
# Signed, because numba turns a mix of signed and unsigned 64-bit integers into floats.
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]

_HUGE_PAGE = 2 << 20


def as_array(data: bytes) -> Bytes:
    """A read-only view. Kernels take text in this form only, since each other form would compile again."""
    return np.frombuffer(data, np.uint8)


def ends_of(parts: list[bytes]) -> Ints:
    """Where each part ends once they are joined."""
    return np.fromiter(map(len, parts), np.int32, len(parts)).cumsum(dtype=np.int32)


def random_seed() -> int:
    """For hashing. No result depends on it, and nobody can prepare input that collides."""
    return secrets.randbits(62) | 1 << 62 | 1


def table_memory(size: int) -> Bytes:
    """Zeros for a hash table, straight from the system and so given back to it whole.

    No slot lies across two cache lines, and a large table lies on huge pages.
    """
    boundary = _HUGE_PAGE if size >= _HUGE_PAGE else 1
    try:
        mapping = mmap.mmap(-1, size + boundary, mmap.MAP_PRIVATE)
    except OSError:
        raise MemoryError from None
    memory = np.frombuffer(mapping, np.uint8)
    skipped = -memory.ctypes.data % boundary
    if size >= _HUGE_PAGE:
        with suppress(AttributeError, OSError):  # Only a hint, which not every system takes.
            mapping.madvise(mmap.MADV_HUGEPAGE, skipped, size)
    return memory[skipped : skipped + size]


def aligned_longs(size: int, value: int = 0) -> Longs:
    """Written once even if zero, so that the system hands over the pages now and not in the middle of a request."""
    table = table_memory(8 * size).view(np.int64)
    table.fill(value)
    return table
