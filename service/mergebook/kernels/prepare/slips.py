"""How tokenizers loses its place where SentencePiece's rules drop a character. Offsets that equal its own follow it.

It books a drop on the last character that it wrote. If that was one of several for one old character, as the "i" of
"ﬁ" is, it now stands for the dropped one. If it has written nothing yet, the drop is forgotten, and every later
character of the segment stands for an earlier one.
"""

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import kernel, signed, subroutine
from mergebook.kernels.prepare.output import EDIT, END, SIZE, START
from mergebook.kernels.utf8 import character_size, character_start


@kernel
def slip(text: Bytes, ends: Ints, new_text: Bytes, edits: Ints, lags: Ints) -> int:
    """Changes the step's `edits` in place. Writes to `lags` those of a round before it, and returns their size."""
    at = used = growth = first = 0
    for segment in range(len(ends)):
        last, forgotten_end = signed(ends[segment]), first
        while at < len(edits) and edits[at + START] < last:
            start, end, size = signed(edits[at + START]), signed(edits[at + END]), signed(edits[at + SIZE])
            before = at - EDIT
            if not size and start == forgotten_end:
                forgotten_end = end
            elif not size and at and edits[before + END] == start and edits[before + SIZE]:
                moved = start + growth - character_start(new_text, start + growth - 1)
                if moved < edits[before + SIZE]:
                    edits[before + SIZE] -= moved
                    edits[at + SIZE] = moved
            at, growth = at + EDIT, growth + size - (end - start)
        if first < forgotten_end < last:
            used = _note_lag(text, first, forgotten_end, last, lags, used)
        first = last
    return used


@subroutine
def _note_lag(text: Bytes, start: int, ahead: int, last: int, lags: Ints, used: int) -> int:
    """Notes each character from `start` on as replaced by the one that is as far from `ahead`."""
    written = start
    while start < last:
        end = start + character_size(text[start])
        ahead += character_size(text[ahead]) if ahead < last else 0
        if end - start != 1 or ahead - written != 1:
            lags[used + START], lags[used + END], lags[used + SIZE] = start, end, ahead - written
            used += EDIT
        start, written = end, ahead
    return used
