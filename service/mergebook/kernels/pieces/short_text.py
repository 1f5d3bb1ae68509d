"""Runs all stages on one text in one call. For a few kilobytes, passing arrays costs as much as the work."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mergebook.kernels.arrays import Ints
from mergebook.kernels.entry import contents
from mergebook.kernels.jit import allocating_kernel, inlined, signed, unsigned
from mergebook.kernels.layout import MISSING, PLAIN
from mergebook.kernels.models.kind import WIDENED
from mergebook.kernels.pieces.cache import PIECES
from mergebook.kernels.pieces.encode import encode
from mergebook.kernels.prepare.added import Trie, cut_at_added, spells_any
from mergebook.kernels.split.scan import PADDING, Scanner, find_pieces, marks_size

# The two lowest bits of `search` choose tries. With AS_TEXT special tokens are passed over. With NO_MATCH any token
# that is found means giving up. With KEEP_MARKS the ids stay as the model wrote them, which tells their widths.
AS_TEXT, NO_MATCH, KEEP_MARKS = 4, 8, 16


class Stages(NamedTuple):
    """What comes before and after the cache."""

    tries: tuple[Trie, Trie]  # Of the added tokens that are looked for before normalizing, and after.
    scanner: Scanner
    unknown_id: int  # MISSING if the model has none.
    bos_ids: Ints
    eos_ids: Ints


Encoder = Callable[[int, bytes, int, bool], Ints | None]


@allocating_kernel
def encode_short(held: int, data: bytes, search: int, add_template: bool) -> Ints | None:
    """The ids of a text that needs no normalizing, or None if it needs a second turn or is to be refused.

    `held` is the address of the Stages and a Workspace.
    """
    both: Any = contents(held)
    stages, space = both
    text = np.frombuffer(data, np.uint8)

    whole = np.empty(2, np.int32)
    whole[0], whole[1] = len(text), PLAIN
    ends, added_ids = whole[:1], whole[1:]
    for index in range(len(stages.tries)):
        if not search >> index & 1:
            continue
        if not search & NO_MATCH:
            ends, added_ids, _ = cut_at_added(text, ends, added_ids, stages.tries[index], search & AS_TEXT != 0)
        elif spells_any(stages.tries[index], data):
            return None

    marks = np.empty(marks_size(text, ends), np.uint8)
    room = len(text) + PADDING
    memory = np.empty(2 * (room + len(ends)), np.int32)
    ids, piece_ends = memory[:room], memory[room : 2 * room]
    totals, id_ends = memory[2 * room : 2 * room + len(ends)], memory[2 * room + len(ends) :]
    pieces = find_pieces(stages.scanner, text, ends, added_ids, marks, piece_ends, totals)

    cursor = signed(0), signed(0), signed(0)
    segment, piece, count = encode(space, text, piece_ends[:pieces], totals, added_ids, ids, id_ends, cursor)
    if search & KEEP_MARKS and segment == len(ends):
        return ids[:count]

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
