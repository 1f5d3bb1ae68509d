"""What patterns make of a text, as its parts."""

from collections.abc import Callable

import numpy as np

from mergebook.kernels.arrays import as_array
from mergebook.kernels.prepare.parts import Parts
from mergebook.kernels.prepare.writing import PADDING, spell_bytes, unspell_positions
from mergebook.tokenizer.byte_characters import BYTE_CHARACTERS
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.split.splitter import Splitter, matches

Finder = Callable[[Segments], Parts]

_SPELLINGS = np.array([int.from_bytes(character.encode(), "little") for character in BYTE_CHARACTERS], np.int64)


def matches_of(pattern: str) -> Finder:
    """The matches are the chosen parts."""
    Splitter((pattern,))  # Raises now if it is not valid.

    def find(segments: Segments) -> Parts:
        (ends, totals), is_match = matches(pattern, segments)
        return Parts(ends, is_match, totals)

    return find


def pieces_of(patterns: tuple[str, ...]) -> Finder:
    """A chain of patterns takes one scan. No part is chosen."""
    splitter = Splitter(patterns)

    def find(segments: Segments) -> Parts:
        ends, totals = splitter.split(segments)
        return Parts(ends, np.zeros(len(ends), np.bool_), totals)

    return find


def on_bytes(finder: Finder) -> Finder:
    """Shows the finder each byte as its character of BYTE_CHARACTERS."""

    def find(segments: Segments) -> Parts:
        spelled, ends = np.empty(2 * len(segments.text) + PADDING, np.uint8), segments.ends.copy()
        size = spell_bytes(as_array(segments.text), _SPELLINGS, spelled, ends)
        parts = finder(segments._replace(text=spelled[:size].tobytes(), ends=ends))
        unspell_positions(spelled, parts.ends)
        return parts

    return find
