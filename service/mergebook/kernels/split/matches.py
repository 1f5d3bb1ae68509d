"""Turns the matches that `regex` found, which count characters, into pieces that count bytes."""

import numpy as np

from mergebook.kernels.arrays import Bytes, Flags, Ints
from mergebook.kernels.jit import allocating_kernel, inlined, signed
from mergebook.kernels.utf8 import character_size


@allocating_kernel
def pieces_of(text: Bytes, ends: Ints, edges: Ints, edge_totals: Ints, keeps_empty: bool) -> tuple[Ints, Ints, Flags]:
    """Where each piece ends, how many there are up to the end of each segment, and whether each is a match.

    `edges` has the start and the end of each match in its segment. Only a match can be an empty piece.
    """
    most = len(edges) + len(ends)
    piece_ends, is_match, totals = np.empty(most, np.int32), np.empty(most, np.bool_), np.empty(len(ends), np.int32)
    edge = count = position = 0
    for segment in range(len(ends)):
        character, previous_start = 0, -1
        while edge < edge_totals[segment]:
            start = _after(text, position, edges[edge] - character)
            end = _after(text, start, edges[edge + 1] - edges[edge])
            if start > position:
                piece_ends[count], is_match[count] = start, False
                count += 1
            if end > start or (keeps_empty and start > previous_start):  # A search that resumes finds it again.
                piece_ends[count], is_match[count] = end, True
                count += 1
            character, position, previous_start = signed(edges[edge + 1]), end, start
            edge += 2
        if ends[segment] > position:
            piece_ends[count], is_match[count] = ends[segment], False
            count += 1
        totals[segment], position = count, signed(ends[segment])
    return piece_ends[:count], totals, is_match[:count]


@inlined
def _after(text: Bytes, position: int, characters: int) -> int:
    for _ in range(characters):
        position += character_size(text[position])
    return position
