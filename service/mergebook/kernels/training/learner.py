"""All that the kernels which learn merges remember between calls.

Learning repeats one step: the pair of neighbouring tokens with the highest count becomes a new token. Counting afresh
at each step would read the whole text, so each pair has a record with its count and a list of its positions, and a
merge visits only those positions.

Every occurrence of a pair is born in one step, the one that makes its newer token. Three things follow:
- Its positions are one ascending slice of one array, which never has to grow.
- Its count can only fall, so the heap may hold stale counts and correct each when it reaches the top.
- If it is born too rare to be merged, it needs no record at all.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Ints, Longs
from mergebook.kernels.jit import inlined
from mergebook.kernels.training.candidates import ENTRY, push
from mergebook.kernels.training.cells import Text
from mergebook.kernels.training.pairs import pair_of

# The entries of `Learner.totals`.
PAIRS = 0  # Records in use.
CANDIDATES = 1  # Entries of the heap in use.
POSITIONS = 2  # Entries of `Learner.positions` in use.
TOKENS = 3  # Tokens so far, which is also the next one's id.
REPLACEMENTS = 4  # By how many tokens the merges have shortened the corpus.
TOTALS = 5


class Criteria(NamedTuple):
    """How pairs are counted, and which one is merged next."""

    overlapping: bool  # `aaaa` holds `aa` three times, not twice.
    first_seen: bool  # Among equal counts the earliest pair wins, not the one with the lowest ids.
    min_count: int
    max_token_bytes: int


class Notes(NamedTuple):
    """What one merge notes about the neighbours of its new token. `gains` and `cursors` are zeros between merges."""

    gains: Longs  # For each neighbour, the count of its pair with the new token.
    cursors: Longs  # For each neighbour, how many positions that pair has; later, where its next one is listed.
    neighbours: Ints  # Those met, each once.
    births: Ints  # A neighbour and a position for each occurrence of a new pair.


class Learner(NamedTuple):
    text: Text
    criteria: Criteria
    records: Longs  # The hash table of pairs. At most half of it is in use.
    heap: Longs  # The candidates for the next merge. It has room for that half.
    positions: Ints
    token_lengths: Ints  # In bytes.
    merges: Longs  # For each new token: left, right, count.
    notes: Notes
    totals: Longs


@inlined
def room_for_pairs(learner: Learner) -> int:
    return len(learner.heap) // ENTRY


@inlined
def may_merge(learner: Learner, key: int, count: int) -> bool:
    left, right = pair_of(key)
    length = learner.token_lengths[left] + learner.token_lengths[right]
    return count >= learner.criteria.min_count and bool(length <= learner.criteria.max_token_bytes)


@inlined
def nominate(learner: Learner, key: int, count: int, first_position: int) -> None:
    """Make a pair a candidate for the next merge."""
    tie = first_position if learner.criteria.first_seen else key
    push(learner.heap, learner.totals[CANDIDATES], count, tie, key)
    learner.totals[CANDIDATES] += 1
