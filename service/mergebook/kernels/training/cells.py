"""The trainer's text: every distinct piece once, in first-seen order, as a linked list of four bytes a symbol.

A token covers as many cells as it has first symbols: its span. Its first cell holds the token and its piece's
weight. Its last cell, if that is another, holds minus the span, which leads back to the first. Cells between are
negative too. A boundary stands on either side of each piece.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.training.pairs import TOKEN_BITS, TOKEN_MASK

BOUNDARY = -1
HEAVY = (1 << 31 - TOKEN_BITS) - 1  # Few pieces weigh this much. Their weights are looked up instead.


class Text(NamedTuple):
    cells: Ints
    spans: Ints  # For each token.
    heavy_ends: Longs  # The boundary after each heavy piece.
    heavy_weights: Longs


@kernel
def lay_out(cells: Ints, symbols: Bytes | Ints, ends: Ints, weights: Longs) -> None:
    cells[0], start = BOUNDARY, 0
    for piece in range(len(ends)):
        weight = min(weights[piece], HEAVY) << TOKEN_BITS
        for at in range(start, ends[piece]):
            cells[unsigned(at + piece + 1)] = weight | symbols[unsigned(at)]
        start = ends[piece]
        cells[start + piece + 1] = BOUNDARY


@inlined
def token_at(text: Text, position: int) -> int:
    """Negative where no token begins."""
    return signed(text.cells[unsigned(position)]) & ~(HEAVY << TOKEN_BITS)


@inlined
def holds_pair(text: Text, position: int, left: int, right: int) -> bool:
    return token_at(text, position) == left and token_at(text, position + text.spans[unsigned(left)]) == right


@inlined
def previous(text: Text, position: int) -> int:
    """The token or boundary before `position`."""
    return position + min(signed(text.cells[unsigned(position - 1)]), -1)


@inlined
def join(text: Text, position: int, middle: int, end: int, token: int) -> None:
    text.cells[unsigned(position)] = text.cells[unsigned(position)] & ~TOKEN_MASK | token
    text.cells[unsigned(middle)] = text.cells[unsigned(end - 1)] = position - end


@inlined
def weight_at(text: Text, position: int) -> int:
    weight = signed(text.cells[unsigned(position)]) >> TOKEN_BITS
    return weight if weight < HEAVY else _heavy_weight(text.heavy_ends, text.heavy_weights, position)


@subroutine
def _heavy_weight(ends: Longs, weights: Longs, position: int) -> int:
    low, high = 0, len(ends) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ends[middle] < position else (low, middle)
    return signed(weights[low])


@inlined
def run_after(text: Text, position: int, token: int) -> int:
    """How many times `token` repeats right after the one at `position`."""
    repeats = 0
    while token_at(text, position + (repeats + 1) * text.spans[token]) == token:
        repeats += 1
    return repeats


@inlined
def run_before(text: Text, position: int, token: int) -> int:
    repeats = 0
    position = previous(text, position)
    while token_at(text, position) == token:
        repeats += 1
        position = previous(text, position)
    return repeats


@kernel
def has_short_pair(text: Text, token_bytes: Ints, max_bytes: int) -> bool:
    for position in range(len(text.cells)):
        left = token_at(text, position)
        right = token_at(text, position + text.spans[left]) if left >= 0 else BOUNDARY
        if right >= 0 and token_bytes[left] + token_bytes[right] <= max_bytes:
            return True
    return False
