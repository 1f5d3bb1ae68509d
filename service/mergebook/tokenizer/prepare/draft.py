"""Text on its way through the steps that rewrite it, and the way back to the text as it was sent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mergebook.cancellation import checkpoint, reserve
from mergebook.errors import TooLarge
from mergebook.kernels.arrays import Bytes, Ints, as_array
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.alignment import lead_back
from mergebook.kernels.prepare.one_text import bound
from mergebook.kernels.prepare.output import CHANGED, EDIT, NOTED, PADDING, SEGMENT, WRITTEN, Output
from mergebook.kernels.prepare.parts import Parts, pick_lasts, rewrite
from mergebook.tokenizer.segments import Segments

MAX_TEXT_BYTES = 1 << 28
MAX_GROWTH, SPARE_BYTES = 32, 1024  # For each text. A normal form alone can make it eleven times longer.
MAX_ALONE_BYTES = 1 << 17  # A quick step reserves no memory.
MEMORY_PER_BYTE = 16  # What the later stages take.
_NOTHING = np.empty(0, np.int32)


class Alignment:
    """Leads positions in rewritten text back. Any part of a replacement stands for all that it replaced."""

    def __init__(self, rounds: Sequence[Ints]) -> None:
        """Each round has the edits of one step."""
        self._rounds = [edits for edits in reversed(rounds) if len(edits)]

    def starts(self, positions: Ints) -> Ints:
        return self._lead_back(positions, are_ends=False)

    def ends(self, positions: Ints) -> Ints:
        return self._lead_back(positions, are_ends=True)

    def _lead_back(self, positions: Ints, are_ends: bool) -> Ints:
        positions = positions.astype(np.int32)
        for edits in self._rounds:
            lead_back(edits, positions, are_ends)
        return positions


class Draft:
    def __init__(self, segments: Segments, aligned: bool, by_character: bool = False, slips: bool = False) -> None:
        """Edits are noted only if it is `aligned`. `by_character` notes them as tokenizers does."""
        self.segments, self.aligned, self.by_character, self.slips = segments, aligned, by_character, slips
        self.sent = segments._replace(text=b"")  # Where the segments were before any step.
        self.rounds: list[Ints] = []
        # The same, but with the places where tokenizers `slips`. If it `lags`, that lasts to the end of a segment.
        self.told: list[Ints] = []
        self.lags = False
        self.openings = _NOTHING  # For word steps that ask: where each segment's document opens, as it was sent.
        self._limit = min(MAX_GROWTH * len(segments.text) + SPARE_BYTES * len(segments.ends), MAX_TEXT_BYTES)

    def map(self, kernel: Callable[..., None], *tables: object) -> bool:
        """Runs a kernel that rewrites all plain segments. If it gives up, nothing changes and this is False."""
        ends = self._run(kernel, self.segments.ends, self.segments.added_ids, *tables)
        if ends is not None:
            self.segments = self.segments._replace(ends=ends)
        return ends is not None

    def map_alone(self, step: "TextStep") -> bool:
        """False if this is not one short plain text, or if the step gives up."""
        text, ends, added_ids, document_ends, *_ = self.segments
        if self.aligned or len(ends) != 1 or len(text) > MAX_ALONE_BYTES or added_ids[0] != PLAIN:
            return False
        if (new := step(text)) is None or len(new) > self._limit:
            return False
        self.segments = Segments(new, np.array([len(new)], np.int32), added_ids, document_ends)
        return True

    def rewrite(self, parts: Parts, content: bytes = b"", keeps: bool = False) -> Parts:
        """Puts `content` in place of each chosen part or, if it `keeps` them, in front. Returns the new parts."""
        if not parts.chosen.any():
            return parts
        padded = as_array(content + bytes(PADDING))
        ends = self._run(rewrite, parts.ends, parts.chosen, padded, keeps, self.by_character)
        assert ends is not None
        self.segments = self.segments._replace(ends=at_totals(ends, parts.totals))
        return Parts(ends, parts.chosen, parts.totals)

    def _run(self, kernel: Callable[..., None], ends: Ints, *arguments: object) -> Ints | None:
        """Takes over the text and the edits that the kernel wrote, and returns where `ends` have moved to."""
        checkpoint()
        text = as_array(self.segments.text)
        room = 2 * len(text) + 64  # Memory that is never written to costs nothing.
        while True:
            edits = np.empty(EDIT * (len(text) + 2 * len(ends)), np.int32) if self.aligned else _NOTHING
            output = Output(np.empty(room + PADDING, np.uint8), np.empty_like(ends), edits, np.zeros(5, np.int64))
            kernel(text, ends, *arguments, output)
            progress = output.progress.tolist()
            if progress[SEGMENT] < len(ends):
                return None
            if progress[WRITTEN] > max(self._limit, len(text)):
                raise TooLarge(f"Once normalized, the text is over {self._limit} bytes. Send it in parts.")
            if progress[WRITTEN] <= room:
                break
            room = progress[WRITTEN]
            reserve(MEMORY_PER_BYTE * room)
        if progress[CHANGED]:
            del text
            self.segments = self.segments._replace(text=b"")  # Else there would be three copies at once.
            self.segments = self.segments._replace(text=output.text[: progress[WRITTEN]].tobytes())
        if self.aligned:
            edits.resize(EDIT * progress[NOTED], refcheck=False)  # In place. No view of it is left.
            self.rounds.append(edits)
            self.told.append(edits)
        return output.ends


def at_totals(values: Ints, totals: Ints) -> Ints:
    """The value that stands last among so many, or zero among none."""
    lasts = np.empty_like(totals)
    pick_lasts(values, totals, lasts)
    return lasts


Step = Callable[[Draft], object]
# Gives the text as the full step would leave it, or None if only that can tell.
TextStep = Callable[[bytes], bytes | None]


@dataclass(frozen=True, eq=False)
class QuickStep:
    """A step with a quicker way for one text alone, where no offsets are wanted."""

    step: Step
    alone: TextStep

    def __call__(self, draft: Draft) -> None:
        if not draft.map_alone(self.alone):
            self.step(draft)


def text_step(kernel: Callable[..., Bytes | None], *tables: object) -> TextStep:
    mapped = bound(kernel, *tables)
    return lambda text: None if (new := mapped(text)) is None else new.tobytes()
