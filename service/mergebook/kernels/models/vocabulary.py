"""Passes over a whole vocabulary, made when a model is imported or loaded."""

from mergebook.kernels.arrays import Ints
from mergebook.kernels.jit import kernel
from mergebook.kernels.layout import MISSING
from mergebook.kernels.models.rules import MergeRules, add_merge


@kernel
def add_splits(
    rules: MergeRules, parts: Ints, part_ends: Ints, ids: Ints, ranks: Ints, merges: Ints, count: int
) -> int:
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
