"""The matches of a pattern, as the chosen parts of a text."""

import numpy as np

from mergebook.kernels.arrays import as_array
from mergebook.kernels.prepare.parts import Parts
from mergebook.kernels.prepare.writing import spell_bytes, unspell_positions
from mergebook.tokenizer.byte_characters import BYTE_CHARACTERS
from mergebook.tokenizer.prepare.character_table import codes_of
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.split import splitter

_BYTE_CODES = codes_of(BYTE_CHARACTERS)


class Matcher:
    def __init__(self, pattern: str, on_bytes: bool = False) -> None:
        """With `on_bytes`, the pattern sees each byte as its character of BYTE_CHARACTERS."""
        splitter.Splitter((pattern,))  # Raises now if it is not valid.
        self._pattern, self._on_bytes = pattern, on_bytes

    def find(self, segments: Segments) -> Parts:
        seen = _spelled(segments) if self._on_bytes else segments
        (ends, totals), is_match = splitter.matches(self._pattern, seen)
        if self._on_bytes:
            unspell_positions(as_array(seen.text), ends)
        return Parts(ends, is_match, totals)


def _spelled(segments: Segments) -> Segments:
    text, ends = np.empty(2 * len(segments.text), np.uint8), segments.ends.copy()
    size = spell_bytes(as_array(segments.text), _BYTE_CODES, text, ends)
    return segments._replace(text=text[:size].tobytes(), ends=ends)
