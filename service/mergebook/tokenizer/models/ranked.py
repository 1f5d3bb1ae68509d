"""Finds the one merge that forms each token.

The merges inside a token's span happen in the same order in any context, so each token is only ever formed from one
pair. That turns a vocabulary that only ranks its tokens, as tiktoken's and SentencePiece's do, into merges. And where
a file lists every pair that spells a token, it leaves the half or so that can ever apply.
"""

from collections.abc import Callable

import numpy as np

from mergebook.kernels.arrays import Ints, Longs, as_array
from mergebook.kernels.layout import LEFT, MISSING, RANK, RESULT, RIGHT
from mergebook.kernels.models.rules import ID_BITS, add_merges
from mergebook.tokenizer.models.bpe import BytePairModel
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import BPE

_NO_MERGES = np.empty((0, 4), np.int32)


def merges_from_ranks(table_without_merges: Table, ranks: Ints) -> Ints:
    """`ranks[id]` is the token's priority, lowest first and ties allowed, or -1 if merging never makes it."""
    return _forming_merges(table_without_merges, np.flatnonzero(ranks >= 0), lambda joins: ranks[joins[:, RESULT]])


def without_idle_merges(table: Table) -> Table:
    """It gives the same ids from smaller tables."""
    if not isinstance(table.kind, BPE) or table.pipeline.marks_words:
        return table
    merges = table.merges
    results = np.flatnonzero(np.bincount(merges[:, RESULT]))
    if len(results) == len(merges):
        return table
    keys = _keys(merges)
    order = keys.argsort()
    sorted_keys = keys[order]

    def ranks_of(joins: Ints) -> Ints:
        nearest = merges[order.take(sorted_keys.searchsorted(_keys(joins)), mode="clip")]
        return np.where((nearest[:, :RANK] == joins).all(axis=1), nearest[:, RANK], -1)

    return table.with_merges(_forming_merges(table.with_merges(_NO_MERGES), results, ranks_of))


def _keys(merges: Ints) -> Longs:
    return merges[:, LEFT].astype(np.int64) << ID_BITS | merges[:, RIGHT]


def _forming_merges(table: Table, ids: Longs, ranks_of: Callable[[Ints], Ints]) -> Ints:
    """`table` has no merges. `ranks_of` is given rows of left, right and result, and says -1 for what is no merge."""
    lengths = table.token_lengths
    ids = ids[lengths[ids] > 1]
    by_length = ids[np.argsort(lengths[ids], kind="stable")].astype(np.int32)
    model = BytePairModel(table, spare_merges=len(ids))
    merges, count = np.empty((len(ids), 4), np.int32), 0
    # The merges of all shorter tokens leave a token in the two parts that form it.
    for same_length in np.split(by_length, np.flatnonzero(np.diff(lengths[by_length])) + 1):
        parts = model.encode(as_array(table.token_bytes), table.token_spans(same_length))
        in_two = parts.counts() == 2
        ends = parts.ends[in_two]
        joins = np.column_stack([parts.ids[ends - 2], parts.ids[ends - 1], same_length[in_two]])
        ranks = ranks_of(joins)
        new = np.column_stack([joins, ranks])[(ranks >= 0) & (joins != MISSING).all(axis=1)]
        merges[count : count + len(new)] = new
        add_merges(model.tables, merges[count : count + len(new)], count, count == 0)
        count += len(new)
    return merges[np.lexsort((merges[:count, RESULT], merges[:count, RANK]))]
