"""Cuts segments into pieces: by automaton where the pattern allows, else by `regex` under a time limit."""

import time
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import regex

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.split import scan
from mergebook.tokenizer import unicode
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.split.automaton import compile_pattern
from mergebook.tokenizer.split.pattern_size import unrolled_size
from mergebook.tokenizer.split.patterns import MAX_PATTERN_CHARS
from mergebook.tokenizer.split.syntax import Unsupported

MAX_UNROLLED_SIZE = 50_000
REGEX_SECONDS, REGEX_SECONDS_PER_MB = 2.0, 2.0
_SETTLING_BYTES = 512
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Pieces(NamedTuple):
    ends: Ints  # Where each piece ends in the text. No piece is empty.
    segment_ends: Ints  # How many pieces there are up to the end of each segment.


class Splitter:
    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._engines = [_engine(pattern) for pattern in patterns]
        automata = [engine for engine in self._engines if isinstance(engine, scan.Automaton)]
        self.compiled = len(automata) == len(patterns)
        self.only_automaton = automata[0] if self.compiled and len(automata) == 1 else None

    def split(self, segments: Segments) -> Pieces:
        """An added token is one piece. Text that a pattern does not match forms pieces too."""
        text, ends, added_ids, _, words = segments
        if words:
            return Pieces(*words)
        if not self._engines:
            filled = np.diff(ends, prepend=np.int32(0)) > 0
            return Pieces(ends[filled], filled.cumsum(dtype=np.int32))
        ends, totals = _split(self._engines[0], text, ends, added_ids)
        for engine in self._engines[1:]:
            ends, finer = _split(engine, text, ends, added_ids.repeat(np.diff(totals, prepend=0)))
            totals = np.concatenate([np.zeros(1, np.int32), finer])[totals]
        return Pieces(ends, totals)

    def settled(self, text: bytes | memoryview) -> int:
        """A late end of a piece, such that no continuation of `text` moves it or any before it; 0 if none is known."""
        if not self._engines or not isinstance(automaton := self._engines[0], scan.Automaton):
            return 0
        window = bytes(text[-_SETTLING_BYTES:]).lstrip(_CONTINUATION_BYTES)
        tail = window.decode(errors="ignore")  # `text` may end inside a character.
        backward, forward = (table.reshape(-1, scan.ROW) // scan.ROW % scan.FLAG for table in automaton[1:])
        starts = automaton.forward.reshape(-1, scan.ROW) // scan.ROW >= scan.FLAG

        # What follows is unknown, so start from every state, and trust only the stretch where one is left.
        states, known = np.arange(backward.max() + 1), list[int]()
        for character in reversed(tail):
            states = backward[states, automaton.symbols[ord(character)]]
            if known or states.min() == states.max():
                known.append(states[0])
        # Likewise for what came before, unless this is the start.
        states = np.arange(forward.max() + 1 if len(text) > _SETTLING_BYTES else 1)
        for position, lookahead in enumerate(reversed(known)):
            if position and starts[states, lookahead].all():
                return len(text) - len(window) + len(tail[:position].encode())
            states = forward[states, lookahead]
        return 0


@lru_cache(maxsize=16)
def _engine(pattern: str) -> scan.Automaton | regex.Pattern[str]:
    if len(pattern) > MAX_PATTERN_CHARS:
        raise _bad_pattern(f"it is longer than {MAX_PATTERN_CHARS} characters")
    try:
        if unrolled_size(pattern) > MAX_UNROLLED_SIZE:
            raise _bad_pattern(f"written out, its repeats make over {MAX_UNROLLED_SIZE} items; use fewer or lower ones")
        checked = regex.compile(pattern, cache_pattern=False)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise _bad_pattern(str(error)) from None
    if checked.flags & regex.REVERSE:
        raise _bad_pattern("it searches backwards")
    try:
        return compile_pattern(pattern)
    except (Unsupported, RecursionError, regex.error):
        return checked


def _bad_pattern(reason: str) -> Invalid:
    return Invalid(f"The split pattern is not valid: {reason}.", "invalid_pattern")


def _split(engine: scan.Automaton | regex.Pattern[str], text: bytes, ends: Ints, added_ids: Ints) -> tuple[Ints, Ints]:
    if isinstance(engine, scan.Automaton):
        return scan.split(as_array(text), ends, added_ids, *engine)
    seconds = REGEX_SECONDS + REGEX_SECONDS_PER_MB * len(text) / 1e6
    deadline = time.monotonic() + seconds
    piece_ends: list[int] = []
    totals = []
    try:
        for (start, end), added_id in zip(pairwise([0, *ends.tolist()]), added_ids.tolist(), strict=True):
            if added_id == PLAIN:
                piece_ends += [start + at for at in _regex_ends(engine, text[start:end].decode(), deadline)]
            elif end > start:
                piece_ends.append(end)
            totals.append(len(piece_ends))
    except (TimeoutError, MemoryError):
        detail = f"The split pattern backtracks too much on this text (limit: {seconds:.0f} s). Simplify the pattern."
        raise Invalid(detail, "pattern_timeout") from None
    return np.array(piece_ends, np.int32), np.array(totals, np.int32)


def _regex_ends(pattern: regex.Pattern[str], text: str, deadline: float) -> list[int]:
    timeout = max(deadline - time.monotonic(), 0.0)
    matches = pattern.finditer(text if text.isascii() else unicode.pin(text), timeout=timeout, concurrent=True)
    cuts = sorted({0, len(text), *(edge for match in matches for edge in match.span())})
    return list(accumulate(len(text[start:end].encode()) for start, end in pairwise(cuts)))
