"""Splits and encodes one text in one call. For a few kilobytes, passing arrays costs as much as the work."""

from typing import NamedTuple

import numpy as np
from numba.typed import List

from mergebook.kernels.arrays import Ints
from mergebook.kernels.jit import allocating_kernel, inlined, signed, unsigned
from mergebook.kernels.layout import MISSING, PLAIN
from mergebook.kernels.models.kind import WIDENED
from mergebook.kernels.pieces.cache import INLINE_IDS, PIECES
from mergebook.kernels.pieces.encode import Workspace, encode
from mergebook.kernels.split.scan import PADDING, Scanner, find_pieces, marks_size


class Stages(NamedTuple):
    """What comes before and after the cache."""

    scanner: Scanner
    unknown_id: int  # MISSING if the model has none.
    bos_ids: Ints
    eos_ids: Ints


Held = list[tuple[Stages, Workspace]]


@allocating_kernel
def hold(stages: Stages, space: Workspace) -> Held:
    """A typed list goes to a kernel as one pointer, however many arrays it holds."""
    held: Held = List([(stages, space)])
    return held


@allocating_kernel
def encode_short(held: Held, data: bytes, add_template: bool) -> Ints | None:
    """The ids, or None if the text needs a second turn or is to be refused."""
    stages, space = held[0]
    text = np.frombuffer(data, np.uint8)
    # One allocation, which starts with four lists of one segment each.
    memory = np.empty(4 + 2 * len(text) + PADDING + INLINE_IDS, np.int32)
    ends, added_ids, totals, id_ends = memory[:1], memory[1:2], memory[2:3], memory[3:4]
    piece_ends, ids = memory[4 : 4 + len(text) + PADDING], memory[4 + len(text) + PADDING :]
    ends[0], added_ids[0] = len(text), PLAIN

    marks = np.empty(marks_size(text, ends), np.uint8)
    pieces = find_pieces(stages.scanner, text, ends, added_ids, marks, piece_ends, totals)
    start = signed(0)
    segment, piece, count = encode(
        space, text, piece_ends[:pieces], totals, added_ids, ids, id_ends, (start, start, start)
    )

    before, after = len(stages.bos_ids) * add_template, len(stages.eos_ids) * add_template
    result = np.empty(before + count + after, np.int32)
    _finish(result, 0, stages.bos_ids, before, stages.unknown_id)
    _finish(result, before + count, stages.eos_ids, after, stages.unknown_id)
    if _finish(result, before, ids, count, stages.unknown_id) and segment == len(ends):
        return result
    space.cache.usage[PIECES] -= piece  # The caller starts over.
    return None


@inlined
def _finish(result: Ints, at: int, ids: Ints, count: int, unknown_id: int) -> bool:
    """Copies the ids, with the unknown token for what the vocabulary cannot spell. Returns whether all are real."""
    bits = np.int32(0)
    for index in range(count):
        id_ = np.int32(unknown_id) if MISSING <= ids[unsigned(index)] < WIDENED else ids[unsigned(index)]
        result[unsigned(at + index)] = id_
        bits = np.int32(bits | id_)
    return bool(bits < MISSING)
