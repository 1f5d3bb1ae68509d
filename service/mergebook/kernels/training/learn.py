"""Learning merges.

All occurrences of a pair come into being in one step, that of its newer token. So its positions are one ascending
slice of one array, its count only falls afterwards, and a pair that starts below the floor can be forgotten.
A merge sums its changes by neighbouring token in a small array, and touches each pair's record only once.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Ints, Longs
from mergebook.kernels.intrinsics import prefetch
from mergebook.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.training.cells import (
    Text,
    holds_pair,
    join,
    previous,
    run_after,
    run_before,
    token_at,
    weight_at,
)
from mergebook.kernels.training.pairs import (
    BEGIN,
    COUNT,
    END,
    ENTRY,
    KEY,
    RECORD,
    find_record,
    home_of,
    pair_key,
    pair_of,
    push,
    read_entry,
    replace_top,
)

# In `Learner.totals`: records and heap entries in use, positions in use, tokens, and weighted replacements made.
PAIRS, CANDIDATES, FILLED, TOKENS, REPLACED = range(5)
PAUSED, EXHAUSTED, FULL = range(3)
BEFORE, AFTER = range(2)  # A neighbour is `2 * token + side`.
_AHEAD = 24  # How many positions ahead cells are fetched.
_WORK_PER_CALL = 1 << 21


class Rules(NamedTuple):
    overlapping: bool
    first_seen: bool
    floor: int  # No pair with a lower count will be merged.
    max_token_bytes: int


class Scratch(NamedTuple):
    """What one merge notes. `gains` and `cursors` are all zeros between merges."""

    gains: Longs  # For each neighbour, the count of its pair with the new token.
    cursors: Longs  # For each neighbour, how many positions that pair has; later, where its next one goes.
    neighbours: Ints  # Those met.
    births: Ints  # A neighbour and a position for each occurrence of a new pair.


class Learner(NamedTuple):
    text: Text
    rules: Rules
    records: Longs  # At most half are in use.
    heap: Longs  # Has room for that many.
    positions: Ints
    token_bytes: Ints  # Each token's length.
    merges: Longs  # For each new token: left, right, count.
    scratch: Scratch
    totals: Longs


@kernel
def count_first_pairs(learner: Learner, position: int, stop: int) -> int:
    """Leaves each pair's number of positions in END. Gives the position reached: `stop`, unless the table is full."""
    text, records = learner.text, learner.records
    pairs, room = learner.totals[PAIRS], len(learner.heap) // ENTRY
    while position < stop and pairs < room:
        left, right = token_at(text, position), token_at(text, position + 1)
        if left | right < 0:
            position += 1
            continue
        record = find_record(records, pair_key(left, right))
        if records[unsigned(record + KEY)] == 0:
            records[record + KEY] = pair_key(left, right)
            pairs += 1
        occurrences = counted = 1
        if left == right:
            occurrences = run_after(text, position, left)
            counted = occurrences if learner.rules.overlapping else (occurrences + 1) >> 1
        records[unsigned(record + COUNT)] += counted * weight_at(text, position)
        records[unsigned(record + END)] += occurrences
        position += occurrences
    learner.totals[PAIRS] = pairs
    return position


@kernel
def list_first_pairs(learner: Learner) -> None:
    text, records, positions = learner.text, learner.records, learner.positions
    filled = 0
    for record in range(0, len(records), RECORD):
        size = records[record + END]
        records[record + BEGIN] = records[record + END] = filled if size else 0
        filled += size
    learner.totals[FILLED] = filled
    for position in range(len(text.cells) - 1):
        left, right = token_at(text, position), token_at(text, position + 1)
        if left | right >= 0:
            end = unsigned(find_record(records, pair_key(left, right)) + END)
            positions[unsigned(records[end])] = position
            records[end] += 1
    for record in range(0, len(records), RECORD):
        key, count = records[record + KEY], records[record + COUNT]
        if _may_merge(learner, key, count):
            _nominate(learner, key, count, positions[records[record + BEGIN]])


@inlined
def _may_merge(learner: Learner, key: int, count: int) -> bool:
    left, right = pair_of(key)
    rules, lengths = learner.rules, learner.token_bytes
    return count >= rules.floor and bool(lengths[left] + lengths[right] <= rules.max_token_bytes)


@inlined
def _nominate(learner: Learner, key: int, count: int, first_position: int) -> None:
    push(learner.heap, learner.totals[CANDIDATES], count, first_position if learner.rules.first_seen else key, key)
    learner.totals[CANDIDATES] += 1


@kernel
def best_pair(learner: Learner) -> tuple[int, int]:
    """Bring the pair to merge next to the top of the heap. Gives (-1, -1) if there is none."""
    heap, records, totals = learner.heap, learner.records, learner.totals
    while totals[CANDIDATES]:
        noted_count, noted_tie, key = read_entry(heap, 0)
        record = find_record(records, key)
        count, tie = records[record + COUNT], noted_tie
        if count < learner.rules.floor:
            drop_best(heap, totals)
            continue
        left, right = pair_of(key)
        if count == noted_count and learner.rules.first_seen:
            while not holds_pair(learner.text, learner.positions[records[record + BEGIN]], left, right):
                records[record + BEGIN] += 1
            tie = learner.positions[records[record + BEGIN]]
        if count == noted_count and tie == noted_tie:
            return left, right
        replace_top(heap, totals[CANDIDATES], count, tie, key)
    return -1, -1


@kernel
def drop_best(heap: Longs, totals: Longs) -> None:
    totals[CANDIDATES] -= 1
    count, tie, key = read_entry(heap, totals[CANDIDATES])
    replace_top(heap, totals[CANDIDATES], count, tie, key)


@kernel
def learn_merges(learner: Learner, token_limit: int) -> int:
    """Merge until there are `token_limit` tokens, or for a few hundredths of a second."""
    records, totals = learner.records, learner.totals
    work = 0
    while totals[TOKENS] < token_limit and work < _WORK_PER_CALL:
        left, right = best_pair(learner)
        if left < 0:
            return EXHAUSTED
        new, record = totals[TOKENS], find_record(records, pair_key(left, right))
        begin, end = records[record + BEGIN], records[record + END]
        if totals[PAIRS] + 2 * min(end - begin, new + 1) > len(learner.heap) // ENTRY:
            return FULL
        drop_best(learner.heap, totals)
        learner.merges[new, 0], learner.merges[new, 1], learner.merges[new, 2] = left, right, records[record + COUNT]
        learner.token_bytes[new] = learner.token_bytes[left] + learner.token_bytes[right]
        learner.text.spans[new] = learner.text.spans[left] + learner.text.spans[right]
        totals[TOKENS] += 1
        neighbours, births = _replace(learner, left, right, new, begin, end)
        _update_pairs(learner, left, right, new, neighbours, begin, end)
        _list_births(learner, neighbours, births)
        work += end - begin + _AHEAD
    return PAUSED


@inlined
def _lower(records: Longs, left: int, right: int, loss: int) -> None:
    record = find_record(records, pair_key(left, right))
    records[unsigned(record + COUNT)] -= loss if records[unsigned(record + KEY)] else 0


@inlined
def _note(scratch: Scratch, noted: tuple[int, int], neighbour: int, position: int, gain: int) -> tuple[int, int]:
    neighbours, births = noted
    scratch.neighbours[unsigned(neighbours)] = neighbour
    neighbours += scratch.cursors[unsigned(neighbour)] == 0
    scratch.cursors[unsigned(neighbour)] += 1
    scratch.gains[unsigned(neighbour)] += gain
    scratch.births[unsigned(2 * births)], scratch.births[unsigned(2 * births + 1)] = neighbour, position
    return neighbours, births + 1


@subroutine
def _replace(learner: Learner, left: int, right: int, new: int, begin: int, end: int) -> tuple[int, int]:
    """Replace the pair from left to right. Gives how many neighbours and births it noted."""
    text, positions, scratch, records = learner.text, learner.positions, learner.scratch, learner.records
    overlapping = learner.rules.overlapping
    noted, replaced, run = (signed(0), signed(0)), 0, 0
    for at in range(begin, min(begin + _AHEAD, end)):
        prefetch(text.cells, positions[at])
    for at in range(begin, end):
        prefetch(text.cells, positions[unsigned(min(at + _AHEAD, end - 1))])
        position = signed(positions[unsigned(at)])
        if not holds_pair(text, position, left, right):
            continue
        weight = weight_at(text, position)
        before, middle = previous(text, position), position + text.spans[unsigned(left)]
        after = position + text.spans[unsigned(new)]
        token_before, token_after = token_at(text, before), token_at(text, after)
        if token_before == new:
            run += 1
            noted = _note(scratch, noted, 2 * new + BEFORE, before, weight if overlapping or run & 1 else 0)
            _lower(records, right, left, weight)
        elif token_before >= 0:
            noted = _note(scratch, noted, 2 * token_before + BEFORE, before, weight)
        if token_before != new:
            run = 0
        # If the next two tokens merge as well, that step sees to the pair between.
        if token_after >= 0 and not holds_pair(text, after, left, right):
            noted = _note(scratch, noted, 2 * token_after + AFTER, position, weight)
        if not overlapping and left != right:
            # A run of odd length loses a token but no pair: give back what `_update_pairs` will take.
            if token_before == left and run_before(text, position, left) & 1 == 0:
                _lower(records, left, left, -weight)
            if token_after == right and run_after(text, middle, right) & 1 == 0:
                _lower(records, right, right, -weight)
        join(text, position, middle, after, new)
        replaced += weight
    learner.totals[REPLACED] += replaced
    return noted


@inlined
def _beside(neighbour: int, as_right: int, as_left: int) -> tuple[int, int]:
    """The pair that a neighbour forms with the token on its side."""
    return (as_left, neighbour >> 1) if neighbour & 1 == AFTER else (neighbour >> 1, as_right)


@subroutine
def _update_pairs(learner: Learner, left: int, right: int, new: int, neighbours: int, free: int, free_end: int) -> None:
    """Move each neighbour's gain from its old pair to its new one, which gets a slice of the positions.

    The merged pair's own slice, from `free` to `free_end`, is used up first.
    """
    scratch, records, totals = learner.scratch, learner.records, learner.totals
    for k in range(neighbours):
        prefetch(records, home_of(records, pair_key(*_beside(scratch.neighbours[k], left, right))))
    for k in range(neighbours):
        neighbour = signed(scratch.neighbours[k])
        gain, size = scratch.gains[neighbour], scratch.cursors[neighbour]
        old_left, old_right = _beside(neighbour, left, right)
        if old_left != new:  # `_replace` has seen to the pair between two new tokens.
            _lower(records, old_left, old_right, gain)
        key = pair_key(*_beside(neighbour, new, new))
        scratch.gains[neighbour], scratch.cursors[neighbour] = 0, -1
        if not _may_merge(learner, key, gain):
            continue
        if free + size <= free_end:
            begin, free = free, free + size
        else:
            begin = totals[FILLED]
            totals[FILLED] += size
        record = find_record(records, key)
        records[record + KEY], records[record + COUNT] = key, gain
        records[record + BEGIN], records[record + END] = begin, begin + size
        scratch.cursors[neighbour] = begin
        totals[PAIRS] += 1
        _nominate(learner, key, gain, 0)  # Too early a position is put right like any stale entry.


@subroutine
def _list_births(learner: Learner, neighbours: int, births: int) -> None:
    scratch = learner.scratch
    for birth in range(births):
        neighbour = unsigned(scratch.births[unsigned(2 * birth)])
        cursor = scratch.cursors[neighbour]
        if cursor >= 0:
            learner.positions[unsigned(cursor)] = scratch.births[unsigned(2 * birth + 1)]
            scratch.cursors[neighbour] = cursor + 1
    for k in range(neighbours):
        scratch.cursors[scratch.neighbours[k]] = 0
