"""Proposes where chunks start and end, from the tokens of the whole text. The caller proves that each fits."""

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import allocating_kernel, inlined, signed, subroutine
from mergebook.kernels.utf8 import character_end, character_start, is_inside_character

INSIDE, CHARACTER, WORD, SENTENCE, PARAGRAPH = range(5)  # Places to end a chunk, from worst to best.
NEAR = 4  # A better place is taken if it lies in the last 1/NEAR of the budget.

_NEWLINE, _RETURN, _SPACE = b"\n\r "
_STOPS = tuple(b".!?")
_WIDE_STOPS = tuple(int.from_bytes(stop.encode()) for stop in "。！？।")


@allocating_kernel
def propose(text: Bytes, token_ends: Ints, previous: tuple[int, int], budget: int, overlap: int, most: int) -> Ints:
    """The byte spans of up to `most` chunks that follow the `previous` one."""
    spans, count = np.empty((most, 2), np.int32), 0
    start, end = previous
    while count < most and end < len(text):
        covered = end
        first_new = np.searchsorted(token_ends, covered, "right")
        if overlap:
            back = signed(token_ends[first_new - overlap - 1]) if first_new > overlap else 0
            start = min(character_end(text, max(back, start + 1)), covered)
        else:
            start = covered
        last = max(np.searchsorted(token_ends, start, "right") + budget - 1, first_new)
        if last >= len(token_ends) - 1:
            end = len(text)
        else:
            best = _best_place(text, token_ends[max(last - budget // NEAR, first_new) : last + 1])
            end = max(character_start(text, best), character_end(text, covered + 1))
        spans[count, 0], spans[count, 1] = start, end
        count += 1
    return spans[:count]


@subroutine
def _best_place(text: Bytes, places: Ints) -> int:
    """The last of the best kind."""
    best, best_kind = places[-1], INSIDE
    for index in range(len(places) - 1, -1, -1):
        kind = _kind_of_place(text, places[index])
        if kind > best_kind:
            best, best_kind = places[index], kind
    return signed(best)


@inlined
def _kind_of_place(text: Bytes, at: int) -> int:
    if is_inside_character(text, at):
        return INSIDE
    if at < 3 or at == len(text):
        return CHARACTER
    third, second, last = signed(text[at - 3]), signed(text[at - 2]), signed(text[at - 1])
    if last == _NEWLINE and (second == _NEWLINE or (second == _RETURN and third == _NEWLINE)):
        return PARAGRAPH
    if last > _SPACE and text[at] > _SPACE:
        return SENTENCE if third << 16 | second << 8 | last in _WIDE_STOPS else CHARACTER
    return SENTENCE if last in _STOPS or (last <= _SPACE and second in _STOPS) else WORD
