"""Split pattern -> its two automata.

A backward state is the set of the pattern's nodes from which a match can still succeed. So at each fork the forward
automaton knows the first branch that will succeed, which is the one that a backtracking engine ends up in.
"""

from collections.abc import Iterator
from graphlib import TopologicalSorter

import numpy as np

from mergebook.kernels.arrays import Flags, Longs
from mergebook.kernels.split.automata import CONTINUATION
from mergebook.tokenizer import unicode
from mergebook.tokenizer.split.automata import MAX_CLASSES, MAX_STATES, Automata, distinct_rows, explore
from mergebook.tokenizer.split.syntax import MATCH, Graph, Unsupported, parse

MAX_ATOMS = 128
_UNMATCHED = -1  # In place of a node.

Viable = bytes  # For each node, whether a match can succeed from it.


def compile_pattern(pattern: str) -> Automata:
    """May raise Unsupported."""
    graph = parse(pattern)
    range_starts, range_classes, reads = _alphabet(graph)
    lookaheads, backward = _backward(graph, reads)
    return Automata(range_starts, range_classes, backward, *_forward(graph, lookaheads)).minimal()


def _alphabet(graph: Graph) -> tuple[Longs, Longs, Flags]:
    """Ranges of code points, the class of each, and whether each node reads each class."""
    atoms = list(dict.fromkeys(node.atom for node in graph.nodes if node.kind == "char"))
    if len(atoms) > MAX_ATOMS:
        raise Unsupported
    members = [unicode.members(*atom) for atom in atoms]
    starts = np.unique(np.concatenate([np.arange(CONTINUATION + 1), *members]))
    starts = starts[starts < unicode.CODE_POINTS]
    inside, classes = distinct_rows(np.column_stack([edges.searchsorted(starts, "right") % 2 for edges in members]))
    if len(inside) > MAX_CLASSES:
        raise Unsupported
    reads = np.zeros((len(graph.nodes), len(inside)), np.bool_)
    for index, node in enumerate(graph.nodes):
        if node.kind == "char":
            reads[index] = inside[:, atoms.index(node.atom)]
    return starts, classes, reads


def _backward(graph: Graph, reads: Flags) -> tuple[list[Viable], Longs]:
    needs = {index: [] if node.kind == "char" else node.targets for index, node in enumerate(graph.nodes)}
    order = list(TopologicalSorter(needs).static_order())

    def step(after: Viable) -> list[Viable]:
        viable = np.ones_like(reads)
        for index in order:
            kind, targets, _ = graph.nodes[index]
            if kind == "char":
                viable[index] = reads[index] if after[targets[0]] else False
            elif kind == "fork":
                viable[index] = viable[targets].any(axis=0)
            elif kind != "match":
                viable[index] = viable[targets[0]] & (viable[targets[1]] == (kind == "ahead"))
        return [column.tobytes() for column in viable.T]

    at_end = step(bytes(len(graph.nodes)))[0] + b"end"  # Unlike any state at a character.
    return explore([at_end], step, 2 * MAX_STATES)


def _forward(graph: Graph, lookaheads: list[Viable]) -> tuple[Longs, Flags]:
    """A state is the node that comes next."""
    cuts: list[list[bool]] = []

    def read(index: int, viable: Viable) -> int:
        """The node after the next character, unless the match ends before it."""
        while index not in (MATCH, _UNMATCHED) and viable[index]:
            kind, targets, _ = graph.nodes[index]
            if kind == "char":
                return targets[0]
            index = next(target for target in targets if viable[target])
        return _UNMATCHED

    def step(node: int) -> Iterator[int]:
        cuts.append([])
        for viable in lookaheads:
            continued = read(node, viable)
            after = read(graph.start, viable) if continued == _UNMATCHED else continued
            stays_unmatched = node == after == _UNMATCHED
            cuts[-1].append(continued == _UNMATCHED and not stays_unmatched)
            yield after

    _, forward = explore([MATCH, _UNMATCHED], step, 2 * MAX_STATES)
    return forward, np.array(cuts)
