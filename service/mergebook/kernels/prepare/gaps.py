"""Gaps: places beside a space or a line feed that no grapheme, and no cluster of a normal form, reaches across."""

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.jit import kernel, subroutine

_NEWLINE, _SPACE, _DELETE = b"\n \x7f"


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


@kernel
def next_gap(text: Bytes, at: int) -> int:
    while not is_gap(text, at):
        at += 1
    return at
