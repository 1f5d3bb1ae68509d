"""Finds what a Unicode normal form or another character mapping changes in a text, and makes such changes."""

from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.jit import allocating_kernel, inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.utf8 import character_at, character_before

CHANGES = 1  # The character changes even when it stands alone.
JOINS = 2  # It may be reordered or composed with what stands before it.
CODE_BITS = 21
MAX_TEXT_BYTES = 1 << 28  # After normalization, which can make a text eleven times longer.


class Rules(NamedTuple):
    """`flags`, `classes` and `expansion_starts` go by code point. Characters beyond their end never change."""

    flags: Bytes
    classes: Bytes  # Canonical combining classes.
    expansion_starts: Ints  # A character with an empty expansion stands for itself.
    expansions: Ints
    compositions: Longs  # Sorted. Each packs three code points: the first, the second, and what they compose.


@allocating_kernel
def find_changes(text: Bytes, ends: Ints, ids: Ints, rules: Rules) -> tuple[Ints, Ints, Ints, Bytes]:
    """The starts and ends of what changes in plain segments; the sizes of the replacements; and these, joined.

    A cluster is a character with those that join it. Clusters do not affect each other, so all others are passed over.
    Gives up once the replacements alone are over the limit, which applying them then reports.
    """
    starts, stops, sizes = [np.int32(0)][:0], [np.int32(0)][:0], [np.int32(0)][:0]
    replacements = [np.uint8(0)][:0]
    codes, spare, encoded = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.uint8)
    for segment in range(len(ends)):
        position, last = signed(ends[segment - 1] if segment else 0), signed(ends[segment])
        while ids[segment] == PLAIN and position < last and len(replacements) <= MAX_TEXT_BYTES:
            start, position, count = _next_cluster(text, position, last, rules)
            if count > len(codes):
                codes, spare = np.empty(2 * count, np.int32), np.empty(2 * count, np.int32)
                encoded = np.empty(8 * count, np.uint8)
            _expand(text, start, position, rules, spare)
            _reorder(spare, count, rules, codes)
            size = _encode(codes, _compose(codes, count, rules), encoded)
            if _differs(text, start, position, encoded, size):
                starts.append(np.int32(start))
                stops.append(np.int32(position))
                sizes.append(np.int32(size))
                for index in range(size):
                    replacements.append(encoded[index])
    return np.array(starts), np.array(stops), np.array(sizes), np.array(replacements)


@kernel
def splice(text: Bytes, starts: Ints, ends: Ints, sizes: Ints, replacements: Bytes, result: Bytes) -> None:
    read = used = written = 0
    for edit in range(len(starts)):
        written = _copy(text, read, starts[edit], result, written)
        written = _copy(replacements, used, used + sizes[edit], result, written)
        read, used = ends[edit], used + sizes[edit]
    _copy(text, read, len(text), result, written)


@inlined
def _copy(source: Bytes, start: int, end: int, target: Bytes, position: int) -> int:
    for offset in range(end - start):
        target[unsigned(position + offset)] = source[unsigned(start + offset)]
    return position + end - start


@inlined
def _look_up(table: Bytes, code: int) -> int:
    return signed(table[unsigned(code)]) if code < len(table) else 0


@inlined
def _expansion(rules: Rules, code: int) -> tuple[int, int]:
    if code >= len(rules.flags):
        return 0, 0
    return signed(rules.expansion_starts[code]), signed(rules.expansion_starts[code + 1])


@subroutine
def _next_cluster(text: Bytes, first: int, last: int, rules: Rules) -> tuple[int, int, int]:
    """The start and end of the next cluster that might change, and how many code points it expands to."""
    start, flags = first, 0
    while start < last:
        code, following = character_at(text, start)
        flags = _look_up(rules.flags, code)
        if flags:
            break
        start = following
    if flags & JOINS and start > first:
        start = character_before(text, start)[1]
    end, count = start, 0
    while end < last:
        code, following = character_at(text, end)
        if end > start and not _look_up(rules.flags, code) & JOINS:
            break
        low, high = _expansion(rules, code)
        end, count = following, count + max(high - low, 1)
    return start, end, count


@subroutine
def _expand(text: Bytes, position: int, end: int, rules: Rules, codes: Ints) -> None:
    count = 0
    while position < end:
        code, position = character_at(text, position)
        low, high = _expansion(rules, code)
        codes[count] = code
        for index in range(low, high):
            codes[count + index - low] = rules.expansions[index]
        count += max(high - low, 1)


@subroutine
def _reorder(codes: Ints, count: int, rules: Rules, ordered: Ints) -> None:
    """Sorts each run of marks by class, in one pass for each class present: linear, however long the run."""
    start = 0
    while start < count:
        end = start + 1
        while end < count and _look_up(rules.classes, codes[end]):
            end += 1
        written, wanted = start, 0
        while written < end:
            next_wanted = 256
            for index in range(start, end):
                class_ = _look_up(rules.classes, codes[index])
                if class_ == wanted:
                    ordered[written] = codes[index]
                    written += 1
                elif class_ > wanted:
                    next_wanted = min(next_wanted, class_)
            wanted = next_wanted
        start = end


@subroutine
def _compose(codes: Ints, count: int, rules: Rules) -> int:
    """Canonical composition, in place. Returns how many code points are left."""
    kept, starter, blocking_class = 0, -1, -1
    for index in range(count):
        code = codes[index]
        class_ = _look_up(rules.classes, code)
        composite = _composite(rules, codes[starter], code) if starter >= 0 and blocking_class < class_ else 0
        if composite:
            codes[starter] = composite
            continue
        if class_ == 0:
            starter, blocking_class = kept, -1
        else:
            blocking_class = class_
        codes[kept] = code
        kept += 1
    return kept


@inlined
def _composite(rules: Rules, first: int, second: int) -> int:
    pair = signed(first) << CODE_BITS | second
    low, high = 0, len(rules.compositions)
    while low < high:
        middle = (low + high) >> 1
        entry = signed(rules.compositions[middle])
        if entry >> CODE_BITS == pair:
            return entry - (pair << CODE_BITS)
        if entry >> CODE_BITS < pair:
            low = middle + 1
        else:
            high = middle
    return 0


@subroutine
def _encode(codes: Ints, count: int, encoded: Bytes) -> int:
    size = 0
    for index in range(count):
        code = codes[index]
        tail = 0 if code < 0x80 else 1 if code < 0x800 else 2 if code < 0x10000 else 3
        encoded[size] = (0x00, 0xC0, 0xE0, 0xF0)[tail] | code >> 6 * tail
        for offset in range(1, tail + 1):
            encoded[size + offset] = 0x80 | code >> 6 * (tail - offset) & 0x3F
        size += tail + 1
    return size


@inlined
def _differs(text: Bytes, start: int, end: int, encoded: Bytes, size: int) -> bool:
    if size != end - start:
        return True
    same = 0
    while same < size and encoded[same] == text[start + same]:
        same += 1
    return same < size
