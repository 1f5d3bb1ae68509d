"""The trainer's pairs: a hash table of their records, and a heap of candidates for the next merge."""

from mergebook.kernels.arrays import Longs
from mergebook.kernels.intrinsics import fold_multiply
from mergebook.kernels.jit import inlined, kernel, subroutine, unsigned

TOKEN_BITS = 20
TOKEN_MASK = (1 << TOKEN_BITS) - 1
_TAKEN = 1 << 2 * TOKEN_BITS  # Keeps the key of the pair (0, 0) apart from an empty record.

# A record: the pair, its count, and its slice of the positions. An empty one is all zeros.
KEY, COUNT, BEGIN, END = range(4)
RECORD = 4
# A heap entry. A pair's count only falls and its tie only rises, so an entry is put right when it reaches the top.
ENTRY_COUNT, ENTRY_TIE, ENTRY_KEY = range(3)
ENTRY = 3


@inlined
def pair_key(left: int, right: int) -> int:
    """Keys sort as (left, right) do."""
    return _TAKEN | left << TOKEN_BITS | right


@inlined
def pair_of(key: int) -> tuple[int, int]:
    return key >> TOKEN_BITS & TOKEN_MASK, key & TOKEN_MASK


@inlined
def home_of(records: Longs, key: int) -> int:
    return fold_multiply(key, 0x2545F4914F6CDD1D) >> 20 & len(records) - RECORD


@inlined
def find_record(records: Longs, key: int) -> int:
    """The pair's record, or the empty one where it belongs."""
    record = home_of(records, key)
    while records[unsigned(record)] != key and records[unsigned(record)] != 0:
        record = (record + RECORD) & len(records) - RECORD
    return record


@kernel
def move_records(old: Longs, new: Longs) -> None:
    for source in range(0, len(old), RECORD):
        if old[source + KEY]:
            target = find_record(new, old[source + KEY])
            for field in range(RECORD):
                new[target + field] = old[source + field]


@inlined
def _precedes(heap: Longs, entry: int, count: int, tie: int) -> bool:
    own_count, own_tie = heap[unsigned(ENTRY * entry + ENTRY_COUNT)], heap[unsigned(ENTRY * entry + ENTRY_TIE)]
    return bool((own_count > count) | ((own_count == count) & (own_tie < tie)))


@inlined
def read_entry(heap: Longs, entry: int) -> tuple[int, int, int]:
    at = ENTRY * entry
    return heap[unsigned(at + ENTRY_COUNT)], heap[unsigned(at + ENTRY_TIE)], heap[unsigned(at + ENTRY_KEY)]


@inlined
def _write_entry(heap: Longs, entry: int, values: tuple[int, int, int]) -> None:
    at = ENTRY * entry
    heap[unsigned(at + ENTRY_COUNT)], heap[unsigned(at + ENTRY_TIE)], heap[unsigned(at + ENTRY_KEY)] = values


@subroutine
def push(heap: Longs, size: int, count: int, tie: int, key: int) -> None:
    entry = size
    while entry and not _precedes(heap, (entry - 1) >> 1, count, tie):
        _write_entry(heap, entry, read_entry(heap, (entry - 1) >> 1))
        entry = (entry - 1) >> 1
    _write_entry(heap, entry, (count, tie, key))


@subroutine
def replace_top(heap: Longs, size: int, count: int, tie: int, key: int) -> None:
    entry = 0
    while 2 * entry + 1 < size:
        child = 2 * entry + 1
        if child + 1 < size:
            child += _precedes(heap, child + 1, heap[ENTRY * child + ENTRY_COUNT], heap[ENTRY * child + ENTRY_TIE])
        if not _precedes(heap, child, count, tie):
            break
        _write_entry(heap, entry, read_entry(heap, child))
        entry = child
    _write_entry(heap, entry, (count, tie, key))
