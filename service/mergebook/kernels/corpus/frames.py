"""Lays the ids of documents out as a token file holds them."""

import numpy as np
from numpy.typing import NDArray

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import inlined, kernel

FileIds = NDArray[np.uint16] | NDArray[np.uint32]


@kernel
def frame_documents(ids: Ints, ends: Ints, is_null: Bytes, before: Ints, after: Ints, framed: FileIds) -> None:
    """Puts `before` and `after` around the ids of each document but a null, narrowed to the type of `framed`."""
    start = at = 0
    for document, end in enumerate(ends):
        if not is_null[document]:
            at = _copy(before, framed, at)
            at = _copy(ids[start:end], framed, at)
            at = _copy(after, framed, at)
        start = end


@inlined
def _copy(ids: Ints, framed: FileIds, at: int) -> int:
    target = framed[at:]
    for index in range(len(ids)):
        target[index] = ids[index]
    return at + len(ids)
