"""The hash table that holds a record for each pair of neighbouring tokens."""

from mergebook.kernels.arrays import Longs
from mergebook.kernels.intrinsics import fold_multiply, prefetch
from mergebook.kernels.jit import inlined, kernel, unsigned

TOKEN_BITS = 20
TOKEN_MASK = (1 << TOKEN_BITS) - 1
_TAKEN = 1 << 2 * TOKEN_BITS  # Keeps the key of the pair (0, 0) apart from an empty record.
_MIXER = 0x2545F4914F6CDD1D

# A record: the pair, its count, and its slice of the positions. An empty one is all zeros.
KEY, COUNT, BEGIN, END = range(4)
RECORD = 4


@inlined
def pair_key(left: int, right: int) -> int:
    """Both tokens in one number. Keys sort as (left, right) do."""
    return _TAKEN | (left << TOKEN_BITS) | right


@inlined
def pair_of(key: int) -> tuple[int, int]:
    return (key >> TOKEN_BITS) & TOKEN_MASK, key & TOKEN_MASK


@inlined
def _wrapped(records: Longs, index: int) -> int:
    """The start of a record, for any number. The table's length is a power of two."""
    return index & (len(records) - RECORD)


@inlined
def _first_choice(records: Longs, key: int) -> int:
    return _wrapped(records, fold_multiply(key, _MIXER) >> 20)


@inlined
def prefetch_record(records: Longs, key: int) -> None:
    prefetch(records, _first_choice(records, key))


@inlined
def find_record(records: Longs, key: int) -> int:
    """The pair's record, or the empty one where it belongs."""
    record = _first_choice(records, key)
    while records[unsigned(record + KEY)] != key and records[unsigned(record + KEY)] != 0:
        record = _wrapped(records, record + RECORD)
    return record


@inlined
def change_count(records: Longs, left: int, right: int, change: int) -> None:
    """A pair that was too rare to get a record stays without one."""
    record = find_record(records, pair_key(left, right))
    records[unsigned(record + COUNT)] += change if records[unsigned(record + KEY)] else 0


@kernel
def move_records(old: Longs, new: Longs) -> None:
    for source in range(0, len(old), RECORD):
        if old[source + KEY]:
            target = find_record(new, old[source + KEY])
            for field in range(RECORD):
                new[target + field] = old[source + field]
