"""Gaps: places beside a space or a line feed that no grapheme, and no cluster of a normal form, reaches across."""

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.byte_ranges import bytes_within, ranges_around
from mergebook.kernels.jit import kernel, subroutine

_NEWLINE, _SPACE, _DELETE, _A, _Z = b"\n \x7faz"
_BLANKS = ranges_around((_NEWLINE, _SPACE))


@subroutine
def is_gap(text: Bytes, at: int) -> bool:
    """The two ends of the text are gaps too."""
    if at == 0 or at == len(text) or text[at - 1] == _NEWLINE:
        return True
    if not (_SPACE <= text[at - 1] < _DELETE and text[at] < _DELETE):
        return False
    # The space must have ASCII on its other side as well.
    if text[at] == _SPACE:
        return at + 1 < len(text) and bool(text[at + 1] < _DELETE)
    return bool(text[at] == _NEWLINE or (text[at - 1] == _SPACE and at > 1 and text[at - 2] < _DELETE))


@subroutine
def _is_between_words(text: Bytes, at: int) -> bool:
    """Before a space that has two small ASCII letters on each side."""
    if not 2 <= at < len(text) - 2 or text[at] != _SPACE:
        return False
    around = text[at - 2], text[at - 1], text[at + 1], text[at + 2]
    return bool(min(around) >= _A and max(around) <= _Z)


@kernel
def next_gap(text: Bytes, at: int, only_between_words: bool) -> int:
    while at < len(text):
        if _is_between_words(text, at) if only_between_words else is_gap(text, at):
            return at
        at += 1 if bytes_within(_BLANKS, text, at, len(text)) else 64
    return len(text)
