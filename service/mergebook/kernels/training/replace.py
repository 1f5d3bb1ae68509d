"""One merge: replace a pair throughout the text, and keep the counts of all other pairs right.

When `a b` becomes `N` in `x a b y`, the pairs `x a` and `b y` lose what `x N` and `N y` gain. So it is enough to sum
the gains by neighbour, in an array that fits the processor's cache, and then to touch each pair's record once.
A neighbour is a token and the side on which it stands: `2 * token + side`.
"""

from mergebook.kernels.intrinsics import prefetch
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned
from mergebook.kernels.training.cells import holds_pair, join, previous, run_after, run_before, token_at, weight_at
from mergebook.kernels.training.learner import PAIRS, POSITIONS, REPLACEMENTS, Learner, Notes, may_merge, nominate
from mergebook.kernels.training.pairs import (
    BEGIN,
    COUNT,
    END,
    KEY,
    change_count,
    find_record,
    pair_key,
    prefetch_record,
)

_BEFORE, _AFTER = range(2)
_AHEAD = 24  # How many positions ahead cells are fetched from memory.
_UNLISTED = -1  # As a neighbour's cursor: its new pair will never be merged.


@inlined
def replace_pair(learner: Learner, left: int, right: int, new: int, begin: int, end: int) -> None:
    """The pair's positions are those from `begin` to `end`."""
    neighbours, births = _rewrite_text(learner, left, right, new, begin, end)
    _move_counts(learner, left, right, new, neighbours, begin, end)
    _list_births(learner, neighbours, births)


@subroutine
def _rewrite_text(learner: Learner, left: int, right: int, new: int, begin: int, end: int) -> tuple[int, int]:
    """Replace the pair from left to right. Gives how many neighbours and births it noted."""
    text, positions, notes = learner.text, learner.positions, learner.notes
    overlapping = learner.criteria.overlapping
    noted = (signed(0), signed(0))
    replacements = 0
    run = 0  # How many new tokens stand right before this one.
    for at in range(begin, min(begin + _AHEAD, end)):
        prefetch(text.cells, positions[at])
    for at in range(begin, end):
        prefetch(text.cells, positions[unsigned(min(at + _AHEAD, end - 1))])
        position = signed(positions[unsigned(at)])
        if not holds_pair(text, position, left, right):
            continue  # Another merge has taken one of the two since the position was listed.
        weight = weight_at(text, position)
        before = previous(text, position)
        middle = position + text.spans[unsigned(left)]
        after = position + text.spans[unsigned(new)]
        token_before, token_after = token_at(text, before), token_at(text, after)

        if token_before == new:  # `a b a b` becomes `N N`, and the `b a` between them is gone.
            run += 1
            gain = weight if overlapping or run & 1 else 0
            noted = _note(notes, noted, 2 * new + _BEFORE, before, gain)
            change_count(learner.records, right, left, -weight)
        else:
            run = 0
            if token_before >= 0:
                noted = _note(notes, noted, 2 * token_before + _BEFORE, before, weight)
        # If the next two tokens merge as well, the next turn of the loop sees to the pair between.
        if token_after >= 0 and not holds_pair(text, after, left, right):
            noted = _note(notes, noted, 2 * token_after + _AFTER, position, weight)

        if not overlapping and left != right:
            # `a a a` and `a a` both hold `a a` once: a run of odd length loses a token, but no pair.
            # So give back beforehand what `_move_counts` will take.
            if token_before == left and run_before(text, position, left) & 1 == 0:
                change_count(learner.records, left, left, weight)
            if token_after == right and run_after(text, middle, right) & 1 == 0:
                change_count(learner.records, right, right, weight)
        join(text, position, middle, after, new)
        replacements += weight
    learner.totals[REPLACEMENTS] += replacements
    return noted


@inlined
def _note(notes: Notes, noted: tuple[int, int], neighbour: int, position: int, gain: int) -> tuple[int, int]:
    """Note one occurrence of a new pair. Takes and gives the numbers of neighbours and of births."""
    neighbours, births = noted
    is_first_meeting = notes.cursors[unsigned(neighbour)] == 0
    notes.neighbours[unsigned(neighbours)] = neighbour  # Always written, to spare a branch, but kept only once.
    notes.cursors[unsigned(neighbour)] += 1
    notes.gains[unsigned(neighbour)] += gain
    notes.births[unsigned(2 * births)] = neighbour
    notes.births[unsigned(2 * births + 1)] = position
    return neighbours + is_first_meeting, births + 1


@inlined
def _pair_with(neighbour: int, first: int, last: int) -> tuple[int, int]:
    """The pair that a neighbour forms with a stretch of tokens that begins with `first` and ends with `last`."""
    token, side = neighbour >> 1, neighbour & 1
    return (last, token) if side == _AFTER else (token, first)


@subroutine
def _move_counts(learner: Learner, left: int, right: int, new: int, neighbours: int, free: int, free_end: int) -> None:
    """Move each neighbour's gain from its old pair to its new one, which gets a record and a slice of the positions.

    The merged pair's own slice, from `free` to `free_end`, is used up first.
    """
    notes, records, totals = learner.notes, learner.records, learner.totals
    for index in range(neighbours):
        prefetch_record(records, pair_key(*_pair_with(notes.neighbours[index], left, right)))
    for index in range(neighbours):
        neighbour = signed(notes.neighbours[index])
        gain, size = notes.gains[neighbour], notes.cursors[neighbour]
        notes.gains[neighbour], notes.cursors[neighbour] = 0, _UNLISTED

        old_left, old_right = _pair_with(neighbour, left, right)
        if old_left != new:  # `_rewrite_text` has seen to the pair between two new tokens.
            change_count(records, old_left, old_right, -gain)

        key = pair_key(*_pair_with(neighbour, new, new))
        if not may_merge(learner, key, gain):
            continue
        if free + size <= free_end:
            begin = free
            free += size
        else:
            begin = totals[POSITIONS]
            totals[POSITIONS] += size
        record = find_record(records, key)
        records[record + KEY], records[record + COUNT] = key, gain
        records[record + BEGIN], records[record + END] = begin, begin + size
        totals[PAIRS] += 1
        notes.cursors[neighbour] = begin
        nominate(learner, key, gain, 0)  # Too early a position is corrected like any stale entry.


@subroutine
def _list_births(learner: Learner, neighbours: int, births: int) -> None:
    """Write the positions of the new pairs into their slices."""
    notes = learner.notes
    for birth in range(births):
        neighbour = unsigned(notes.births[unsigned(2 * birth)])
        cursor = notes.cursors[neighbour]
        if cursor != _UNLISTED:
            learner.positions[unsigned(cursor)] = notes.births[unsigned(2 * birth + 1)]
            notes.cursors[neighbour] = cursor + 1
    for index in range(neighbours):
        notes.cursors[notes.neighbours[index]] = 0
