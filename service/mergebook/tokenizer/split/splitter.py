"""Cuts segments into pieces: by automata where the patterns allow, else by `regex`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import regex

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Bytes, Flags, Ints, as_array
from mergebook.kernels.finish.edges import NO_GAPS, Gaps
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.split import scan
from mergebook.kernels.split.automata import Tables
from mergebook.kernels.split.seams import REACH, Seams
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.split.automata import Automata
from mergebook.tokenizer.split.backtracking import split_by_regex
from mergebook.tokenizer.split.compiler import compile_pattern
from mergebook.tokenizer.split.pattern_size import unrolled_size
from mergebook.tokenizer.split.patterns import MAX_PATTERN_CHARS
from mergebook.tokenizer.split.syntax import Unsupported
from mergebook.tokenizer.texts import character_end

MAX_UNROLLED_SIZE = 50_000
SLICE_BYTES = 1 << 19
_NEAR_BYTES, _FAR_BYTES, _TRIED_ENDS = 64, 256, 4  # How hard `settled` looks.
_NO_TABLES = Tables(np.empty(0, np.uint8), np.empty(0, np.uint16), np.empty(0, np.uint16))
_NO_SEAMS = Seams(np.empty(0, np.uint8), np.empty(0, np.uint8))

Engine = Automata | regex.Pattern[str]


class Pieces(NamedTuple):
    ends: Ints  # Where each piece ends in the text. No piece is empty.
    segment_ends: Ints  # How many pieces there are up to the end of each segment.


class Slice(NamedTuple):
    """Its first segment may have begun in the slice before."""

    text: Bytes
    pieces: Pieces
    segments: slice


class Splitter:
    """Each pattern splits the pieces of the one before. Last, pieces are cut where `seams` allow."""

    def __init__(self, patterns: tuple[str, ...], seams: Seams | None = None) -> None:
        engines = _engines(patterns)
        self.compiled = all(isinstance(engine, Automata) for engine in engines)
        self._first = engines[0] if engines else None
        self._passes = [_scanner(engine) if isinstance(engine, Automata) else engine for engine in engines]
        if self._passes and isinstance(self._passes[-1], scan.Scanner):
            self._passes[-1] = self._passes[-1]._replace(seams=seams or _NO_SEAMS)
        elif seams or not engines:
            self._passes.append(scan.Scanner(_NO_TABLES, seams or _NO_SEAMS))
        # If one run does it all.
        self.scanner = self._passes[0] if len(self._passes) == 1 and isinstance(self._passes[0], scan.Scanner) else None

    @cached_property
    def gaps(self) -> Gaps:
        """Where a text can be cut without changing its pieces. That is known if one run of automata splits it."""
        if self.scanner and isinstance(self._first, Automata):
            return Gaps(False, self._first.tables.symbols, self._first.gaps)
        return NO_GAPS

    def split(self, segments: Segments) -> Pieces:
        """An added token is one piece. Text that a pattern does not match forms pieces too."""
        if segments.words:
            return Pieces(*segments.words)
        return self._split(as_array(segments.text), segments.ends, segments.added_ids)

    def slices(self, segments: Segments) -> Iterator[Slice]:
        """The same pieces, a stretch of text at a time, so that neither time nor memory goes in one large step."""
        text, ends = as_array(segments.text), segments.ends
        if segments.words or len(text) <= SLICE_BYTES:
            yield Slice(text, self.split(segments), slice(None))
            return
        start = first = 0
        while first < len(ends):
            stop, seen = self._slice_end(segments, start)
            finished = int(ends.searchsorted(np.int32(stop), "right"))
            rows = slice(first, finished + (stop < seen))
            piece_ends, totals = self._split(
                text[start:seen], np.minimum(ends[rows], seen) - start, segments.added_ids[rows]
            )
            totals[-1] = piece_ends.searchsorted(np.int32(stop - start), "right")
            yield Slice(text[start:seen], Pieces(piece_ends[: totals[-1]], totals), rows)
            start, first = stop, finished

    def settled(self, text: bytes | memoryview, searched: int = 0) -> int:
        """A late end of a piece, such that no continuation of `text` moves it or any before it; 0 if none is known.

        The first so many bytes have been `searched` in vain.
        """
        for start, end in self._likely_windows(memoryview(text), searched):
            start = character_end(text, max(start, 0))
            window = str(text[start:end], "utf-8", "ignore")  # It may end inside a character.
            if cut := self._settled_in(window, is_start=start == 0):
                return start + cut
        return 0

    def _likely_windows(self, text: memoryview, searched: int) -> Iterator[tuple[int, int]]:
        """The end of the text. If pieces are long, also the surroundings of the last that end before it."""
        yield len(text) - _NEAR_BYTES, len(text)
        yield len(text) - 2 * _FAR_BYTES, len(text)
        if isinstance(self._first, Automata):
            first = character_end(text, max(searched - 2 * _FAR_BYTES, 0))
            ends = scan.split(_scanner(self._first), *_one_segment(text[first:]))[0] + first
            for end in ends[ends < len(text) - _FAR_BYTES][: -_TRIED_ENDS - 1 : -1].tolist():
                yield end - _FAR_BYTES, end + _FAR_BYTES

    def _settled_in(self, text: str, is_start: bool) -> int:
        if isinstance(self._first, Automata):
            return len(text[: self._first.settled(text, is_start)].encode())
        if self._first is not None:
            return 0
        data = text.encode()
        cuts = self._split(*_one_segment(data)).ends
        return int(cuts[(cuts >= REACH) & (cuts <= len(data) - REACH)].max(initial=0))

    def _slice_end(self, segments: Segments, start: int) -> tuple[int, int]:
        """Where the slice's pieces end, and how far the text must be seen to find them."""
        text, searched, seen = memoryview(segments.text), 0, start + SLICE_BYTES
        while (seen := character_end(text, seen)) < len(text):
            segment = int(segments.ends.searchsorted(np.int32(seen), "right"))
            segment_start = int(segments.ends[segment - 1]) if segment else 0
            if segment_start > start:
                return segment_start, segment_start
            if segments.added_ids[segment] == PLAIN and (cut := self.settled(text[start:seen], searched)):
                return start + cut, seen
            searched = seen - start
            seen += searched
        return len(text), len(text)

    def _split(self, text: Bytes, ends: Ints, added_ids: Ints) -> Pieces:
        ends, totals = _run(self._passes[0], text, ends, added_ids)
        for later in self._passes[1:]:
            ends, finer = _run(later, text, ends, added_ids.repeat(np.diff(totals, prepend=0)))
            totals = np.concatenate([np.zeros(1, np.int32), finer])[totals]
        return Pieces(ends, totals)


def matches(pattern: str, segments: Segments) -> tuple[Pieces, Flags]:
    """The pieces, and whether each is a match rather than text between matches. Here a match may be empty."""
    engine, arrays = _engine(pattern), (as_array(segments.text), segments.ends, segments.added_ids)
    if isinstance(engine, Automata):
        ends, totals, is_match = scan.split_at_matches(_scanner(engine), *arrays)
    else:
        ends, totals, is_match = split_by_regex(engine, *arrays, keeps_empty=True)
    return Pieces(ends, totals), is_match


def _run(engine: scan.Scanner | regex.Pattern[str], text: Bytes, ends: Ints, added_ids: Ints) -> tuple[Ints, Ints]:
    if isinstance(engine, scan.Scanner):
        return scan.split(engine, text, ends, added_ids)
    return split_by_regex(engine, text, ends, added_ids)[:2]


def _one_segment(text: bytes | memoryview) -> tuple[Bytes, Ints, Ints]:
    return (
        np.frombuffer(memoryview(text).toreadonly(), np.uint8),
        np.array([len(text)], np.int32),
        np.array([PLAIN], np.int32),
    )


def _scanner(automata: Automata) -> scan.Scanner:
    return scan.Scanner(automata.tables, _NO_SEAMS)


@lru_cache(maxsize=16)
def _engines(patterns: tuple[str, ...]) -> list[Engine]:
    """Neighbours in the chain are joined into one where they can be."""
    engines: list[Engine] = []
    for engine in map(_engine, patterns):
        engines.append(engine)
        if len(engines) > 1 and isinstance(coarser := engines[-2], Automata) and isinstance(engine, Automata):
            with suppress(Unsupported):
                engines[-2:] = [coarser.then(engine)]
    return engines


@lru_cache(maxsize=32)
def _engine(pattern: str) -> Engine:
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
