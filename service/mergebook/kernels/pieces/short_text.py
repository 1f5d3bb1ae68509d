"""Runs all stages on short text in one call. For a few kilobytes, passing arrays costs as much as the work."""

from typing import Any, NamedTuple

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.entry import contents
from mergebook.kernels.jit import allocating_kernel, inlined, signed, unsigned
from mergebook.kernels.layout import MISSING, PLAIN
from mergebook.kernels.models.kind import WIDENED
from mergebook.kernels.pieces.cache import PIECES
from mergebook.kernels.pieces.encode import Workspace, encode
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

    marks, memory = np.empty(marks_size(text, ends), np.uint8), np.empty(_memory_size(text, ends), np.int32)
    if not _split_and_encode(stages.scanner, space, text, ends, added_ids, marks, memory):
        return None
    count, ids = signed(memory[len(ends) - 1]), memory[len(ends) :]
    if search & KEEP_MARKS:
        return ids[:count]

    before, after = len(stages.bos_ids) * add_template, len(stages.eos_ids) * add_template
    result = np.empty(before + count + after, np.int32)
    _finish(result, 0, stages.bos_ids, before, stages.unknown_id)
    _finish(result, before + count, stages.eos_ids, after, stages.unknown_id)
    return result if _finish(result, before, ids, count, stages.unknown_id) else None


@allocating_kernel
def count_short(held: int, data: bytes, spans: Ints) -> Ints | None:
    """How many ids each of several texts gives, where nothing needs preparing. None if that takes a second turn.

    `data` has them one after another, each as long as its span.
    """
    both: Any = contents(held)
    stages, space = both
    text, count, end = np.frombuffer(data, np.uint8), len(spans) // 2, 0
    ends, added_ids = np.empty(count, np.int32), np.empty(count, np.int32)
    for span in range(count):
        end += spans[2 * span + 1] - spans[2 * span]
        ends[span], added_ids[span] = end, PLAIN

    marks, memory = np.empty(marks_size(text, ends), np.uint8), np.empty(_memory_size(text, ends), np.int32)
    if not _split_and_encode(stages.scanner, space, text, ends, added_ids, marks, memory):
        return None
    for span in range(count - 1, 0, -1):
        memory[span] -= memory[span - 1]
    return memory[:count]


@inlined
def _memory_size(text: Bytes, ends: Ints) -> int:
    return 2 * (len(ends) + len(text) + PADDING)


@inlined
def _split_and_encode(
    scanner: Scanner, space: Workspace, text: Bytes, ends: Ints, added_ids: Ints, marks: Bytes, memory: Ints
) -> bool:
    """Whether one turn was enough. `memory` then starts with where each segment's ids end, and goes on with the ids."""
    half = len(memory) // 2
    id_ends, ids = memory[: len(ends)], memory[len(ends) : half]
    totals, piece_ends = memory[half : half + len(ends)], memory[half + len(ends) :]
    pieces = find_pieces(scanner, text, ends, added_ids, marks, piece_ends, totals)
    cursor = signed(0), signed(0), signed(0)
    segment, piece, _ = encode(space, text, piece_ends[:pieces], totals, added_ids, ids, id_ends, cursor)
    if segment < len(ends):
        space.cache.usage[PIECES] -= piece  # The caller starts over.
    return segment == len(ends)


@inlined
def _finish(result: Ints, at: int, ids: Ints, count: int, unknown_id: int) -> bool:
    """Copies the ids, with the unknown token for what the vocabulary cannot spell. Returns whether all are real."""
    bits = np.int32(0)
    for index in range(count):
        id_ = np.int32(unknown_id) if MISSING <= ids[unsigned(index)] < WIDENED else ids[unsigned(index)]
        result[unsigned(at + index)] = id_
        bits = np.int32(bits | id_)
    return bool(bits < MISSING)
