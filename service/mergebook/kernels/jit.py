"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from mergebook.kernels.machine_code import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Indexing with an unsigned value spares the check for a negative index, which hot loops notice.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Called from Python, without the GIL. The caller provides all memory, so arrays need no reference counts."""
    return keep_on_disk(_compiled(function, nogil=True, _nrt=False))


def allocating_kernel(function: Function) -> Function:
    """A kernel that makes arrays of its own."""
    return keep_on_disk(_compiled(function, nogil=True))


def interpreter_kernel(function: Function) -> Function:
    """A kernel that makes Python objects, and so keeps the GIL."""
    return keep_on_disk(_compiled(function, _nrt=False))


def subroutine(function: Function) -> Function:
    """Called from kernels only."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """A subroutine that is copied into its callers."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def _compiled(function: Function, **options: bool) -> Function:
    return cast(Function, numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function))
