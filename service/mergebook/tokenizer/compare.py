"""Figures for choosing between vocabularies, and between sizes of one."""

from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Longs
from mergebook.tokenizer.table import Table

_CURVE_POINTS = 200


class Vocabulary:
    """A model's tokens as 64-bit hashes, so that many large models can be compared in little memory."""

    def __init__(self, table: Table) -> None:
        self.size = int(np.count_nonzero(table.token_lengths))
        self.by_id = np.fromiter(map(hash, table.token_list()), np.int64, table.vocab_size)  # A gap's is 0.
        ordered = np.sort(self.by_id[self.by_id != 0])  # np.unique takes several times as long.
        self.distinct = ordered[np.diff(ordered, prepend=0) != 0]


class Overlap(NamedTuple):
    shared_tokens: int
    same_ids: int
    compatible: bool


def overlap(first: Vocabulary, second: Vocabulary) -> Overlap:
    shared = np.intersect1d(first.distinct, second.distinct, assume_unique=True)
    ours, theirs = first.by_id[: len(second.by_id)], second.by_id[: len(first.by_id)]
    same_ids = int(np.count_nonzero((ours == theirs) & (ours != 0)))
    return Overlap(len(shared), same_ids, same_ids == min(first.size, second.size))


def size_curve(vocab_size: int, merge_counts: Longs, tokens: int, bytes_per_token: float) -> list[tuple[int, float]]:
    """Bytes per token on the training corpus, had training stopped at each of a range of smaller sizes.

    The corpus takes `tokens` tokens now, and undoing a merge adds one for each replacement that it made.
    """
    counts = merge_counts[merge_counts > 0]  # The merges of a base have no count.
    tokens_after = tokens + counts.sum() - np.concatenate([[0], counts.cumsum()])
    return [
        (vocab_size - len(counts) + step, round(bytes_per_token * tokens / max(int(tokens_after[step]), 1), 4))
        for step in curve_steps(len(tokens_after))
    ]


def curve_steps(sizes: int) -> list[int]:
    """Which of so many ascending sizes a curve shows: the first, the last, and ever fewer in between."""
    return sorted({round(step) - 1 for step in np.geomspace(1, sizes, _CURVE_POINTS).tolist()})
