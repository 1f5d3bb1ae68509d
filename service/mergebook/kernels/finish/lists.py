"""Turns ids into Python lists. `ndarray.tolist` makes a new int for each id, which costs more than the encoding did.

Here a list refers to ints that exist already. Objects are passed as their addresses, and the GIL is held throughout.
"""

import numpy as np
from numba import types

from mergebook.kernels.arrays import Ints, Longs
from mergebook.kernels.jit import interpreter_kernel, unsigned

_new_list = types.ExternalFunction("PyList_New", types.intp(types.intp))
_set_item = types.ExternalFunction("PyList_SetItem", types.intc(types.intp, types.intp, types.intp))
_get_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_hide_from_collector = types.ExternalFunction("PyObject_GC_UnTrack", types.void(types.intp))
_show_to_collector = types.ExternalFunction("PyObject_GC_Track", types.void(types.intp))
_add_reference = types.ExternalFunction("Py_IncRef", types.void(types.intp))


@interpreter_kernel
def fill_rows(rows: int, ids: Ints, ends: Ints, numbers: Longs) -> None:
    """Puts a list for each of `ends` into the list at `rows`. `numbers[id]` is the address of the int `id`."""
    start = np.int32(0)
    for index, end in enumerate(ends):
        row = _new_list(end - start)
        if not row:
            raise MemoryError
        _hide_from_collector(row)  # Or making the later rows would have it search this one for cycles, several times.
        for position in range(end - start):
            number = numbers[unsigned(ids[unsigned(start + position)])]
            _add_reference(number)
            _set_item(row, position, number)
        _set_item(rows, index, row)
        start = end
    for index in range(len(ends)):
        _show_to_collector(_get_item(rows, index))
