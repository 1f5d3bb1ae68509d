"""Merges pieces: the lowest rank first, the leftmost among equals.

With the ranks "lo" 0, "he" 1 and "llo" 2, the queue of "hello" goes like this, where a dot is NEVER:

    h e l l o      h e l lo      he l lo      he llo
    1 . . 0 .      1 . 2 .       .  2 .       .  .

A piece is first cut into parts where no token can lie across. A part's symbols are a ring of nodes, closed by one
that merges with nothing, so no step has to ask whether it is at an end. Each merge then waits for two look-ups in
memory. So the parts of a group take their steps in turn, and wait together.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.jit import inlined, signed, unsigned
from mergebook.kernels.layout import MISSING
from mergebook.kernels.models.kind import encodes_pieces
from mergebook.kernels.models.merge_queue import BLOCK, build_levels, least_entry, pad, refresh_levels
from mergebook.kernels.models.rules import (
    NEVER,
    MergeRules,
    first_outcome,
    first_symbol,
    is_joinable,
    outcome_of,
    prefetch_outcome,
)

GROUP = 96  # Blocks of nodes. A part takes whole blocks.
LONG = 8 * BLOCK  # From this many bytes on, a part is a group alone, and its queue has levels.
# The fields of a node. RESULT is the id that joining it to the next would give.
ID, RESULT, BEFORE, AFTER = range(4)
NODE = 4
CLOSING = -1  # As AFTER, it marks the node that closes the ring.
# Where these lists start in `Work.parts`. For each part: its piece, and its first node. For each that still merges: the
# span of the queue to scan, and the two nodes that its last merge gave a new neighbour.
PIECE, FIRST, SCANNED, CHANGED = 0, GROUP, 2 * GROUP, 3 * GROUP
PARTS_SIZE = 5 * GROUP
_LOW_HALF = (1 << 32) - 1


class Work(NamedTuple):
    nodes: Ints
    queue: Longs  # rank << 32 | node, so the least entry is the leftmost of the lowest rank.
    parts: Longs


@encodes_pieces(MergeRules)
def merge(rules: MergeRules, text: Bytes, spans: Ints, work: Work, out: Ints, id_ends: Ints) -> None:
    piece = start = end = 0  # The next piece, and what is left of the one before it.
    at = 0
    while start < end or piece < len(id_ends):
        parts = used = long_width = 0
        while used < GROUP * BLOCK and not long_width and (start < end or piece < len(id_ends)):
            if start == end:
                start, end = signed(spans[unsigned(2 * piece)]), signed(spans[unsigned(2 * piece + 1)])
                piece += 1
            cut = _part_end(rules, text, start, end)
            is_long = cut - start >= LONG
            if is_long and parts:
                break
            closing = _lay_out(rules, text, start, cut, work, used)
            _list_part(work.parts, parts, piece - 1, used, closing)
            long_width = closing + 1 if is_long else 0
            used = (closing + BLOCK) & -BLOCK
            parts += 1
            start = cut
        _merge_group(rules, work, parts, long_width)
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
    """Makes a part's ring from node `first` on, and fills its queue. Returns the closing node."""
    nodes, node = work.nodes, first
    left, start = first_symbol(rules, text, start, end)
    while True:
        nodes[_at(node, ID)] = left
        nodes[_at(node, BEFORE)], nodes[_at(node, AFTER)] = node - 1, node + 1
        if start == end:
            break
        right, following = first_symbol(rules, text, start, end)
        _offer(work, node, first_outcome(rules, left, right, text, start))
        left, start = right, following
        node += 1
    pad(work.queue, node)
    closing = node + 1
    nodes[_at(closing, ID)], nodes[_at(closing, AFTER)] = MISSING, CLOSING
    nodes[_at(first, BEFORE)] = closing
    return closing


@inlined
def _list_part(parts: Longs, part: int, piece: int, first: int, closing: int) -> None:
    parts[unsigned(PIECE + part)] = piece
    parts[unsigned(FIRST + part)] = first
    parts[unsigned(SCANNED + part)] = first << 32 | closing


@inlined
def _merge_group(rules: MergeRules, work: Work, active: int, long_width: int) -> None:
    """In each round, every part that can makes one merge. Only then are the ranks of the new pairs read."""
    nodes, queue, parts = work
    if long_width:
        top = build_levels(queue, long_width)
        parts[SCANNED] = top << 32 | top
    gone = 0
    while active:
        kept = 0
        for part in range(active):
            scanned = parts[unsigned(SCANNED + part)]
            best = least_entry(queue, scanned >> 32, scanned & _LOW_HALF)
            if best < NEVER:
                node = best & _LOW_HALF
                before, gone = _join(rules, work, node)
                parts[unsigned(SCANNED + kept)] = scanned
                parts[unsigned(CHANGED + 2 * kept)] = before
                parts[unsigned(CHANGED + 2 * kept + 1)] = node
                kept += 1
        for change in range(2 * kept):
            node = parts[unsigned(CHANGED + change)]
            after = max(nodes[_at(node, AFTER)], 0)  # The closing node merges with nothing, so any will do.
            _offer(work, node, outcome_of(rules, nodes[_at(node, ID)], nodes[_at(after, ID)]))
        if long_width and kept:
            refresh_levels(queue, long_width, parts[CHANGED], parts[CHANGED + 1], gone)
        active = kept


@inlined
def _join(rules: MergeRules, work: Work, node: int) -> tuple[int, int]:
    """The node swallows the next. Returns the node before it, and the one that is gone."""
    nodes = work.nodes
    merged = nodes[_at(node, RESULT)]
    before, gone = nodes[_at(node, BEFORE)], nodes[_at(node, AFTER)]
    after = nodes[_at(gone, AFTER)]
    nodes[_at(node, ID)] = merged
    nodes[_at(node, AFTER)], nodes[_at(after, BEFORE)] = after, node
    work.queue[unsigned(gone)] = NEVER
    prefetch_outcome(rules, nodes[_at(before, ID)], merged)
    prefetch_outcome(rules, merged, nodes[_at(after, ID)])
    return signed(before), signed(gone)


@inlined
def _offer(work: Work, node: int, outcome: int) -> None:
    """Notes what joining the node to the next would give, and when."""
    work.queue[unsigned(node)] = outcome & ~_LOW_HALF | node
    work.nodes[_at(node, RESULT)] = outcome & _LOW_HALF


@inlined
def _write_ids(nodes: Ints, node: int, out: Ints, at: int) -> int:
    while nodes[_at(node, AFTER)] != CLOSING:
        out[unsigned(at)] = nodes[_at(node, ID)]
        node = signed(nodes[_at(node, AFTER)])
        at += 1
    return at


@inlined
def _at(node: int, field: int) -> int:
    return unsigned(NODE * node + field)
