"""A way of cutting text, as two deterministic automata that need no backtracking.

The backward one reads the text from its end, so its state at a character sums up all that follows. The forward one
reads those states instead of the text, and says where pieces start.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mergebook.kernels.arrays import Bytes, Flags, Longs
from mergebook.kernels.split.automata import BOUNDARY, CONTINUATION, FIRST_CLASS, FLAG, GAP, ROW, Tables, Transitions
from mergebook.tokenizer import unicode
from mergebook.tokenizer.split.syntax import Unsupported

State = TypeVar("State", bound=Hashable)

MAX_STATES, MAX_CLASSES = FLAG, 256
_MAX_EXPLORED = 4 * MAX_STATES  # Before equal ones are merged.


@dataclass(frozen=True, eq=False)
class Automata:
    range_starts: Longs  # Ranges of code points. Each ASCII character is one.
    range_classes: Longs
    backward: Longs  # By state and class. State 0 is the end of the text, and nothing leads to it.
    forward: Longs  # By state and backward state. State 0 is the start of the text.
    cuts: Flags  # Likewise: whether a piece starts at this character.

    def then(self, finer: "Automata") -> "Automata":
        """Cuts as `finer` would cut each piece of this one, but in one run. May raise Unsupported.

        What `finer` sees ahead depends on where the piece ends, and that on this one's forward state, which is not
        known while reading backward. So a backward state holds one of `finer`'s for every forward state of this one.
        """
        starts = np.union1d(self.range_starts, finer.range_starts)
        pairs, classes = distinct_rows(np.column_stack([self.class_of(starts), finer.class_of(starts)]))
        if len(pairs) > MAX_CLASSES:
            raise Unsupported
        own_classes, finer_classes = pairs.T

        def step_back(state: tuple[int, ...]) -> Iterable[tuple[int, ...]]:
            own, *ahead = state
            # By the forward state between the two characters. Where a piece ends, `finer` sees the end of its text.
            seen = np.where(self.cuts[:, own], 0, ahead)
            before = self.backward[own, own_classes]
            finer_before = finer.backward[seen[self.forward[:, before]], finer_classes]
            return map(tuple, np.vstack([before, finer_before]).T.tolist())

        backward_states, backward = explore([(0,) * (1 + len(self.forward))], step_back, _MAX_EXPLORED)
        lookaheads = np.array(backward_states)
        cuts = []

        def step(state: tuple[int, int]) -> Iterable[tuple[int, int]]:
            own, inner = state
            own_ahead, finer_ahead = lookaheads[:, 0], lookaheads[:, 1 + own]
            restarted = np.where(self.cuts[own, own_ahead], 0, inner)
            cuts.append(self.cuts[own, own_ahead] | finer.cuts[restarted, finer_ahead])
            return zip(
                self.forward[own, own_ahead].tolist(), finer.forward[restarted, finer_ahead].tolist(), strict=True
            )

        _, forward = explore([(0, 0), (GAP, GAP)], step, _MAX_EXPLORED)
        return Automata(starts, classes, backward, forward, np.array(cuts)).minimal()

    def minimal(self) -> "Automata":
        """With states and classes that act alike merged. Raises Unsupported if the kernel's tables cannot hold it."""
        kept, merged = _equal_states(self.forward, self.cuts, apart=GAP + 1)
        forward, cuts = merged[self.forward[kept]], self.cuts[kept]
        kept, merged = _equal_states(self.backward, np.vstack([forward, cuts]).T, apart=1)
        columns, classes = distinct_rows(merged[self.backward[kept]].T)
        result = Automata(self.range_starts, classes[self.range_classes], columns.T, forward[:, kept], cuts[:, kept])
        if (
            max(result.forward.shape) > MAX_STATES
            or len(set(result.range_classes[CONTINUATION:])) > BOUNDARY - FIRST_CLASS
        ):
            raise Unsupported
        return result

    def class_of(self, code_points: Longs) -> Longs:
        return self.range_classes[self.range_starts.searchsorted(code_points, "right") - 1]

    def settled(self, text: str, is_start: bool) -> int:
        """A place where a piece starts, whatever comes before and after `text`; 0 if none is known.

        The text from there on splits alone as it does in its place.
        """
        backward, forward, cuts = self._lists
        # What follows is unknown, so start from every state, and trust only the stretch where one is left.
        states, lookaheads = set(range(len(backward))), list[int]()
        for class_ in self.class_of(np.fromiter(map(ord, reversed(text)), np.int64)).tolist():
            states = {backward[state][class_] for state in states}
            if len(states) == 1:
                lookaheads.extend(states)
        states = {0} if is_start else set(range(len(forward)))
        for position, ahead in enumerate(reversed(lookaheads)):
            always_cuts = all(cuts[state][ahead] for state in states)
            states = {forward[state][ahead] for state in states}
            if position and always_cuts and states == {forward[0][ahead]}:
                return position
        return 0

    @cached_property
    def gaps(self) -> Bytes:
        """By the symbols of two neighbours: whether a text splits as its parts would, if it were cut between them.

        The first must have the backward state that it would have at the end of a text, whatever follows the second.
        At the second, the forward automaton must start a piece as it does at the start of a text, whatever came before.
        """
        as_at_end = (self.backward.astype(np.uint8)[self.backward] == self.backward[0]).all(axis=0).T
        starts_afresh = self.cuts & (self.forward == self.forward[0])
        after_first = starts_afresh[self.forward[:, self.backward[0]]].all(axis=0)
        by_class = as_at_end & after_first[:, self.backward].all(axis=1)
        classes = np.zeros(256, np.int64)
        classes[self.tables.symbols[self.range_starts]] = self.range_classes
        return np.asarray(by_class[np.ix_(classes, classes)], np.uint8).reshape(-1)

    @cached_property
    def tables(self) -> Tables:
        """As the kernel reads them: bytes rather than characters."""
        classes, ranks = np.unique(self.range_classes[CONTINUATION:], return_inverse=True)
        symbols = np.concatenate([np.arange(CONTINUATION), FIRST_CLASS + ranks]).astype(np.uint8)

        backward = np.zeros((len(self.backward), 256), np.int64)
        backward[:, :CONTINUATION] = self.backward[:, self.range_classes[:CONTINUATION]]
        backward[:, CONTINUATION:FIRST_CLASS] = np.arange(len(backward))[:, None] | FLAG
        backward[:, FIRST_CLASS : FIRST_CLASS + len(classes)] = self.backward[:, classes]

        forward = np.zeros((len(self.forward), 256), np.int64)
        forward[:, 1 : len(backward)] = (self.forward | FLAG * self.cuts)[:, 1:]
        forward[:, FLAG:] = np.arange(len(forward))[:, None]
        by_code_point = symbols.repeat(np.diff(self.range_starts, append=unicode.CODE_POINTS))
        return Tables(by_code_point, _packed(backward), _packed(forward))

    @cached_property
    def _lists(self) -> tuple[list[list[int]], list[list[int]], list[list[bool]]]:
        return self.backward.tolist(), self.forward.tolist(), self.cuts.tolist()


def explore(first: list[State], step: Callable[[State], Iterable[State]], most: int) -> tuple[list[State], Longs]:
    """All states that can be reached, in order, and a row for each with the numbers of those that it steps to."""
    states, rows = list(first), []
    numbers = {state: number for number, state in enumerate(states)}
    for state in states:
        rows.append([numbers.setdefault(following, len(numbers)) for following in step(state)])
        states += list(numbers)[len(states) :]
        if len(states) > most:
            raise Unsupported
    return states, np.array(rows)


def distinct_rows(table: NDArray[np.generic]) -> tuple[Longs, Longs]:
    """The distinct rows in the order in which they first come, and which of them each row is."""
    numbers: dict[bytes, int] = {}
    which = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in table])
    return table[_firsts(which)].astype(np.int64), which


def _equal_states(steps: Longs, outputs: NDArray[np.generic], apart: int) -> tuple[Longs, Longs]:
    """One state of each group that no input tells apart, and each state's group. The first `apart` stay alone."""
    _, groups = distinct_rows(np.column_stack([np.minimum(np.arange(len(steps)), apart), outputs]))
    while True:
        _, finer = distinct_rows(np.column_stack([groups, groups[steps]]))
        if finer.max() == groups.max():
            return _firsts(groups), groups
        groups = finer


def _firsts(numbers: Longs) -> Longs:
    return np.unique(numbers, return_index=True)[1]


def _packed(table: Longs) -> Transitions:
    rows = np.zeros((2, FLAG, ROW), np.uint16)
    rows[:, : len(table), :256] = table * ROW  # A state acts the same with or without FLAG.
    return rows.reshape(-1)
