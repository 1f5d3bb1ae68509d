"""Leads positions in rewritten text back to the text before."""

from mergebook.kernels.arrays import Ints
from mergebook.kernels.jit import inlined, kernel, signed, unsigned
from mergebook.kernels.prepare.output import EDIT, END, SIZE, START


@kernel
def lead_back(edits: Ints, positions: Ints, are_ends: bool) -> None:
    """In place. A start passes over text that was dropped there, and an end stops before it.

    The edits are walked in step with the positions, so these should be nearly in order.
    """
    count = len(edits) // EDIT
    passed = growth = 0  # The edits that lie before the position, and by how much they lengthened the text.
    for index in range(len(positions)):
        position = signed(positions[index])
        while passed < count:
            start, end, size = _edit(edits, passed)
            if not _lies_before(start + growth, size, position, are_ends):
                break
            passed, growth = passed + 1, growth + size - (end - start)
        while passed:
            start, end, size = _edit(edits, passed - 1)
            if _lies_before(end + growth - size, size, position, are_ends):
                break
            passed, growth = passed - 1, growth - size + (end - start)
        position -= growth
        # Inside a replacement, it goes out to the edge of what was replaced.
        if are_ends and passed:
            position = max(position, _edit(edits, passed - 1)[1])
        elif not are_ends and passed < count:
            position = min(position, _edit(edits, passed)[0])
        positions[index] = position


@inlined
def _edit(edits: Ints, index: int) -> tuple[int, int, int]:
    at = EDIT * index
    return signed(edits[unsigned(at + START)]), signed(edits[unsigned(at + END)]), signed(edits[unsigned(at + SIZE)])


@inlined
def _lies_before(new_start: int, size: int, position: int, is_end: bool) -> bool:
    return new_start < position if is_end else new_start + size <= position
