"""The memory of the merge-learning kernels, and the calls that drive them."""

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.training import learn
from mergebook.kernels.training.cells import HEAVY, Text, has_short_pair, lay_out
from mergebook.kernels.training.learn import Learner, Rules, Scratch
from mergebook.kernels.training.pairs import END, ENTRY, RECORD, move_records
from mergebook.training.counts import enlarged


class Merging:
    """Learns up to `wanted` merges over weighted rows of symbols. New ids follow those of `token_lengths`."""

    def __init__(
        self, symbols: Bytes | Ints, ends: Ints, weights: Longs, token_lengths: Ints, wanted: int, rules: Rules
    ) -> None:
        self._first_id = len(token_lengths)
        ids = self._first_id + wanted
        heavy = np.flatnonzero(weights >= HEAVY)
        cells = np.empty(len(symbols) + len(ends) + 1, np.int32)
        lay_out(cells, symbols, ends, weights)
        record_count = 1 << min(len(cells).bit_length() - 1, 18)
        # Arrays that start empty are sized for the worst case, but take memory only where they are used.
        self._learner = Learner(
            text=Text(cells, np.ones(ids, np.int32), ends[heavy] + heavy + 1, weights[heavy]),
            rules=rules,
            records=np.zeros(record_count * RECORD, np.int64),
            heap=np.empty(record_count // 2 * ENTRY, np.int64),
            positions=np.empty(3 * len(symbols), np.int32),  # Each replacement takes a symbol and adds two pairs.
            token_bytes=np.concatenate((token_lengths, np.zeros(wanted, np.int32))),
            merges=np.empty((ids, 3), np.int64),
            scratch=_scratch(0, 0),
            totals=np.zeros(5, np.int64),
        )
        self._learner.totals[learn.TOKENS] = self._first_id
        position, stop = 0, len(cells) - 1
        while (position := learn.count_first_pairs(self._learner, position, stop)) < stop:
            self._grow()
        longest_list = int(self._learner.records[END::RECORD].max())
        self._learner = self._learner._replace(scratch=_scratch(ids, longest_list))
        learn.list_first_pairs(self._learner)

    @property
    def merges(self) -> Longs:
        """A row of left, right and count for each merge so far."""
        return self._learner.merges[self._first_id : self._learner.totals[learn.TOKENS]]

    @property
    def replacements(self) -> int:
        """By how many tokens the merges have shortened the corpus."""
        return int(self._learner.totals[learn.REPLACED])

    def advance(self, merge_count: int) -> bool:
        """Merge for a moment, to at most `merge_count` merges in all. False when no pair is left."""
        while (outcome := learn.learn_merges(self._learner, self._first_id + merge_count)) == learn.FULL:
            self._grow()
        return outcome != learn.EXHAUSTED

    def next_pair(self) -> tuple[int, int] | None:
        left, right = learn.best_pair(self._learner)
        return None if left < 0 else (left, right)

    def pass_over(self) -> None:
        """Never merge the pair that `next_pair` gave."""
        learn.drop_best(self._learner.heap, self._learner.totals)

    def has_rare_pairs(self) -> bool:
        """Whether any pair below the floor would be short enough to merge."""
        learner = self._learner
        return has_short_pair(learner.text, learner.token_bytes, learner.rules.max_token_bytes)

    def _grow(self) -> None:
        old = self._learner
        records = np.zeros(2 * len(old.records), np.int64)
        move_records(old.records, records)
        heap = enlarged(old.heap[: ENTRY * old.totals[learn.CANDIDATES]], 2 * len(old.heap))
        self._learner = old._replace(records=records, heap=heap)


def _scratch(ids: int, longest_list: int) -> Scratch:
    gains, cursors = np.zeros(2 * ids, np.int64), np.zeros(2 * ids, np.int64)
    return Scratch(gains, cursors, np.empty(2 * ids + 1, np.int32), np.empty(4 * longest_list, np.int32))
