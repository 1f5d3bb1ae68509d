"""A binary heap of the pairs that could be merged next: the highest count first, and among equals the lowest tie."""

from mergebook.kernels.arrays import Longs
from mergebook.kernels.jit import inlined, subroutine, unsigned

_COUNT, _TIE, _KEY = range(3)
ENTRY = 3


@inlined
def read_entry(heap: Longs, entry: int) -> tuple[int, int, int]:
    """Its count, its tie and its pair's key."""
    at = ENTRY * entry
    return heap[unsigned(at + _COUNT)], heap[unsigned(at + _TIE)], heap[unsigned(at + _KEY)]


@inlined
def _write_entry(heap: Longs, entry: int, values: tuple[int, int, int]) -> None:
    at = ENTRY * entry
    heap[unsigned(at + _COUNT)], heap[unsigned(at + _TIE)], heap[unsigned(at + _KEY)] = values


@inlined
def _precedes(heap: Longs, entry: int, count: int, tie: int) -> bool:
    own_count, own_tie, _ = read_entry(heap, entry)
    # Not `or` and `and`, whose branches the processor could not predict.
    return bool((own_count > count) | ((own_count == count) & (own_tie < tie)))


@subroutine
def push(heap: Longs, size: int, count: int, tie: int, key: int) -> None:
    entry = size
    while entry:
        parent = (entry - 1) >> 1
        if _precedes(heap, parent, count, tie):
            break
        _write_entry(heap, entry, read_entry(heap, parent))
        entry = parent
    _write_entry(heap, entry, (count, tie, key))


@subroutine
def replace_top(heap: Longs, size: int, count: int, tie: int, key: int) -> None:
    entry = 0
    while 2 * entry + 1 < size:
        child = 2 * entry + 1
        if child + 1 < size:
            child_count, child_tie, _ = read_entry(heap, child)
            child += _precedes(heap, child + 1, child_count, child_tie)
        if not _precedes(heap, child, count, tie):
            break
        _write_entry(heap, entry, read_entry(heap, child))
        entry = child
    _write_entry(heap, entry, (count, tie, key))
