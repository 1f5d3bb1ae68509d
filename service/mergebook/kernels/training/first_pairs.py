"""Before the first merge: one pass over the text counts its pairs, and a second lists where they stand."""

from mergebook.kernels.jit import inlined, kernel, unsigned
from mergebook.kernels.training.cells import run_after, token_at, weight_at
from mergebook.kernels.training.learner import PAIRS, POSITIONS, Learner, may_merge, nominate, room_for_pairs
from mergebook.kernels.training.pairs import BEGIN, COUNT, END, KEY, RECORD, find_record, pair_key, prefetch_record

_AHEAD = 16  # How many positions ahead records are fetched from memory.


@kernel
def count_first_pairs(learner: Learner, position: int, stop: int) -> int:
    """Count the pairs from `position` on. Gives the position reached: `stop`, unless the table filled up.

    Each record's END is left holding the number of its positions.
    """
    text, records = learner.text, learner.records
    pairs, room = learner.totals[PAIRS], room_for_pairs(learner)
    while position < stop and pairs < room:
        _prefetch_ahead(learner, position)
        left, right = token_at(text, position), token_at(text, position + 1)
        if left < 0 or right < 0:
            position += 1
            continue
        record = find_record(records, pair_key(left, right))
        if records[unsigned(record + KEY)] == 0:
            records[record + KEY] = pair_key(left, right)
            pairs += 1
        occurrences = counted = 1
        if left == right:  # A run of one token is counted in one go.
            occurrences = run_after(text, position, left)
            counted = occurrences if learner.criteria.overlapping else (occurrences + 1) >> 1
        records[unsigned(record + COUNT)] += counted * weight_at(text, position)
        records[unsigned(record + END)] += occurrences
        position += occurrences
    learner.totals[PAIRS] = pairs
    return position


@kernel
def list_first_pairs(learner: Learner) -> None:
    """Give each counted pair that may be merged its list of positions and its place in the heap."""
    text, records, positions = learner.text, learner.records, learner.positions
    _share_out_positions(learner)
    for position in range(len(text.cells) - 1):
        _prefetch_ahead(learner, position)
        left, right = token_at(text, position), token_at(text, position + 1)
        if left < 0 or right < 0:
            continue
        end = unsigned(find_record(records, pair_key(left, right)) + END)
        if records[end] >= 0:
            positions[unsigned(records[end])] = position
            records[end] += 1
    for record in range(0, len(records), RECORD):
        if records[record + END] > 0:
            nominate(learner, records[record + KEY], records[record + COUNT], positions[records[record + BEGIN]])


@inlined
def _share_out_positions(learner: Learner) -> None:
    """Start an empty slice for each pair that may be merged. The END of any other becomes negative."""
    records, used = learner.records, 0
    for record in range(0, len(records), RECORD):
        size = records[record + END]
        if may_merge(learner, records[record + KEY], records[record + COUNT]):
            records[record + BEGIN] = records[record + END] = used
            used += size
        else:
            records[record + END] = -size
    learner.totals[POSITIONS] = used


@inlined
def _prefetch_ahead(learner: Learner, position: int) -> None:
    ahead = min(position + _AHEAD, len(learner.text.cells) - 2)
    prefetch_record(learner.records, pair_key(token_at(learner.text, ahead), token_at(learner.text, ahead + 1)))
