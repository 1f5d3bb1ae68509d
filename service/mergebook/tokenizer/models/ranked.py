"""Merges for vocabularies that only rank their tokens, as tiktoken's and SentencePiece's do.

Those join any two neighbours that spell a token. But the merges inside a token's span happen in the same order in any
context, so each token is only ever formed from one pair, and that one merge gives the same ids.
"""

import numpy as np

from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.layout import RANK, RESULT
from mergebook.kernels.models.vocabulary import add_splits
from mergebook.tokenizer.models.bpe import BytePairModel
from mergebook.tokenizer.table import Table


def merges_from_ranks(table_without_merges: Table, ranks: Ints) -> Ints:
    """`ranks[id]` is the token's priority, lowest first and ties allowed, or -1 if merging never makes it."""
    table, lengths = table_without_merges, table_without_merges.token_lengths
    ids = np.flatnonzero((ranks >= 0) & (lengths > 1)).astype(np.int32)
    ids = ids[np.argsort(lengths[ids], kind="stable")]
    model = BytePairModel(table, spare_merges=len(ids))
    merges, count, ranks = np.empty((len(ids), 4), np.int32), 0, ranks.astype(np.int32)
    # The merges of all shorter tokens leave a token in the two parts that form it.
    for same_length in np.split(ids, np.flatnonzero(np.diff(lengths[ids])) + 1):
        parts = model.encode(as_array(table.token_bytes), table.token_spans(same_length))
        count = add_splits(model.tables, *parts, same_length, ranks, merges, count)
    return merges[np.lexsort((merges[:count, RESULT], merges[:count, RANK]))]
