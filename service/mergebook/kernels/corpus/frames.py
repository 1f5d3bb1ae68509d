"""Lays the ids of documents out as a token file holds them."""

import numpy as np
from numpy.typing import NDArray

from mergebook.kernels.arrays import Ints
from mergebook.kernels.jit import inlined, kernel

FileIds = NDArray[np.uint16] | NDArray[np.uint32]


@kernel
def frame_documents(ids: Ints, ends: Ints, before: Ints, after: Ints, framed: FileIds) -> None:
    """Puts `before` and `after` around each document's ids, and narrows them to the type of `framed`."""
    start = at = 0
    for end in ends:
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
