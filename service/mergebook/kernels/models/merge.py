"""Merges pieces: the lowest rank first, the leftmost among equals.

A piece is cut into parts where no token can lie across. A part's symbols are a linked list, with one more node that
stands at both ends and merges with nothing. The queue holds, for each node, the rank of joining it to the next. Each
merge waits for two look-ups in memory, so parts take their steps in turn, a group at a time, and wait together.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import least_of_8
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned
from mergebook.kernels.layout import MISSING
from mergebook.kernels.models.kind import encodes_pieces
from mergebook.kernels.models.rules import NEVER, MergeRules, first_symbol, is_joinable, outcome_of, prefetch_outcome

BLOCK = 32  # A part takes whole blocks of nodes, and its queue is scanned a block at a time.
LONG = 8 * BLOCK  # From this many bytes on, a part is merged alone.
GROUP = 96  # Blocks
FAN = 8  # A long part has levels above its queue, each entry the least of so many below, so a merge costs O(log n).
ID, RESULT, BEFORE, AFTER = range(4)
NODE = 4
PIECE, FIRST, SCANNED, CHANGED = 0, GROUP, 2 * GROUP, 3 * GROUP  # Where these lists start in `Work.parts`.
_LOW_HALF = (1 << 32) - 1


class Work(NamedTuple):
    nodes: Ints
    queue: Longs  # rank << 32 | node
    parts: Longs


@encodes_pieces(MergeRules)
def merge(rules: MergeRules, text: Bytes, spans: Ints, work: Work, out: Ints, id_ends: Ints) -> None:
    piece = start = end = at = 0
    while start < end or piece < len(id_ends):
        parts = used = long_size = 0
        while used < GROUP * BLOCK and not long_size and (start < end or piece < len(id_ends)):
            if start == end:
                start, end = signed(spans[unsigned(2 * piece)]), signed(spans[unsigned(2 * piece + 1)])
                piece += 1
            cut = _part_end(rules, text, start, end)
            if cut - start >= LONG and parts:
                break
            size = _lay_out(rules, text, start, cut, work, used)
            long_size = size + 1 if cut - start >= LONG else 0
            work.parts[unsigned(PIECE + parts)], work.parts[unsigned(FIRST + parts)] = piece - 1, used
            work.parts[unsigned(SCANNED + parts)] = used << 32 | used + size
            parts, used, start = parts + 1, used + size + BLOCK & -BLOCK, cut
        _merge_parts(rules, work, parts, long_size)
        for part in range(parts):
            at = _write_ids(work.nodes, work.parts[unsigned(FIRST + part)], out, at)
            id_ends[unsigned(work.parts[unsigned(PIECE + part)])] = at


@inlined
def _part_end(rules: MergeRules, text: Bytes, start: int, end: int) -> int:
    """The last place to cut that leaves a part of one block, or else the first."""
    if end - start < BLOCK:
        return end
    cut = start + BLOCK - 1
    while cut > start and is_joinable(rules, text, cut):
        cut -= 1
    if cut == start:
        cut += BLOCK
        while cut < end and is_joinable(rules, text, cut):
            cut += 1
    return cut


@inlined
def _lay_out(rules: MergeRules, text: Bytes, start: int, end: int, work: Work, first: int) -> int:
    """Returns the number of symbols."""
    nodes, node = work.nodes, first
    left, start = first_symbol(rules, text, start, end)
    while True:
        at = NODE * node
        nodes[unsigned(at + ID)], nodes[unsigned(at + BEFORE)], nodes[unsigned(at + AFTER)] = left, node - 1, node + 1
        if start == end:
            break
        right, start = first_symbol(rules, text, start, end)
        _offer(work, node, outcome_of(rules, left, right))
        left, node = right, node + 1
    nodes[unsigned(at + NODE + ID)], nodes[unsigned(at + NODE + AFTER)] = MISSING, -1
    nodes[unsigned(NODE * first + BEFORE)] = node + 1
    _clear_block(work.queue, node)
    return node + 1 - first


@inlined
def _merge_parts(rules: MergeRules, work: Work, active: int, long_size: int) -> None:
    nodes, queue, parts = work
    if long_size:
        top = _build_levels(queue, long_size)
        parts[SCANNED] = top << 32 | top
    gone = 0
    while active:
        kept = 0
        for part in range(active):
            scanned = parts[unsigned(SCANNED + part)]
            best = _least(queue, scanned >> 32, scanned & _LOW_HALF)
            if best < NEVER:
                node = best & _LOW_HALF
                before, gone = _join(rules, work, node)
                parts[unsigned(SCANNED + kept)] = scanned
                parts[unsigned(CHANGED + 2 * kept)], parts[unsigned(CHANGED + 2 * kept + 1)] = before, node
                kept += 1
        for change in range(2 * kept):
            node = parts[unsigned(CHANGED + change)]
            after = max(nodes[unsigned(NODE * node + AFTER)], 0)
            _offer(work, node, outcome_of(rules, nodes[unsigned(NODE * node + ID)], nodes[unsigned(NODE * after + ID)]))
        if long_size and kept:
            _refresh_levels(queue, long_size, parts[CHANGED], parts[CHANGED + 1], gone)
        active = kept


@inlined
def _least(queue: Longs, block: int, end: int) -> int:
    least = NEVER
    while True:
        low = min(least_of_8(queue, block, 0), least_of_8(queue, block + 8, 0))
        high = min(least_of_8(queue, block + 16, 0), least_of_8(queue, block + 24, 0))
        least, block = min(least, min(low, high)), block + BLOCK
        if block >= end:
            return least


@inlined
def _join(rules: MergeRules, work: Work, node: int) -> tuple[int, int]:
    """The node swallows the next. Returns the node before it, and the one that is gone."""
    nodes = work.nodes
    merged, before = nodes[unsigned(NODE * node + RESULT)], nodes[unsigned(NODE * node + BEFORE)]
    gone = nodes[unsigned(NODE * node + AFTER)]
    after = nodes[unsigned(NODE * gone + AFTER)]
    nodes[unsigned(NODE * node + ID)], nodes[unsigned(NODE * node + AFTER)] = merged, after
    nodes[unsigned(NODE * after + BEFORE)] = node
    work.queue[unsigned(gone)] = NEVER
    prefetch_outcome(rules, nodes[unsigned(NODE * before + ID)], merged)
    prefetch_outcome(rules, merged, nodes[unsigned(NODE * after + ID)])
    return signed(before), signed(gone)


@inlined
def _offer(work: Work, node: int, outcome: int) -> None:
    work.queue[unsigned(node)] = outcome & ~_LOW_HALF | node
    work.nodes[unsigned(NODE * node + RESULT)] = outcome & _LOW_HALF


@inlined
def _write_ids(nodes: Ints, node: int, out: Ints, at: int) -> int:
    while nodes[unsigned(NODE * node + AFTER)] >= 0:
        out[unsigned(at)] = nodes[unsigned(NODE * node + ID)]
        at, node = at + 1, signed(nodes[unsigned(NODE * node + AFTER)])
    return at


@inlined
def _clear_block(queue: Longs, start: int) -> None:
    for index in range(BLOCK):
        queue[unsigned(start + index)] = NEVER


@subroutine
def _build_levels(queue: Longs, width: int) -> int:
    """Returns where the top level starts."""
    level = 0
    _clear_block(queue, width)
    while width > BLOCK:
        above = (width + FAN - 1) // FAN
        for index in range(above):
            queue[level + above * FAN + index] = least_of_8(queue, level + index * FAN, 0)
        level, width = level + above * FAN, above
        _clear_block(queue, level + width)
    return level


@inlined
def _refresh_levels(queue: Longs, width: int, first: int, second: int, third: int) -> None:
    """The three changed entries usually share a parent."""
    level = 0
    while width > BLOCK:
        width, first, second, third = (width + FAN - 1) >> 3, first >> 3, second >> 3, third >> 3
        above = level + width * FAN
        queue[unsigned(above + first)] = least_of_8(queue, level + first * FAN, 0)
        if (first ^ second) | (first ^ third):
            queue[unsigned(above + second)] = least_of_8(queue, level + second * FAN, 0)
            queue[unsigned(above + third)] = least_of_8(queue, level + third * FAN, 0)
        level = above
