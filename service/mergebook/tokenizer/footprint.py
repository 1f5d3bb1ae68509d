"""How much memory a loaded tokenizer holds."""

import gc
import sys
from types import FunctionType, ModuleType

import numpy as np


def footprint(*roots: object) -> int:
    """The bytes of all the data that can be reached from these. Nothing has to be listed, so nothing is forgotten."""
    seen, waiting, total = set[int](), list(roots), 0
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        total += sys.getsizeof(item)  # Of an array, this includes the memory that it owns.
        if not isinstance(item, np.ndarray):
            waiting += gc.get_referents(item)
        elif isinstance(item.base, np.ndarray | bytes):
            waiting.append(item.base)
        elif item.base is not None:
            total += item.nbytes
    return total
