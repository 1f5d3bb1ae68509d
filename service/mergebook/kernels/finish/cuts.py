"""Proposes where chunks start and end, from where the text's tokens start. The caller proves that each fits."""

from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.byte_ranges import bytes_within, ranges_around
from mergebook.kernels.finish.clusters import cluster_end, cluster_start
from mergebook.kernels.finish.edges import Gaps, outermost_gaps
from mergebook.kernels.intrinsics import trailing_zeros
from mergebook.kernels.jit import allocating_kernel, inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.utf8 import character_end, is_inside_character

# Places to end a chunk, from worst to best. The end of a paragraph is better still.
INSIDE, CHARACTER, WORD, LINE_OF_PROSE, SENTENCE, LINE_OF_CODE = range(6)
NEAR = 4  # A better place is taken if it lies in the last 1/NEAR of the budget.
UNSURE_TOKENS = 128  # So many at the edge of a window may differ from those of the whole text.

_NEWLINE, _RETURN, _SPACE = b"\n\r "
_LINE_FEEDS = ranges_around([_NEWLINE])
_STOPS = tuple(b".!?")
_WIDE_STOPS = tuple(int.from_bytes(stop.encode()) for stop in "。！？।")
_ENDS_A_STOP = np.isin(np.arange(256), [stop & 0xFF for stop in _STOPS + _WIDE_STOPS])  # By byte.


class Outline(NamedTuple):
    classes: Bytes  # Of each code point, for grapheme clusters.
    sections: Ints  # Where they start. A chunk ends at the last one in its reach, however short that leaves it.
    blocks: Ints  # The start and the end of each. No chunk starts or ends inside one.
    line: int  # How good a place the start of any line is.


class Tokens(NamedTuple):
    """Those of a window of the text."""

    starts: Ints
    has_all: bool  # Whether it reaches the end.
    gaps: Gaps
    block_limit: int  # A block with more of them surely cannot stay whole, and is cut like other text.


@kernel
def starts_from_widths(ids: Ints, widths: Ints, origin: int) -> None:
    """In place, for tokens that lie end to end."""
    for index in range(len(ids)):
        width = widths[unsigned(ids[index])]
        ids[index] = origin
        origin += width


@allocating_kernel
def propose(
    data: bytes, outline: Outline, tokens: Tokens, previous: tuple[int, int], budget: int, overlap: int, most: int
) -> tuple[Ints, Ints]:
    """The chunks after the `previous` one: the spans of each one's head and tail, and the tokens between these.

    It stops early where the tokens run out, or where the next block or cluster seems to exceed the budget.
    """
    text, starts = np.frombuffer(data, np.uint8), tokens.starts
    edges, inner_counts = np.empty(4 * most, np.int32), np.empty(most, np.int32)
    start, covered = previous
    count = 0
    while count < most and covered < len(text):
        if not tokens.has_all and _count_below(starts, covered) + budget + UNSURE_TOKENS >= len(starts):
            break
        start = _shared_from(text, outline, tokens, start, covered, overlap)
        end = _end(text, outline, tokens, start, covered, budget)
        if end <= covered and start < covered:
            start = covered
            end = _end(text, outline, tokens, start, covered, budget)
        if end <= covered:
            break
        head_end, tail_start = outermost_gaps(text, tokens.gaps, start, end)
        edges[4 * count], edges[4 * count + 1] = start, head_end
        edges[4 * count + 2], edges[4 * count + 3] = tail_start, end
        inner_counts[count] = _count_below(starts, tail_start) - _count_below(starts, head_end)
        covered = end
        count += 1
    return edges[: 4 * count], inner_counts[:count]


@subroutine
def _shared_from(text: Bytes, outline: Outline, tokens: Tokens, previous_start: int, covered: int, overlap: int) -> int:
    """Where the next chunk starts, if it shares up to `overlap` tokens with the previous one."""
    if not overlap or previous_start == covered:
        return covered
    starts = tokens.starts
    first = max(_count_below(starts, covered) - overlap, 0)
    if first == len(starts):
        return covered
    at = character_end(text, max(signed(starts[first]), previous_start + 1))
    at = cluster_end(text, outline.classes, previous_start, at)
    return min(_whole_block_around(outline, tokens, at)[1], covered)


@subroutine
def _end(text: Bytes, outline: Outline, tokens: Tokens, start: int, covered: int, budget: int) -> int:
    """For a chunk from `start`. It is no use unless it lies beyond `covered`."""
    starts = tokens.starts
    first = _count_below(starts, start)
    if 0 < first < len(starts) and starts[first] > start:
        first -= 1  # The chunk may start inside that token.
    beyond = first + budget
    if beyond >= len(starts):
        return len(text)
    limit = signed(starts[beyond])
    if limit <= covered:
        return covered
    sections = _count_below(outline.sections, limit + 1)
    if sections and outline.sections[sections - 1] > _after_space(text, covered, limit):
        end = signed(outline.sections[sections - 1])
    else:
        nearest = max(beyond - budget // NEAR, _count_below(starts, covered + 1))
        line = LINE_OF_CODE if _count_below(outline.blocks, limit) % 2 else outline.line
        best = _best_place(text, starts[nearest : beyond + 1], line)
        block_start, block_end = _whole_block_around(outline, tokens, best)
        end = block_end if block_end <= limit else block_start
    return cluster_start(text, outline.classes, covered, max(end, covered))


@subroutine
def _best_place(text: Bytes, starts: Ints, line: int) -> int:
    """The last of the best kind. Lines are found in the text, since a model may drop or absorb their ends."""
    last_line, blank_line = _last_lines(text, signed(starts[0]), signed(starts[-1]))
    if blank_line:
        return blank_line
    best, best_kind = signed(starts[-1]), INSIDE
    for index in range(len(starts) - 1, -1, -1):
        at = signed(starts[unsigned(index)])
        if best_kind == WORD and not _follows_stop(text, at):
            continue
        kind = _kind_of_place(text, at)
        if kind > best_kind:
            best, best_kind = at, kind
        if kind == SENTENCE:
            break
    return last_line if last_line and line > best_kind else best


@inlined
def _last_lines(text: Bytes, first: int, last: int) -> tuple[int, int]:
    """Where the last line in this range ends, and the last blank one. 0 for none."""
    line = blank_line = 0
    for block in range(max(first - 1, 0), last, 64):
        feeds = bytes_within(_LINE_FEEDS, text, block, last)
        while feeds:
            line = block + trailing_zeros(feeds) + 1
            blank_line = line if _ends_blank_line(text, line) else blank_line
            feeds &= feeds - 1
    return line, blank_line


@inlined
def _ends_blank_line(text: Bytes, at: int) -> bool:
    before = at - 3 if at > 1 and text[at - 2] == _RETURN else at - 2
    return before >= 0 and text[before] == _NEWLINE


@inlined
def _follows_stop(text: Bytes, at: int) -> bool:
    """A quick test that rules out most places as the end of a sentence."""
    found = False
    for back in range(1, 4):
        found |= _ENDS_A_STOP[text[unsigned(max(at - back, 0))]]
    return found


@inlined
def _kind_of_place(text: Bytes, at: int) -> int:
    if is_inside_character(text, at):
        return INSIDE
    if at < 3 or at == len(text):
        return CHARACTER
    third, second, last = signed(text[at - 3]), signed(text[at - 2]), signed(text[at - 1])
    if last > _SPACE and text[at] > _SPACE:
        return SENTENCE if third << 16 | second << 8 | last in _WIDE_STOPS else CHARACTER
    if last <= _SPACE and second <= _SPACE and text[at] > _SPACE:
        second = third  # Two spaces, or CRLF.
    return SENTENCE if last in _STOPS or (last <= _SPACE and second in _STOPS) else WORD


@inlined
def _after_space(text: Bytes, at: int, limit: int) -> int:
    while at < limit and text[at] <= _SPACE:
        at += 1
    return at


@subroutine
def _whole_block_around(outline: Outline, tokens: Tokens, at: int) -> tuple[int, int]:
    """The start and end of the block that `at` cuts, if it may yet stay whole, or else `at` twice."""
    before = _count_below(outline.blocks, at)
    if before % 2 == 1 and outline.blocks[before] > at:
        start, end = signed(outline.blocks[before - 1]), signed(outline.blocks[before])
        if _count_below(tokens.starts, end) - _count_below(tokens.starts, start) <= tokens.block_limit:
            return start, end
    return at, at


@subroutine
def _count_below(ordered: Ints, value: int) -> int:
    """A binary search without a branch to mispredict."""
    low, size = 0, len(ordered)
    while size > 1:
        half = size >> 1
        low += half & -int(ordered[unsigned(low + half - 1)] < value)
        size -= half
    return low + int(size == 1 and ordered[unsigned(low)] < value)
