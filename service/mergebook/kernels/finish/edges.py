"""Reads most of a slice's count off the tokens of the text around it.

A model encodes what lies between two gaps alike wherever it stands. So of a slice, only the head before its first gap
and the tail after its last one have to be encoded again. If "sit on the ma" is cut from "They sit on the mat", these
are "sit" and " ma", and the tokens of " on the" are known.
"""

from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned
from mergebook.kernels.prepare.gaps import is_gap
from mergebook.kernels.utf8 import character_at, character_before


class Gaps(NamedTuple):
    """Where a model has them: at whitespace, or between the characters that its pattern always parts."""

    at_whitespace: bool
    symbols: Bytes  # By code point.
    between: Bytes  # Whether there is one, by 256 times the symbol before a place plus the symbol after it.


NO_GAPS = Gaps(False, np.empty(0, np.uint8), np.empty(0, np.uint8))
AT_WHITESPACE = NO_GAPS._replace(at_whitespace=True)


@subroutine
def outermost_gaps(text: Bytes, gaps: Gaps, start: int, end: int) -> tuple[int, int]:
    """The first and the last in this span, or its end twice."""
    first = start if gaps.at_whitespace or len(gaps.between) else end
    while first < end and not _is_gap(text, gaps, first):
        first = character_at(text, first)[1]
    last = end
    while last > first and not _is_gap(text, gaps, last):
        last = character_before(text, last)[1]
    return first, last


@inlined
def _is_gap(text: Bytes, gaps: Gaps, at: int) -> bool:
    if gaps.at_whitespace or at == 0 or at == len(text):
        return is_gap(text, at)
    before = signed(gaps.symbols[unsigned(character_before(text, at)[0])])
    after = signed(gaps.symbols[unsigned(character_at(text, at)[0])])
    return bool(gaps.between[unsigned(before << 8 | after)])
