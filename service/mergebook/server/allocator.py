"""Tunes how a server's processes get memory and give it back."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # From malloc.h.
_OBJECTS_OF_A_START = 1_000_000


@contextmanager
def kept_for_good() -> Iterator[None]:
    """Around a start, which makes too little garbage to look for. Forks then neither scan nor copy its objects."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_OF_A_START)
    collections = gc.get_stats()
    try:
        yield
    finally:
        if gc.get_stats() != collections:  # It compiled kernels, which does leave garbage.
            gc.collect()
        gc.freeze()
        gc.set_threshold(*usual)


def keep_freed_memory() -> None:
    """So that a request's buffers come from the last one's."""
    if _GLIBC:
        for option, value in {_TRIM_THRESHOLD: 64 << 20, _MMAP_THRESHOLD: 16 << 20, _ARENA_MAX: 1}.items():
            _GLIBC.mallopt(option, value)


def give_back_freed_memory() -> None:
    """`free` returns only the top of the heap, and a single small object can pin all that lies below it."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
