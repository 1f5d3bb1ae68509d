"""Merges one piece: the lowest rank first, the leftmost among equals."""

from typing import NamedTuple

from service.bpe.arrays import Bytes, Ints, Longs
from service.bpe.kernels.intrinsics import fold_multiply, least_of_8
from service.bpe.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from service.bpe.kernels.utf8 import character_at, character_size, is_inside_character
from service.bpe.table import LEFT, MISSING, RANK, RESULT, RIGHT

ID_BITS, INDEX_BITS = 21, 21
EMPTY = (1 << 63) - 1
LOW_HALF = (1 << 32) - 1
NEVER = ((1 << 31) - 1) << 32  # The priority of a pair that no merge joins.
BUCKET = 8  # Entries in a bucket of pairs and children of a node of the queue: one cache line.
_ROOT = 32  # A level of the queue this small is simply scanned.


class Rules(NamedTuple):
    pairs: Longs  # A hash table of left id, right id and merge index, packed.
    outcomes: Longs  # By merge index: rank << 32 | id. The last entry is NEVER.
    byte_ids: Ints
    character_ids: Ints  # By code point; empty for a byte-level model.
    seed: int


@kernel
def add_merges(rules: Rules, merges: Ints) -> None:
    for index in range(len(merges)):
        add_merge(rules, index, merges[index, LEFT], merges[index, RIGHT], merges[index, RESULT], merges[index, RANK])


@subroutine
def add_merge(rules: Rules, index: int, left: int, right: int, result: int, rank: int) -> None:
    key = (left << ID_BITS | right) << INDEX_BITS
    slot = _bucket(rules, key)
    while rules.pairs[slot] != EMPTY:
        slot = (slot + 1) % len(rules.pairs)
    rules.pairs[slot] = key | index
    rules.outcomes[index] = rank << 32 | result


@inlined
def _bucket(rules: Rules, key: int) -> int:
    return fold_multiply(key, rules.seed) & len(rules.pairs) - BUCKET


@inlined
def _outcome(rules: Rules, left: int, right: int) -> int:
    """Xor with the key leaves only the merge index of a matching entry, which is then the least in its bucket."""
    key = (left << ID_BITS | right) << INDEX_BITS
    bucket = _bucket(rules, key)
    index = least_of_8(rules.pairs, bucket, key)
    while rules.pairs[unsigned(bucket + BUCKET - 1)] != EMPTY and index >> INDEX_BITS:
        bucket = (bucket + BUCKET) & len(rules.pairs) - 1
        index = least_of_8(rules.pairs, bucket, key)
    return signed(rules.outcomes[unsigned(min(index, len(rules.outcomes) - 1))])


@inlined
def work_needed(size: int) -> int:
    """How many int64 values `merge` uses for a piece of `size` bytes."""
    return 4 * size + 4 * _ROOT


@inlined
def merge(rules: Rules, text: Bytes, start: int, end: int, work: Longs, out: Ints, at: int) -> int:
    """Write the piece's ids to `out` from `at`, and return where they end.

    The symbols are a linked list over `out`. A queue holds, for each, the rank of joining it to the next. Above that,
    a long piece has levels that each hold the least of eight entries below, so a merge costs O(log n).
    """
    ids = out[at:]
    size = _first_symbols(rules, text, start, end, ids)
    links, results, queue = work[: size + 1], work[size + 1 : 2 * size + 1], work[2 * size + 1 :]
    for node in range(size + 1):
        links[node] = node - 1 << 32 | node + 1  # The previous node and the next.
    for node in range(size - 1):
        _offer(rules, queue, results, node, ids[node], ids[node + 1])
    root, width = _build_levels(queue, size)

    while True:
        best = _least(queue, root, width)
        if best >= NEVER:
            break
        node = best & LOW_HALF
        before, gone = links[unsigned(node)] >> 32, links[unsigned(node)] & LOW_HALF
        after = links[unsigned(gone)] & LOW_HALF
        merged = ids[unsigned(node)] = results[unsigned(node)]
        links[unsigned(node)] = before << 32 | after
        links[unsigned(after)] = node << 32 | links[unsigned(after)] & LOW_HALF
        queue[unsigned(node)] = queue[unsigned(gone)] = NEVER
        if after < size:
            _offer(rules, queue, results, node, merged, ids[unsigned(after)])
        if before >= 0:
            _offer(rules, queue, results, before, ids[unsigned(before)], merged)
        if root:
            _refresh_levels(queue, size, max(before, 0), node, gone)

    node = 0
    while node < size:
        out[unsigned(at)] = ids[unsigned(node)]
        at, node = at + 1, links[unsigned(node)] & LOW_HALF
    return at


@inlined
def _first_symbols(rules: Rules, text: Bytes, start: int, end: int, ids: Ints) -> int:
    size = 0
    while start < end:
        id_, width = rules.byte_ids[text[unsigned(start)]], 1
        if len(rules.character_ids):
            character_id, character_width = _character(rules, text, start, end)
            if character_id != MISSING:
                id_, width = character_id, character_width
        ids[unsigned(size)] = id_
        size, start = size + 1, start + width
    return size


@subroutine
def _character(rules: Rules, text: Bytes, start: int, end: int) -> tuple[int, int]:
    """The id and size of the character here. A vocabulary's tokens come this way too, and may be any bytes."""
    if is_inside_character(text, start) or start + character_size(text[start]) > end:
        return MISSING, 1
    point, after = character_at(text, start)
    return signed(rules.character_ids[point]) if point < len(rules.character_ids) else MISSING, after - start


@inlined
def _offer(rules: Rules, queue: Longs, results: Longs, node: int, left: int, right: int) -> None:
    outcome = _outcome(rules, left, right)
    queue[unsigned(node)] = outcome & ~LOW_HALF | node
    results[unsigned(node)] = outcome & LOW_HALF


@inlined
def _padded(size: int) -> int:
    return size + BUCKET - 1 & -BUCKET


@inlined
def _least(queue: Longs, start: int, width: int) -> int:
    least = least_of_8(queue, start, 0)
    while width > BUCKET:
        width -= BUCKET
        least = min(least, least_of_8(queue, start + width, 0))
    return least


@inlined
def _build_levels(queue: Longs, size: int) -> tuple[int, int]:
    """Return where the top level starts, and its width."""
    level, filled, width = 0, size - 1, _padded(size)
    while True:
        for index in range(BUCKET):
            queue[unsigned(level + filled + index)] = NEVER
        if width <= _ROOT:
            return level, width
        filled = width // BUCKET
        for index in range(filled):
            queue[level + width + index] = least_of_8(queue, level + index * BUCKET, 0)
        level, width = level + width, _padded(filled)


@subroutine
def _refresh_levels(queue: Longs, size: int, first: int, second: int, third: int) -> None:
    """The three changed entries are in order, and usually share a parent."""
    level, width = 0, _padded(size)
    while width > _ROOT:
        first, second, third = first >> 3, second >> 3, third >> 3
        queue[unsigned(level + width + first)] = least_of_8(queue, level + first * BUCKET, 0)
        if third != first:
            queue[unsigned(level + width + second)] = least_of_8(queue, level + second * BUCKET, 0)
            queue[unsigned(level + width + third)] = least_of_8(queue, level + third * BUCKET, 0)
        level, width = level + width, _padded(width >> 3)
