"""Splitting by the `regex` library, for patterns that no automaton can run. It is slower, and has a limit of time."""

import time
from array import array
from itertools import chain, pairwise

import numpy as np
import regex

from mergebook.cancellation import checkpoint
from mergebook.errors import Invalid
from mergebook.kernels.arrays import Bytes, Flags, Ints
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.split.matches import pieces_of
from mergebook.tokenizer import unicode

CPU_SECONDS, CPU_SECONDS_PER_MB = 2.0, 2.0
TURN_SECONDS = 0.1


def split_by_regex(
    pattern: regex.Pattern[str], text: Bytes, ends: Ints, added_ids: Ints, keeps_empty: bool = False
) -> tuple[Ints, Ints, Flags]:
    search, edge_totals = _Search(pattern, CPU_SECONDS + CPU_SECONDS_PER_MB * len(text) / 1e6), array("i")
    for (start, end), added_id in zip(pairwise(chain([0], ends.data)), added_ids.data, strict=True):
        if added_id == PLAIN and end > start:
            search.add_matches(unicode.pin(str(text.data[start:end], "utf-8")))
        edge_totals.append(len(search.edges))
    return pieces_of(text, ends, np.asarray(search.edges), np.asarray(edge_totals), keeps_empty)


class _Search:
    """The limit is on this thread's CPU time, so that a busy machine refuses no text that an idle one takes.

    `regex` only has a timeout by the clock. So it runs in turns, and each goes on from the last match.
    """

    def __init__(self, pattern: regex.Pattern[str], cpu_seconds: float) -> None:
        self._pattern, self._cpu_seconds = pattern, cpu_seconds
        self._cpu_end, self._turn_end = time.thread_time() + cpu_seconds, time.monotonic() + TURN_SECONDS
        self.edges = array("i")  # The start and the end of each match.

    def add_matches(self, text: str) -> None:
        first, position, seconds = len(self.edges), 0, TURN_SECONDS
        while not self._turn(text, position, seconds):
            reached = self.edges[-1] if len(self.edges) > first else 0
            seconds = TURN_SECONDS if reached > position else 2 * seconds
            position = reached
        if r"\K" in self._pattern.pattern:  # It can put a match's start before the end of the last.
            self.edges[first:] = array("i", sorted(self.edges[first:]))

    def _turn(self, text: str, position: int, seconds: float) -> bool:
        """Whether it reached the end of the text."""
        if time.monotonic() > self._turn_end:
            checkpoint()
            if time.thread_time() > self._cpu_end:
                raise self._too_slow()
            self._turn_end = time.monotonic() + TURN_SECONDS
        matches = self._pattern.finditer(text, position, timeout=seconds, concurrent=True)
        try:
            self.edges.extend(chain.from_iterable(map(regex.Match.span, matches)))
        except TimeoutError:
            return False
        except MemoryError:
            raise self._too_slow() from None
        return True

    def _too_slow(self) -> Invalid:
        detail = f"The split pattern backtracks too much on this text (limit: {self._cpu_seconds:.0f} s of CPU time)."
        return Invalid(f"{detail} Simplify the pattern.", "pattern_timeout")
