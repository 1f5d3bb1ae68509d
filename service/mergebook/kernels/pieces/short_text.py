"""Splits and encodes one plain text in one call. For a few kilobytes, passing arrays costs as much as the work."""

import numpy as np
from numba.typed import List

from mergebook.kernels.arrays import Ints
from mergebook.kernels.jit import allocating_kernel
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.pieces.cache import INLINE_IDS, PIECES
from mergebook.kernels.pieces.encode import Workspace, encode
from mergebook.kernels.split.scan import Automaton, split

Held = list[tuple[Automaton, Workspace]]


@allocating_kernel
def hold(automaton: Automaton, space: Workspace) -> Held:
    """A typed list goes to a kernel as one pointer, however many arrays it holds."""
    held: Held = List([(automaton, space)])
    return held


@allocating_kernel
def encode_short(held: Held, data: bytes) -> tuple[Ints, bool]:
    """The ids, and whether they are all."""
    automaton, space = held[0]
    text = np.frombuffer(data, np.uint8)
    # One allocation for the ids and for three lists of one segment each.
    memory = np.empty(len(text) + INLINE_IDS + 3, np.int32)
    ends, added_ids, id_ends, ids = memory[:1], memory[1:2], memory[2:3], memory[3:]
    ends[0], added_ids[0] = len(text), PLAIN
    piece_ends, segment_ends = split(text, ends, added_ids, automaton.symbols, automaton.backward, automaton.forward)
    segment, piece, count = encode(space, text, piece_ends, segment_ends, added_ids, ids, id_ends, (0, 0, 0))
    if not segment:
        space.cache.usage[PIECES] -= piece  # The caller starts over.
    return ids[:count], segment == 1
