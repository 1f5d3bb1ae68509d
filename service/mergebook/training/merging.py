"""The memory of the kernels that learn merges, and the calls that drive them."""

from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, Longs, aligned_longs
from mergebook.kernels.training import learn
from mergebook.kernels.training.candidates import ENTRY
from mergebook.kernels.training.cells import HEAVY, Text, has_short_pair, lay_out
from mergebook.kernels.training.first_pairs import count_first_pairs, list_first_pairs
from mergebook.kernels.training.learner import CANDIDATES, REPLACEMENTS, TOKENS, TOTALS, Criteria, Learner, Notes
from mergebook.kernels.training.pairs import COUNT, END, RECORD, move_records
from mergebook.training.counts import enlarged

_MOST_FIRST_RECORDS = 1 << 18


class Rows(NamedTuple):
    """The distinct pieces of a corpus, as ids."""

    ids: Bytes | Ints
    ends: Ints
    counts: Longs  # How often the corpus holds each piece.

    @property
    def lengths(self) -> Ints:
        return np.diff(self.ends, prepend=np.int32(0))

    @property
    def total(self) -> int:
        """How many ids the whole corpus takes."""
        return int(self.lengths @ self.counts)


class Merging:
    """Learns up to `wanted` merges, once `begin` has been called. New ids follow those of `token_lengths`."""

    def __init__(self, rows: Rows, token_lengths: Ints, wanted: int, criteria: Criteria) -> None:
        self._first_id = len(token_lengths)
        ids = self._first_id + wanted
        text = _text_of(rows, ids)
        record_count = min(1 << (len(text.cells).bit_length() - 1), _MOST_FIRST_RECORDS)
        # Arrays that start empty are sized for the worst case, but take memory only where they are used.
        self._learner = Learner(
            text=text,
            criteria=criteria,
            records=np.zeros(record_count * RECORD, np.int64),
            heap=np.empty(record_count // 2 * ENTRY, np.int64),
            positions=np.empty(3 * len(rows.ids), np.int32),  # Each replacement takes an id and adds two pairs.
            token_lengths=np.concatenate((token_lengths, np.zeros(wanted, np.int32))),
            merges=np.empty((ids, 3), np.int64),
            notes=_notes(0, 0),
            totals=np.zeros(TOTALS, np.int64),
        )
        self._learner.totals[TOKENS] = self._first_id
        position, stop = 0, len(text.cells) - 1
        while (position := count_first_pairs(self._learner, position, stop)) < stop:
            self._grow()

    @property
    def pair_counts(self) -> Longs:
        """The count of each pair, in no order."""
        counts = self._learner.records[COUNT::RECORD]
        return counts[counts > 0]

    @property
    def merges(self) -> Longs:
        """A row of left, right and count for each merge so far."""
        return self._learner.merges[self._first_id : self._learner.totals[TOKENS]]

    @property
    def new_bytes(self) -> int:
        """The length of all new tokens together."""
        return int(self._learner.token_lengths[self._first_id :].sum())

    @property
    def replacements(self) -> int:
        """By how many tokens the merges have shortened the corpus."""
        return int(self._learner.totals[REPLACEMENTS])

    def begin(self, min_count: int) -> None:
        """Get ready to merge. Pairs below `min_count` are forgotten, which saves most of the work."""
        learner = self._learner
        longest_list = int(learner.records[END::RECORD].max())
        self._learner = learner._replace(
            criteria=learner.criteria._replace(min_count=min_count),
            notes=_notes(len(learner.token_lengths), longest_list),
        )
        list_first_pairs(self._learner)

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
        """Whether any pair that is left would be short enough to merge."""
        learner = self._learner
        return has_short_pair(learner.text, learner.token_lengths, learner.criteria.max_token_bytes)

    def _grow(self) -> None:
        old = self._learner
        records = aligned_longs(2 * len(old.records))
        move_records(old.records, records)
        heap = enlarged(old.heap[: ENTRY * old.totals[CANDIDATES]], 2 * len(old.heap))
        self._learner = old._replace(records=records, heap=heap)


def _text_of(rows: Rows, ids: int) -> Text:
    cells = np.empty(len(rows.ids) + len(rows.ends) + 1, np.int32)
    lay_out(cells, *rows)
    heavy = np.flatnonzero(rows.counts >= HEAVY)
    boundaries = rows.ends[heavy] + heavy + 1
    return Text(cells, spans=np.ones(ids, np.int32), heavy_ends=boundaries, heavy_weights=rows.counts[heavy])


def _notes(ids: int, longest_list: int) -> Notes:
    neighbours = 2 * ids  # Each token, on either side.
    return Notes(
        gains=np.zeros(neighbours, np.int64),
        cursors=np.zeros(neighbours, np.int64),
        neighbours=np.empty(neighbours + 1, np.int32),
        births=np.empty(4 * longest_list, np.int32),  # Two for each replacement, of two entries each.
    )
