"""A str as UTF-8. `str.encode` branches on each character's size, which in most scripts cannot be predicted."""

from typing import Any

import numpy as np
from numba import carray

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.intrinsics import store_word
from mergebook.kernels.jit import allocating_kernel, inlined, signed, unsigned

_STRETCH = 1024  # Characters.


@allocating_kernel
def str_to_utf8(text: Any) -> Bytes | None:
    """None if it has a surrogate."""
    out, scratch = np.empty(4 * len(text) + 8, np.uint8), np.empty(2 * _STRETCH, np.int32)
    words, sizes = scratch[:_STRETCH], scratch[_STRETCH:]
    at = 0
    for start in range(0, len(text), _STRETCH):
        if text._kind == 1:  # How many bytes Python keeps for each character.
            count = _spell(carray(text._data, len(text), np.uint8)[start:], words, sizes)
        elif text._kind == 2:
            count = _spell(carray(text._data, len(text), np.uint16)[start:], words, sizes)
        else:
            count = _spell(carray(text._data, len(text), np.uint32)[start:], words, sizes)
        if not count:
            return None
        for index in range(count):
            store_word(out, at, signed(words[unsigned(index)]))
            at += sizes[unsigned(index)]
    return out[:at]


@inlined
def _spell(codes: Any, words: Ints, sizes: Ints) -> int:
    """The bytes of each character of a stretch, and their number. It is all arithmetic, so it runs on vectors.

    Returns how many characters there are, or 0 for a surrogate.
    """
    count, has_surrogate = min(len(codes), _STRETCH), False
    for index in range(count):
        code = np.int32(codes[unsigned(index)])
        size = np.int32(1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000))
        spread = np.uint32(code >> 18 | (code >> 4 & 0x3F00) | (code << 10 & 0x3F0000) | (code << 24 & 0x3F000000))
        longer = np.uint32(spread | np.uint32(0x80808080)) >> np.uint32(32 - 8 * size)
        lead = np.uint32(0xF00) >> np.uint32(size) & np.uint32(0xF0)
        words[unsigned(index)] = code if size == 1 else np.int32(longer | lead)
        sizes[unsigned(index)] = size
        has_surrogate |= code >> 11 == 0xD800 >> 11
    return 0 if has_surrogate else count
