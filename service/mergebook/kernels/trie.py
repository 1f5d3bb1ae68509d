"""A trie in one array, in which a step down is one addition and one load.

A node's children lie at its base plus their bytes. No two nodes share a base, so a unit is the wanted child exactly if
it holds the wanted byte. For the keys "a", "ab" and "b", with the root's base at 1 and that of "a" at 2:

    unit 98: byte a, base 2, the value of "a"
    unit 99: byte b, base 0, the value of "b"
    unit 100: byte b, base 0, the value of "ab"

Unit 0 is the root. Base 0 has no children.
"""

import numpy as np

from mergebook.kernels.arrays import Bytes, Flags, Ints, Longs
from mergebook.kernels.jit import allocating_kernel, inlined, kernel, signed, subroutine, unsigned

USED = 0x100  # Beside the byte, in the low bits of a unit.
VALUE_SHIFT, BASE_SHIFT = 9, 32
NO_NODE, NO_VALUE = 0, -1
_SEARCHED_BASES = 512  # Looking further back for room would make building quadratic.


@inlined
def child(trie: Longs, node: int, byte: int) -> int:
    """Nodes are passed as the contents of their units."""
    unit = signed(trie[unsigned((node >> BASE_SHIFT) + byte)])
    return unit if unit & (1 << VALUE_SHIFT) - 1 == USED | byte else NO_NODE


@inlined
def value_of(node: int) -> int:
    return ((node & (1 << BASE_SHIFT) - 1) >> VALUE_SHIFT) - 1


@inlined
def longest_key(trie: Longs, node: int, text: Bytes, start: int, last: int) -> tuple[int, int]:
    """The value and the end of the longest key below `node` that the text has at `start`. If none, it ends there."""
    value, end = NO_VALUE, start
    for position in range(start, last):
        node = child(trie, node, signed(text[unsigned(position)]))
        if node == NO_NODE:
            break
        if value_of(node) != NO_VALUE:
            value, end = value_of(node), position + 1
    return value, end


@kernel
def find_node(trie: Longs, key: Bytes) -> int:
    node = signed(trie[0])
    for byte in key:
        node = child(trie, node, signed(byte))
    return node


@allocating_kernel
def build_trie(text: Bytes, ends: Ints, values: Ints) -> Longs:
    """The keys are sorted, distinct and not empty. Depth goes first, so the nodes of a key lie close together."""
    trie, taken = np.zeros(1024, np.int64), np.zeros(1024, np.bool_)
    bytes_, firsts = np.empty(256, np.int64), np.empty(257, np.int64)
    top = free = 1  # No unit is used from `top` on, and none is worth trying before `free`.
    pending = [(0, 0, len(ends), 0)]  # A unit, the range of the keys below it, and its depth.
    while pending:
        unit, low, high, depth = pending.pop()
        if low < high and _start_of(ends, low) + depth == ends[low]:
            trie[unit] |= signed(values[low] + 1) << VALUE_SHIFT
            low += 1
        count = _list_children(text, ends, low, high, depth, bytes_, firsts)
        if not count:
            continue
        if top + 768 > len(trie):
            trie, taken = np.concatenate((trie, np.zeros_like(trie))), np.concatenate((taken, np.zeros_like(taken)))
        free = max(free, top - _SEARCHED_BASES)
        while trie[free]:
            free += 1
        base = _free_base(trie, taken, max(free - bytes_[0], 1), bytes_, count)
        trie[unit] |= base << BASE_SHIFT
        taken[base], top = True, max(top, base + bytes_[count - 1] + 1)
        for index in range(count - 1, -1, -1):
            trie[base + bytes_[index]] = USED | bytes_[index]
            pending.append((base + bytes_[index], firsts[index], firsts[index + 1], depth + 1))
    return trie[: top + 256].copy()


@inlined
def _start_of(ends: Ints, key: int) -> int:
    return signed(ends[key - 1]) if key else 0


@subroutine
def _list_children(text: Bytes, ends: Ints, low: int, high: int, depth: int, bytes_: Longs, firsts: Longs) -> int:
    """The distinct bytes that these keys have at `depth`, and the first key with each. Returns how many."""
    count = 0
    for key in range(low, high):
        byte = text[_start_of(ends, key) + depth]
        if not count or byte != bytes_[count - 1]:
            bytes_[count], firsts[count] = byte, key
            count += 1
    firsts[count] = high
    return count


@subroutine
def _free_base(trie: Longs, taken: Flags, base: int, bytes_: Longs, count: int) -> int:
    while True:
        fitting = 0
        while fitting < count and not trie[unsigned(base + bytes_[fitting])]:
            fitting += 1
        if fitting == count and not taken[base]:
            return base
        base += 1
