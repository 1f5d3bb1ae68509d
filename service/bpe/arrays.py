"""The array types that the algorithms exchange."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
# Signed, because numba turns a mix of signed and unsigned 64-bit integers into floats.
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]


def as_array(data: bytes) -> Bytes:
    """A read-only view. Kernels take text in this form only, since each other form would compile again."""
    return np.frombuffer(data, np.uint8)


def ends_of(parts: list[bytes]) -> Ints:
    """Where each part ends once they are joined."""
    return np.fromiter(map(len, parts), np.int32, len(parts)).cumsum(dtype=np.int32)


def aligned_longs(size: int, value: int | None = None) -> Longs:
    """Starts on a cache line, so that no slot of a hash table lies across two."""
    memory = np.empty(size + 8, np.int64) if value is None else np.full(size + 8, value, np.int64)
    skipped = -memory.ctypes.data % 64 // 8
    return memory[skipped : skipped + size]
