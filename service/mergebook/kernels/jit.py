"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Indexing with an unsigned value spares the check for a negative index, which hot loops notice.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)


def cache_folder() -> Path:
    """Named after all kernel sources, because numba misses a change to a callee in another file."""
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root, "mergebook", digest.hexdigest()[:16])


numba.config.CACHE_DIR = str(cache_folder())


def _compiler(**options: Any) -> Callable[[Function], Function]:
    return cast(Callable[[Function], Function], numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options))


# Called from Python, without the GIL. The caller provides all memory, so arrays need no reference counts.
kernel = _compiler(nogil=True, cache=True, _nrt=False)
# The same, for a kernel that makes arrays of its own.
allocating_kernel = _compiler(nogil=True, cache=True)
# Called from kernels only.
subroutine = _compiler(_nrt=False, no_cpython_wrapper=True)
inlined = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True)
