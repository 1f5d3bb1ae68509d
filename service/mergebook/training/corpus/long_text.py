"""Cuts one document of any length into stretches that give the pieces that the whole would give.

The text that is held is prepared, and cut at a late end of a piece that no continuation can move. The cut is used only
if the rest, prepared alone, comes out as it did in its place. Otherwise an earlier end is tried, or more text is held.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from mergebook.errors import TooLarge, at_place
from mergebook.kernels.arrays import as_array
from mergebook.kernels.layout import PLAIN
from mergebook.tokenizer.pipeline import Pipeline, Special
from mergebook.tokenizer.prepare.draft import Alignment
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.split.splitter import Splitter
from mergebook.tokenizer.steps import Replace

_TRIES = 32
_UNSURE_WORDS = 4
_REPLACED_BYTES = 1 << 14  # The text at the end may be the start of what a pattern replaces.
_SHRINKAGE = 12  # Normalizing can make an added token's spelling this many times longer.


class LongText:
    def __init__(self, pipeline: Pipeline, preparer: Preparer, splitter: Splitter, special: Special = "parse") -> None:
        self._preparer, self._splitter, self._special = preparer, splitter, special
        longest = max((len(token.text.encode()) for token in pipeline.added_tokens), default=0)
        self._reach = longest * (_SHRINKAGE if pipeline.normalizers else 1)
        if any(isinstance(step, Replace) for step in pipeline.normalizers):
            self._reach += _REPLACED_BYTES
        self._passed = 0  # The bytes before the text that is held.
        self._strips = any(token.lstrip or token.rstrip for token in pipeline.added_tokens)

    @property
    def place(self) -> str:
        """Where the positions in an error about the latest stretch count from."""
        return f"From byte {self._passed} on" if self._passed else ""

    def stretches(self, blocks: Iterable[bytes], max_held_bytes: int) -> Iterator[tuple[Segments, int]]:
        """Each comes with where its pieces stop counting. The text after that is only there to be looked ahead at."""
        held, size, next_try = list[bytes](), 0, 0
        surplus = 0  # The bytes of the prefix that the held text gains only because it stands alone.
        for block in blocks:
            held.append(block)
            size += len(block)
            if size < next_try:
                continue
            text = b"".join(held)
            with at_place(self.place):
                segments, alignment = self._preparer.prepare_aligned([text], self._special)
            segments, restart = _without_prefix(segments, surplus), 0
            if cut := self._cut(text, segments, alignment, surplus):
                stop, restart, surplus = cut
                yield segments, stop
            held, size = [text[restart:]], size - restart
            self._passed += restart
            if size > max_held_bytes:
                raise TooLarge(
                    f"No piece is known to end within {max_held_bytes} bytes of this text. "
                    "Split it into documents or, for training, use a stock `pattern` other than `none`."
                )
            next_try = min(2 * size, max_held_bytes + 1)
        with at_place(self.place):
            segments = _without_prefix(self._preparer.prepare([b"".join(held)], self._special), surplus)
        yield segments, len(segments.text)

    def _cut(
        self, text: bytes, segments: Segments, alignment: Alignment | None, surplus: int
    ) -> tuple[int, int, int] | None:
        """A late place that no continuation can affect, in the prepared text and in `text`, and the rest's surplus."""
        stop = self._certain(segments.text)
        for _ in range(_TRIES):
            if not (stop := self._settled(segments, stop)):
                break
            restart = int(alignment.starts(np.array([surplus + stop], np.int32))[0]) if alignment else stop
            if (rest_surplus := self._surplus(text[restart:], segments, stop)) is not None:
                return stop, restart, rest_surplus
        return None

    def _settled(self, segments: Segments, stop: int) -> int:
        """An end of a piece before `stop`, which nothing from there on can move."""
        if segments.words:
            ends = segments.words[0]
            earlier = int(ends.searchsorted(np.int32(stop))) - _UNSURE_WORDS
            return int(ends[earlier]) if earlier >= 0 else 0
        segment = int(segments.ends.searchsorted(stop))
        start = int(segments.ends[segment - 1]) if segment else 0
        is_plain = segments.added_ids[segment] == PLAIN
        return start + (self._splitter.settled(memoryview(segments.text)[start:stop]) if is_plain else 0)

    def _certain(self, prepared: bytes) -> int:
        """How much stays as it is, whichever characters or added tokens follow."""
        end = max(len(prepared) - self._reach, 0)
        if self._preparer.rewrites:
            # No character combines across an ASCII one.
            end = int(np.flatnonzero(as_array(prepared)[:end] < 0x80).max(initial=0))
        if self._strips or self._preparer.rewrites:
            end = len(prepared[:end].decode(errors="ignore").rstrip().encode())
        return end

    def _surplus(self, rest: bytes, segments: Segments, stop: int) -> int | None:
        """0 if `rest` alone is prepared as it was in its place, 1 if it only gains a prefix space, and else None."""
        alone, in_place = self._preparer.prepare([rest], self._special), segments.text[stop:]
        surplus = int(alone.words is None and alone.text == b" " + in_place)
        alone = _without_prefix(alone, surplus)
        return surplus if alone.text == in_place and _layout(alone, 0) == _layout(segments, stop) else None


def _without_prefix(segments: Segments, size: int) -> Segments:
    if not size:
        return segments
    return segments._replace(text=segments.text[size:], ends=np.maximum(segments.ends - np.int32(size), np.int32(0)))


def _layout(segments: Segments, start: int) -> tuple[list[int], ...]:
    """The added tokens and where they end, and where any words end, counted from `start`."""
    chosen = (segments.added_ids != PLAIN) & (segments.ends > start)
    words = segments.words[0] if segments.words else segments.ends[:0]
    added = segments.added_ids[chosen].tolist(), (segments.ends[chosen] - start).tolist()
    return *added, (words[words > start] - start).tolist()
