"""The trainer's text: every distinct piece once, in first-seen order, with one cell of four bytes for each symbol.

A token covers as many cells as it has symbols: its span. Its first cell holds the token and the weight of its piece.
Its last cell holds minus the span, which leads back to the first. Cells between are negative too, as is the boundary
on either side of each piece. So the text is a doubly linked list that needs no memory for links:

    | a  b  c  d |     once `a b` is N, and `N c` is M:     | M -2 -3  d |
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.training.pairs import TOKEN_BITS, TOKEN_MASK

BOUNDARY = -1
HEAVY = (1 << (31 - TOKEN_BITS)) - 1  # The most weight that fits a cell. That of a heavier piece is looked up.


class Text(NamedTuple):
    cells: Ints
    spans: Ints  # For each token.
    heavy_ends: Longs  # The boundary after each heavy piece.
    heavy_weights: Longs


@kernel
def lay_out(cells: Ints, symbols: Bytes | Ints, ends: Ints, weights: Longs) -> None:
    """Fill the cells from the pieces' symbols."""
    cells[0] = BOUNDARY
    start = 0
    for piece in range(len(ends)):
        weight = min(weights[piece], HEAVY) << TOKEN_BITS
        for at in range(start, ends[piece]):
            cells[unsigned(at + piece + 1)] = weight | symbols[unsigned(at)]
        start = ends[piece]
        cells[start + piece + 1] = BOUNDARY


@inlined
def token_at(text: Text, position: int) -> int:
    """The token that begins at `position`, or a negative number if none does."""
    return signed(text.cells[unsigned(position)]) & ~(HEAVY << TOKEN_BITS)


@inlined
def holds_pair(text: Text, position: int, left: int, right: int) -> bool:
    return token_at(text, position) == left and token_at(text, position + text.spans[unsigned(left)]) == right


@inlined
def previous(text: Text, position: int) -> int:
    """Where the token or boundary before `position` begins."""
    return position + min(signed(text.cells[unsigned(position - 1)]), -1)


@inlined
def join(text: Text, position: int, middle: int, end: int, token: int) -> None:
    """Put `token` in place of the two that begin at `position` and `middle`."""
    weight_bits = text.cells[unsigned(position)] & ~TOKEN_MASK
    text.cells[unsigned(position)] = weight_bits | token
    text.cells[unsigned(middle)] = text.cells[unsigned(end - 1)] = position - end


@inlined
def weight_at(text: Text, position: int) -> int:
    """How often the corpus holds the piece in which this token stands."""
    weight = signed(text.cells[unsigned(position)]) >> TOKEN_BITS
    return weight if weight < HEAVY else _heavy_weight(text.heavy_ends, text.heavy_weights, position)


@subroutine
def _heavy_weight(ends: Longs, weights: Longs, position: int) -> int:
    low, high = 0, len(ends) - 1
    while low < high:
        middle = (low + high) >> 1
        if ends[middle] < position:
            low = middle + 1
        else:
            high = middle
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
def has_short_pair(text: Text, token_lengths: Ints, max_bytes: int) -> bool:
    """Whether any two neighbours have at most `max_bytes` together."""
    for position in range(len(text.cells)):
        left = token_at(text, position)
        right = token_at(text, position + text.spans[left]) if left >= 0 else BOUNDARY
        if right >= 0 and token_lengths[left] + token_lengths[right] <= max_bytes:
            return True
    return False
