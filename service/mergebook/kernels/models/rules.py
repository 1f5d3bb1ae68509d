"""What a model says about symbols: which ones a text starts as, and what each pair merges into."""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import fold_multiply, least_of_8, prefetch
from mergebook.kernels.jit import inlined, kernel, signed, unsigned
from mergebook.kernels.layout import LEFT, MISSING, RANK, RESULT, RIGHT
from mergebook.kernels.utf8 import character_at, character_size, is_inside_character

ID_BITS, INDEX_BITS = 21, 21
EMPTY = (1 << 63) - 1
NEVER = 1 << INDEX_BITS + 32  # The outcome of a pair that no merge joins is at least this.
BUCKET = 8  # Entries that are searched together: one cache line.


class MergeRules(NamedTuple):
    pairs: Longs  # A hash table of left id, right id and merge index, packed.
    # By merge index: rank << 32 | id. Empty where ids rise with rank, since the id can then stand for both.
    outcomes: Longs
    byte_ids: Ints  # For ASCII, the character's id if it has one.
    character_ids: Ints  # By code point; empty for a byte-level model.
    joinable: Bytes  # For every two bytes, whether a token can lie across them.
    byte_pairs: Ints  # For every two bytes, what `pairs` has for their ids. Most first look-ups end here.
    seed: int


@kernel
def add_merges(rules: MergeRules, merges: Ints, first_index: int, joins_bytes: bool) -> None:
    for row, merge in enumerate(merges):
        _add_merge(rules, first_index + row, merge[LEFT], merge[RIGHT], merge[RESULT], merge[RANK])
    for pair in range(len(rules.byte_pairs) if joins_bytes else 0):
        rules.byte_pairs[pair] = _look_up(rules, rules.byte_ids[pair >> 8], rules.byte_ids[pair & 0xFF])


@inlined
def _add_merge(rules: MergeRules, index: int, left: int, right: int, result: int, rank: int) -> None:
    key = _key(left, right)
    slot = _bucket(rules, key)
    while rules.pairs[slot] != EMPTY:
        slot = slot + 1 & len(rules.pairs) - 1
    if len(rules.outcomes):
        rules.pairs[slot], rules.outcomes[index] = key | index, rank << 32 | result
    else:
        rules.pairs[slot] = key | result


@inlined
def _key(left: int, right: int) -> int:
    return (left << ID_BITS | right) << INDEX_BITS


@inlined
def _bucket(rules: MergeRules, key: int) -> int:
    return fold_multiply(key, rules.seed) & len(rules.pairs) - BUCKET


@inlined
def prefetch_outcome(rules: MergeRules, left: int, right: int) -> None:
    prefetch(rules.pairs, _bucket(rules, _key(left, right)))


@inlined
def outcome_of(rules: MergeRules, left: int, right: int) -> int:
    return _outcome(rules, _look_up(rules, left, right))


@inlined
def first_outcome(rules: MergeRules, left: int, right: int, text: Bytes, position: int) -> int:
    """Of two first symbols, which meet at `position`."""
    pair = _pair_at(text, position)
    if len(rules.character_ids) and pair & 0x8080:
        return outcome_of(rules, left, right)
    return _outcome(rules, signed(rules.byte_pairs[unsigned(pair)]))


@inlined
def _look_up(rules: MergeRules, left: int, right: int) -> int:
    """Xor with the key leaves only the merge index of a matching entry, which is then the least in its bucket."""
    key = _key(left, right)
    bucket = _bucket(rules, key)
    index = least_of_8(rules.pairs, bucket, key)
    while rules.pairs[unsigned(bucket + BUCKET - 1)] != EMPTY and index >> INDEX_BITS:
        bucket = (bucket + BUCKET) & len(rules.pairs) - 1
        index = least_of_8(rules.pairs, bucket, key)
    return min(index, NEVER >> 32)


@inlined
def _outcome(rules: MergeRules, index: int) -> int:
    if len(rules.outcomes):
        return signed(rules.outcomes[unsigned(min(index, len(rules.outcomes) - 1))])
    return index << 32 | index


@inlined
def is_joinable(rules: MergeRules, text: Bytes, position: int) -> bool:
    return bool(rules.joinable[unsigned(_pair_at(text, position))])


@inlined
def _pair_at(text: Bytes, position: int) -> int:
    return signed(text[unsigned(position - 1)]) << 8 | signed(text[unsigned(position)])


@inlined
def first_symbol(rules: MergeRules, text: Bytes, start: int, end: int) -> tuple[int, int]:
    """Its id, and where the next one starts."""
    if len(rules.character_ids) and text[unsigned(start)] >= 0x80:
        id_, after = _character(rules.character_ids, text, start, end)
        if id_ != MISSING:
            return id_, after
    return signed(rules.byte_ids[text[unsigned(start)]]), start + 1


@inlined
def _character(ids: Ints, text: Bytes, start: int, end: int) -> tuple[int, int]:
    """A vocabulary's tokens come this way too, and may be any bytes."""
    if is_inside_character(text, start) or start + character_size(text[start]) > end:
        return MISSING, start
    point, after = character_at(text, start)
    return signed(ids[point]) if point < len(ids) else MISSING, after
