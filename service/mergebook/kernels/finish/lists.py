"""Turns ids into Python lists. `ndarray.tolist` makes a new int for each id, which costs more than the encoding did.

Here a list refers to ints that exist already. Objects are passed as their addresses, and the GIL is held throughout.
"""

import numpy as np
from numba import types

from mergebook.kernels.arrays import Ints, Longs
from mergebook.kernels.intrinsics import prefetch_address
from mergebook.kernels.jit import interpreter_kernel, unsigned

_new_list = types.ExternalFunction("PyList_New", types.intp(types.intp))
_set_item = types.ExternalFunction("PyList_SetItem", types.intc(types.intp, types.intp, types.intp))
_append = types.ExternalFunction("PyList_Append", types.intc(types.intp, types.intp))
_get_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_hide_from_collector = types.ExternalFunction("PyObject_GC_UnTrack", types.void(types.intp))
_show_to_collector = types.ExternalFunction("PyObject_GC_Track", types.void(types.intp))
_add_reference = types.ExternalFunction("Py_IncRef", types.void(types.intp))
_drop_reference = types.ExternalFunction("Py_DecRef", types.void(types.intp))

_AHEAD = 24  # Ids. Their ints lie scattered in memory.


@interpreter_kernel
def fill_rows(rows: int, ids: Ints, ends: Ints, numbers: Longs) -> None:
    """Appends a list for each of `ends` to the list at `rows`. `numbers[id]` is the address of the int `id`.

    The collector does not see them until `show_rows`. It would search them for cycles again and again as more come.
    """
    start = np.int32(0)
    for end in ends:
        row = _new_list(end - start)
        if not row:
            raise MemoryError
        _hide_from_collector(row)
        for position in range(end - start):
            ahead = min(start + position + _AHEAD, len(ids) - 1)
            prefetch_address(numbers[unsigned(ids[unsigned(ahead)])])
            number = numbers[unsigned(ids[unsigned(start + position)])]
            _add_reference(number)
            _set_item(row, position, number)
        failed = _append(rows, row)
        _drop_reference(row)
        if failed:
            raise MemoryError
        start = end


@interpreter_kernel
def show_rows(rows: int, count: int) -> None:
    for index in range(count):
        _show_to_collector(_get_item(rows, index))
