"""Drops, replaces or prefixes chosen parts of a text, and chooses them for the steps that need no pattern."""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Flags, Ints
from mergebook.kernels.intrinsics import bytes_at_least, trailing_zeros
from mergebook.kernels.jit import inlined, kernel, signed, unsigned
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.output import CHANGED, PADDING, SEGMENT, WRITTEN, Output, copy, note
from mergebook.kernels.prepare.whitespace import skip_whitespace, skip_whitespace_back
from mergebook.kernels.utf8 import character_size, character_start

SPACE = 0x20


class Parts(NamedTuple):
    """They cover the text, and none crosses the end of a segment. One may be empty."""

    ends: Ints
    chosen: Flags
    totals: Ints  # How many there are up to the end of each segment.


@kernel
def rewrite(
    text: Bytes, ends: Ints, chosen: Flags, content: Bytes, keeps: bool, by_character: bool, output: Output
) -> None:
    """Writes `content`, which is padded, for each chosen part, and then the part itself if it `keeps` them."""
    start = at = 0
    size, dropped = len(content) - PADDING, not keeps
    for part in range(len(ends)):
        end, is_chosen = signed(ends[part]), chosen[part]
        # Copying nothing is cheaper than a branch that cannot be predicted.
        at = copy(output.text, at, content, 0, size * is_chosen)
        at = copy(output.text, at, text, start, (end - start) * (1 - (is_chosen & dropped)))
        if len(output.edits) and is_chosen:
            _note_rewrite(output, text, start, end, size, keeps, by_character)
        output.ends[part], start = at, end
    output.progress[WRITTEN], output.progress[SEGMENT], output.progress[CHANGED] = at, len(ends), 1


@inlined
def _note_rewrite(
    output: Output, text: Bytes, start: int, end: int, size: int, keeps: bool, by_character: bool
) -> None:
    """To tokenizers, a prefix stands for the part's first character, and a replacement for its last."""
    if not (by_character and size and start < end):
        note(output, start, start if keeps else end, size)
    elif keeps:
        first_size = character_size(text[start])
        note(output, start, start + first_size, size + first_size)
    else:
        last_start = character_start(text, end - 1)
        note(output, start, last_start, 0)
        note(output, last_start, end, size)


@kernel
def choose_unprefixed(text: Bytes, ends: Ints, ids: Ints, prefix: Bytes, chosen: Flags) -> None:
    """The plain segments that are not empty and do not start with `prefix`. With no prefix, all of those."""
    start = 0
    for segment in range(len(ends)):
        end, same = signed(ends[segment]), 0
        while same < min(len(prefix), end - start) and text[unsigned(start + same)] == prefix[same]:
            same += 1
        chosen[segment] = ids[segment] == PLAIN and end > start and (same < len(prefix) or not len(prefix))
        start = end


@kernel
def choose_edges(text: Bytes, ends: Ints, ids: Ints, at_start: bool, only_spaces: bool, parts: Parts) -> None:
    """Two parts for each segment, of which one is the whitespace at its start or its end."""
    start = 0
    for segment in range(len(ends)):
        end = signed(ends[segment])
        if at_start:
            cut = skip_whitespace(text, start, end)
        elif not only_spaces:
            cut = skip_whitespace_back(text, end, start)
        else:
            cut = end
            while cut > start and text[cut - 1] == SPACE:
                cut -= 1
        is_plain = ids[segment] == PLAIN
        parts.ends[2 * segment], parts.chosen[2 * segment] = cut, is_plain and at_start and cut > start
        parts.ends[2 * segment + 1], parts.chosen[2 * segment + 1] = end, is_plain and not at_start and cut < end
        parts.totals[segment], start = 2 * segment + 2, end


@kernel
def choose_extra_spaces(text: Bytes, ends: Ints, ids: Ints, parts: Parts) -> None:
    """The spaces that open a segment or follow another."""
    start = count = 0
    for segment in range(len(ends)):
        end = signed(ends[segment])
        position = start if ids[segment] == PLAIN else end
        while position < end:
            run_end = position
            while run_end < end and text[unsigned(run_end)] == SPACE:
                run_end += 1
            if run_end > position:
                parts.ends[count], parts.chosen[count] = position, False
                parts.ends[count + 1], parts.chosen[count + 1] = run_end, True
                count += 2
            position = _next_second_space(text, run_end, end)
        parts.ends[count], parts.chosen[count] = end, False
        count += 1
        parts.totals[segment], start = count, end


@inlined
def _next_second_space(text: Bytes, position: int, end: int) -> int:
    while position + 64 <= end:
        spaces = bytes_at_least(text, position, SPACE) & ~bytes_at_least(text, position, SPACE + 1)
        seconds = spaces & spaces << 1
        if seconds:
            return position + trailing_zeros(seconds)
        position += 63
    for second in range(position + 1, end):
        if text[second - 1] == SPACE and text[second] == SPACE:
            return second
    return end


@kernel
def pick_lasts(values: Ints, totals: Ints, lasts: Ints) -> None:
    for index in range(len(totals)):
        lasts[index] = values[totals[index] - 1] if totals[index] else 0


@kernel
def list_words(parts: Parts, ids: Ints, cuts: Flags, word_ends: Ints, word_ids: Ints, totals: Ints) -> None:
    """Makes the parts words, none of them empty. `totals` counts them up to the end of each segment.

    Two neighbours stay apart if `cuts[2 * chosen + next chosen]`.
    """
    first = count = done = 0
    for segment in range(len(ids)):
        last = signed(parts.totals[segment])
        for part in range(first, last):
            end = signed(parts.ends[unsigned(part)])
            is_cut = part + 1 == last or cuts[2 * parts.chosen[unsigned(part)] + parts.chosen[unsigned(part + 1)]]
            is_word = is_cut & (end > done)
            word_ends[unsigned(count)], word_ids[unsigned(count)] = end, ids[segment]
            count, done = count + is_word, end if is_word else done
        totals[segment], first = count, last
