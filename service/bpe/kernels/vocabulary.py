"""Passes over a whole vocabulary, made when a model is imported or loaded."""

import numpy as np
from numpy.typing import NDArray

from service.bpe.arrays import Bytes, Ints
from service.bpe.kernels.jit import allocating_kernel, inlined, signed
from service.bpe.kernels.merge import Rules, add_merge, merge, work_needed
from service.bpe.table import MAX_TOKEN_BYTES, MISSING


@inlined
def token_span(token_ends: Ints, id_: int) -> tuple[int, int]:
    return signed(token_ends[id_ - 1]) if id_ else 0, signed(token_ends[id_])


@allocating_kernel
def reached_by_merging(rules: Rules, token_bytes: Bytes, token_ends: Ints, ids: Ints) -> NDArray[np.bool_]:
    """For each of `ids`, whether merging the token's bytes gives that token."""
    work, parts = np.empty(work_needed(MAX_TOKEN_BYTES), np.int64), np.empty(MAX_TOKEN_BYTES, np.int32)
    reached = np.empty(len(ids), np.bool_)
    for index, id_ in enumerate(ids):
        start, end = token_span(token_ends, id_)
        reached[index] = merge(rules, token_bytes, start, end, work, parts, 0) == 1 and parts[0] == id_
    return reached


@allocating_kernel
def recover_merges(rules: Rules, token_bytes: Bytes, token_ends: Ints, ids: Ints, ranks: Ints) -> Ints:
    """`ids` are in order of length, so the merges found so far leave each token in the two parts that form it."""
    work, parts = np.empty(work_needed(MAX_TOKEN_BYTES), np.int64), np.empty(MAX_TOKEN_BYTES, np.int32)
    merges, count = np.empty((len(ids), 4), np.int32), 0
    for id_ in ids:
        start, end = token_span(token_ends, id_)
        if merge(rules, token_bytes, start, end, work, parts, 0) == 2 and max(parts[0], parts[1]) != MISSING:
            add_merge(rules, count, parts[0], parts[1], id_, ranks[id_])
            merges[count, 0], merges[count, 1], merges[count, 2], merges[count, 3] = parts[0], parts[1], id_, ranks[id_]
            count += 1
    return merges[:count]
