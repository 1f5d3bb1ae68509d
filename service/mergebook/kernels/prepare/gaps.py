"""Gaps: places beside a space or a line feed that no grapheme, and no cluster of a normal form, reaches across."""

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.jit import inlined, kernel, subroutine
from mergebook.kernels.utf8 import character_start

_NEWLINE, _SPACE = b"\n "


@subroutine
def is_gap(text: Bytes, at: int) -> bool:
    """The two ends of the text are gaps too."""
    if at == 0 or at == len(text) or text[at - 1] == _NEWLINE:
        return True
    if not (_is_plain(text, at - 1) and _is_plain(text, at)) or text[at - 1] < _SPACE:
        return False
    # A space must have a plain character on its other side as well.
    if text[at] == _SPACE:
        return at + 1 < len(text) and _is_plain(text, at + 1)
    return bool(text[at] == _NEWLINE or (text[at - 1] == _SPACE and at > 1 and _is_plain(text, at - 2)))


@inlined
def _is_plain(text: Bytes, at: int) -> bool:
    """Whether this byte's character is in a block where none joins a space: Latin, Greek, Cyrillic or Chinese."""
    lead = text[character_start(text, at)]
    return bool(lead < 0x7F or 0xC3 <= lead <= 0xCB or 0xCE <= lead <= 0xD1 or 0xE4 <= lead <= 0xE9)


@kernel
def next_gap(text: Bytes, at: int) -> int:
    while not is_gap(text, at):
        at += 1
    return at
