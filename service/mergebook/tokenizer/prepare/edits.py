"""Changes to the text of segments, and the way back from changed text to the original."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mergebook.errors import TooLarge
from mergebook.kernels.arrays import Bytes, Ints, as_array
from mergebook.kernels.prepare.normalize import MAX_TEXT_BYTES, splice
from mergebook.tokenizer.segments import Segments

_BEYOND = np.int32(np.iinfo(np.int32).max)


class Edits(NamedTuple):
    """Sorted spans that do not overlap, each inside one segment, and what replaces them."""

    starts: Ints
    ends: Ints
    sizes: Ints
    replacements: Bytes

    def growth(self) -> Ints:
        """How much longer the text has become before each edit, and after the last."""
        growth = np.zeros(len(self.starts) + 1, np.int32)
        np.cumsum(self.sizes - (self.ends - self.starts), out=growth[1:])
        return growth

    def apply(self, segments: Segments) -> Segments:
        if not len(self.starts):
            return segments
        growth = self.growth()
        size = len(segments.text) + int(growth[-1])
        if size > MAX_TEXT_BYTES:
            raise TooLarge(f"Once normalized, the text is over {MAX_TEXT_BYTES} bytes. Send it in parts.")
        text = np.empty(size, np.uint8)
        splice(as_array(segments.text), *self, text)
        ends = segments.ends + growth[self.starts.searchsorted(segments.ends)]
        return Segments(text.tobytes(), ends, segments.added_ids, segments.document_ends)


class Alignment:
    """Maps positions in edited text to the original. Any part of a replacement stands for all that it replaced."""

    def __init__(self, rounds: Sequence[Edits]) -> None:
        self._rounds = rounds[::-1]

    def starts(self, positions: Ints) -> Ints:
        for edits in self._rounds:
            growth = edits.growth()
            passed = (edits.ends + growth[1:]).searchsorted(positions, "right")
            positions = np.minimum(positions - growth[passed], np.append(edits.starts, _BEYOND)[passed])
        return positions

    def ends(self, positions: Ints) -> Ints:
        for edits in self._rounds:
            growth = edits.growth()
            begun = (edits.starts + growth[:-1]).searchsorted(positions)
            positions = np.maximum(positions - growth[begun], np.append(np.int32(0), edits.ends)[begun])
        return positions
