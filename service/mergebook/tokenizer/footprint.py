"""How much memory a loaded tokenizer holds."""

import gc
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType

import numpy as np

_WALKED_MODULES = ("builtins", "functools", "mergebook")  # A kernel, for one, leads to all of the compiler.


def footprint(*roots: object) -> int:
    """The bytes of all the data that can be reached from these. Nothing has to be listed, so nothing is forgotten."""
    seen, waiting, total = set[int](), list(roots), 0
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type | ModuleType):
            seen.add(id(item))
            if isinstance(item, np.ndarray) and _is_mapped(item):
                total += item.nbytes  # The rest of its mapping is never written.
            else:
                total += sys.getsizeof(item)  # Of an array, this includes the memory that it owns.
                waiting += _held_by(item)
    return total


def _is_mapped(array: object) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return array is not None and not isinstance(array, bytes)


def _held_by(item: object) -> Iterable[object]:
    if isinstance(item, np.ndarray):
        return [item.base]
    if isinstance(item, FunctionType):
        return item.__closure__ or ()
    return gc.get_referents(item) if type(item).__module__.startswith(_WALKED_MODULES) else ()
