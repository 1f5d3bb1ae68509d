"""Passes over a whole vocabulary, made when a model is imported or loaded."""

from service.bpe.arrays import Bytes, Ints
from service.bpe.kernels.jit import kernel
from service.bpe.kernels.merge import Work, merge
from service.bpe.kernels.rules import Rules, add_merge
from service.bpe.table import MISSING


@kernel
def merge_tokens(rules: Rules, token_bytes: Bytes, spans: Ints, work: Work, out: Ints, id_ends: Ints) -> None:
    merge(rules, token_bytes, spans, work, out, id_ends)


@kernel
def add_splits(rules: Rules, parts: Ints, part_ends: Ints, ids: Ints, ranks: Ints, merges: Ints, count: int) -> int:
    """Each of `ids` that merged into two parts gets the merge that joins them. Returns the new count of `merges`."""
    start = 0
    for index, id_ in enumerate(ids):
        if part_ends[index] == start + 2 and max(parts[start], parts[start + 1]) != MISSING:
            left, right = parts[start], parts[start + 1]
            add_merge(rules, count, left, right, id_, ranks[id_])
            merges[count, 0], merges[count, 1], merges[count, 2], merges[count, 3] = left, right, id_, ranks[id_]
            count += 1
        start = part_ends[index]
    return count
