"""Split pattern -> two deterministic automata that find every piece without backtracking.

The backward one reads the text from its end. Its state at a position is the set of nodes from which a match can still
succeed there. The forward one reads those states, so at each fork it knows the first branch that will succeed.
"""

from graphlib import TopologicalSorter

import numpy as np
from numpy.typing import NDArray

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.split.scan import CONTINUATION, FIRST_CLASS, FLAG, ROW, Automaton
from mergebook.tokenizer import unicode
from mergebook.tokenizer.split.syntax import MATCH, Graph, Unsupported, parse

MAX_ATOMS = 128
GAP = -1  # The forward automaton is in text that the pattern does not match.

Viable = NDArray[np.bool_]  # For each node, whether a match can succeed from it.


def compile_pattern(pattern: str) -> Automaton:
    graph = parse(pattern)
    symbols, reads = _alphabet(graph)
    backward, states = _backward(graph, reads)
    return Automaton(symbols, _packed(backward), _packed(_forward(graph, states)))


def _alphabet(graph: Graph) -> tuple[Bytes, NDArray[np.bool_]]:
    """Each code point's symbol, and whether each node reads each symbol. An ASCII character is its own symbol."""
    ranges = {node.atom: np.empty(0, np.int64) for node in graph.nodes if node.kind == "char"}
    if len(ranges) > MAX_ATOMS:
        raise Unsupported
    ranges = {atom: unicode.members(*atom) for atom in ranges}
    starts = np.unique(np.concatenate([np.arange(CONTINUATION + 1), *ranges.values()]))
    starts = starts[starts < unicode.CODE_POINTS]
    inside = np.array([np.searchsorted(edges, starts, "right") % 2 == 1 for edges in ranges.values()])
    classes, class_of = np.unique(inside[:, CONTINUATION:], axis=1, return_inverse=True)
    if FIRST_CLASS + classes.shape[1] > 256:
        raise Unsupported

    atom_reads = np.zeros((len(ranges), 256), np.bool_)
    atom_reads[:, :CONTINUATION] = inside[:, :CONTINUATION]
    atom_reads[:, FIRST_CLASS : FIRST_CLASS + classes.shape[1]] = classes
    rows = dict(zip(ranges, atom_reads, strict=True))
    reads = np.array([rows.get(node.atom, np.zeros(256, np.bool_)) for node in graph.nodes])
    symbols = np.concatenate([np.arange(CONTINUATION), FIRST_CLASS + class_of.reshape(-1)]).astype(np.uint8)
    return np.repeat(symbols, np.diff(starts, append=unicode.CODE_POINTS)), reads


def _backward(graph: Graph, reads: NDArray[np.bool_]) -> tuple[Bytes, list[Viable]]:
    """State 0 is the end of the text. FLAG marks a position inside a character."""
    needs = {index: [] if node.kind == "char" else node.targets for index, node in enumerate(graph.nodes)}
    order = list(TopologicalSorter(needs).static_order())

    def step(after: Viable) -> NDArray[np.bool_]:
        viable = np.ones_like(reads)
        for index in order:
            kind, targets, _ = graph.nodes[index]
            if kind == "char":
                viable[index] = reads[index] & after[targets[0]]
            elif kind == "fork":
                viable[index] = viable[targets].any(axis=0)
            elif kind != "match":
                viable[index] = viable[targets[0]] & (viable[targets[1]] == (kind == "ahead"))
        return viable.T

    states = [step(np.zeros(len(graph.nodes), np.bool_))[0]]
    numbers = {states[0].tobytes(): 0}
    table = np.zeros((FLAG, 256), np.uint8)
    for number, state in enumerate(states):
        for symbol, before in enumerate(step(state)):
            following = numbers.setdefault(before.tobytes(), len(states))
            if following == FLAG:
                raise Unsupported
            if following == len(states):
                states.append(before)
            table[number, symbol] = following
        table[number, CONTINUATION:FIRST_CLASS] = number | FLAG
    return table[: len(states)], states


def _forward(graph: Graph, backward_states: list[Viable]) -> Bytes:
    """State 0 is between pieces. FLAG marks the first byte of a piece."""

    def read(index: int, viable: Viable) -> int | None:
        """The node after the next character, or None if the match ends before it."""
        while index != MATCH and viable[index]:
            kind, targets, _ = graph.nodes[index]
            if kind == "char":
                return targets[0]
            index = next(target for target in targets if viable[target])
        return None

    states = [MATCH]
    table = np.zeros((FLAG, 256), np.uint8)
    for number, node in enumerate(states):
        for symbol, viable in enumerate(backward_states):
            after, flag = None if node == GAP else read(node, viable), 0
            if after is None:
                started = read(graph.start, viable)
                after = GAP if started is None else started
                flag = 0 if after == node == GAP else FLAG
            if after not in states:
                states.append(after)
            if len(states) > FLAG:
                raise Unsupported
            table[number, symbol] = states.index(after) | flag
        table[number, FLAG:] = number
    return table[: len(states)]


def _packed(table: Bytes) -> NDArray[np.uint16]:
    rows = np.zeros((2, FLAG, ROW), np.uint16)
    rows[:, : len(table), :256] = table.astype(np.uint16) * ROW  # A state acts the same with or without FLAG.
    return rows.reshape(-1)
