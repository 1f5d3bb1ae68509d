"""Tunes glibc's allocator: a request's buffers come from the last one's, and go back to the system once all is calm."""

import ctypes
import platform
import time

from mergebook.api.isolation.shares import Shares

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # From malloc.h.
_CALM_SECONDS = 0.5


def keep_freed_memory() -> None:
    if _GLIBC:
        for option, value in {_TRIM_THRESHOLD: 64 << 20, _MMAP_THRESHOLD: 16 << 20, _ARENA_MAX: 1}.items():
            _GLIBC.mallopt(option, value)


def give_back_when_idle(memory: Shares) -> None:
    """`free` returns only the top of the heap, and a single small object can pin all that lies below it."""
    if _GLIBC and time.monotonic() > memory.idle_since + _CALM_SECONDS:
        memory.idle_since = float("inf")
        _GLIBC.malloc_trim(0)
