"""Where a step writes its text and, if offsets are wanted, notes what it changed."""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import copy_16_bytes
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned
from mergebook.kernels.utf8 import character_size

PADDING = 16
START, END, SIZE = range(3)  # An edit: the span of the input that it replaced, and by how many bytes.
EDIT = 3
READ, WRITTEN, NOTED, SEGMENT, CHANGED = range(5)  # The entries of `Output.progress`.


class Output(NamedTuple):
    """What does not fit in `text` is still counted, so the caller learns how much room a second try needs."""

    text: Bytes
    ends: Ints
    edits: Ints  # In order, and never overlapping. Empty if they are not wanted.
    progress: Longs


@inlined
def copy(target: Bytes, at: int, source: Bytes, start: int, size: int) -> int:
    """Returns where the bytes end in `target`. Up to 16 more are overwritten."""
    if at + size + PADDING > len(target):
        return at + size
    if start + size + PADDING > len(source):
        _copy_exactly(target, at, source, start, size)
        return at + size
    copy_16_bytes(target, at, source, start)
    done = 16
    while done < size:
        copy_16_bytes(target, at + done, source, start + done)
        done += 16
    return at + size


@subroutine
def _copy_exactly(target: Bytes, at: int, source: Bytes, start: int, size: int) -> None:
    for offset in range(size):
        target[unsigned(at + offset)] = source[unsigned(start + offset)]


@inlined
def append(output: Output, source: Bytes, start: int, size: int) -> None:
    output.progress[WRITTEN] = copy(output.text, signed(output.progress[WRITTEN]), source, start, size)


@inlined
def note(output: Output, start: int, end: int, size: int) -> None:
    output.progress[CHANGED] = 1
    if len(output.edits):
        at = EDIT * output.progress[NOTED]
        output.edits[at + START], output.edits[at + END], output.edits[at + SIZE] = start, end, size
        output.progress[NOTED] += 1


@subroutine
def note_character(output: Output, text: Bytes, position: int, size: int, consumed: int) -> int:
    """As tokenizers does, leads one new character back to one old one. Returns where the next old one starts.

    It stands for the first of `consumed` characters from `position`, and the others count as dropped. If it consumes
    none, it stands for the one before.
    """
    if not consumed and len(output.edits):
        output.edits[EDIT * (output.progress[NOTED] - 1) + SIZE] += size
    for index in range(consumed):
        end = position + character_size(text[position])
        note(output, position, end, 0 if index else size)
        position = end
    return position
