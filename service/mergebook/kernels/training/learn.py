"""The trainer's main loop: choose the best pair, and merge it. learner.py explains the method."""

from mergebook.kernels.arrays import Longs
from mergebook.kernels.jit import inlined, kernel
from mergebook.kernels.training.candidates import read_entry, replace_top
from mergebook.kernels.training.cells import holds_pair
from mergebook.kernels.training.learner import CANDIDATES, PAIRS, TOKENS, Learner, room_for_pairs
from mergebook.kernels.training.pairs import BEGIN, COUNT, END, find_record, pair_key, pair_of
from mergebook.kernels.training.replace import replace_pair

PAUSED, EXHAUSTED, FULL = range(3)  # Why `learn_merges` returned: for a moment, no pair is left, the table must grow.
_WORK_PER_CALL = 1 << 21  # In positions visited: a few hundredths of a second.
_WORK_PER_MERGE = 24


@kernel
def learn_merges(learner: Learner, token_limit: int) -> int:
    """Merge until there are `token_limit` tokens, or until it is time to pause."""
    records, totals = learner.records, learner.totals
    work = 0
    while totals[TOKENS] < token_limit and work < _WORK_PER_CALL:
        left, right = best_pair(learner)
        if left < 0:
            return EXHAUSTED
        record = find_record(records, pair_key(left, right))
        begin, end = records[record + BEGIN], records[record + END]
        most_neighbours = min(end - begin, totals[TOKENS] + 1)  # On each side.
        if totals[PAIRS] + 2 * most_neighbours > room_for_pairs(learner):
            return FULL
        drop_best(learner.heap, totals)
        new = _add_token(learner, left, right, records[record + COUNT])
        replace_pair(learner, left, right, new, begin, end)
        work += end - begin + _WORK_PER_MERGE
    return PAUSED


@kernel
def best_pair(learner: Learner) -> tuple[int, int]:
    """The pair to merge next, or (-1, -1). Corrects the top of the heap until an entry there is up to date."""
    heap, records, totals = learner.heap, learner.records, learner.totals
    while totals[CANDIDATES]:
        noted_count, noted_tie, key = read_entry(heap, 0)
        record = find_record(records, key)
        count, tie = records[record + COUNT], noted_tie
        if count < learner.criteria.min_count:
            drop_best(heap, totals)
            continue
        left, right = pair_of(key)
        if count == noted_count and learner.criteria.first_seen:
            tie = _first_position(learner, record, left, right)
        if count == noted_count and tie == noted_tie:
            return left, right
        replace_top(heap, totals[CANDIDATES], count, tie, key)
    return -1, -1


@kernel
def drop_best(heap: Longs, totals: Longs) -> None:
    totals[CANDIDATES] -= 1
    count, tie, key = read_entry(heap, totals[CANDIDATES])
    replace_top(heap, totals[CANDIDATES], count, tie, key)


@inlined
def _first_position(learner: Learner, record: int, left: int, right: int) -> int:
    """Where the pair now stands first. Earlier positions, which other merges have taken, leave its list."""
    records = learner.records
    while not holds_pair(learner.text, learner.positions[records[record + BEGIN]], left, right):
        records[record + BEGIN] += 1
    position: int = learner.positions[records[record + BEGIN]]
    return position


@inlined
def _add_token(learner: Learner, left: int, right: int, count: int) -> int:
    new: int = learner.totals[TOKENS]
    learner.totals[TOKENS] += 1
    learner.merges[new, 0], learner.merges[new, 1], learner.merges[new, 2] = left, right, count
    learner.token_lengths[new] = learner.token_lengths[left] + learner.token_lengths[right]
    learner.text.spans[new] = learner.text.spans[left] + learner.text.spans[right]
    return new
