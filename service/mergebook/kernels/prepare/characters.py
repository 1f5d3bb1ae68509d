"""Replaces characters by a table, passing over most that it does not change 64 bytes at a time.

Every normalizer that maps characters runs on this. One whose result can depend on a character's neighbours flags such
characters in its table. The pass then stops there, and goes on once the normalizer has dealt with them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.byte_ranges import bytes_within
from mergebook.kernels.intrinsics import load_word, trailing_zeros
from mergebook.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.output import CHANGED, READ, SEGMENT, WRITTEN, Output, append, copy, note
from mergebook.kernels.utf8 import character_at, character_before, character_size, code_point

CHANGES = 1  # It has a replacement.
STOPS = 2  # The pass stops at it.
LEADS, JOINS = 4, 8  # The pass stops at one that leads if the next one joins.
SIZE_SHIFT, PLACE_SHIFT = 4, 32  # Where an entry has its replacement's size, and its place in `replacements`.
PAGE_BITS = 8


class CharacterTable(NamedTuple):
    pages: NDArray[np.uint16]  # Code points share their entries by the page.
    entries: Longs
    replacements: Bytes
    # These changes are too common to stop for, so they are made afterwards, by vector.
    lowers_ascii: bool
    blanks_lines: bool  # Tabs and line feeds become spaces.
    first_bytes: int  # Ranges around those of the characters that need looking up.


@inlined
def entry_of(table: CharacterTable, code: int) -> int:
    page = signed(table.pages[unsigned(code >> PAGE_BITS)])
    return signed(table.entries[unsigned(page << PAGE_BITS | code & (1 << PAGE_BITS) - 1)])


@kernel
def map_characters(text: Bytes, ends: Ints, ids: Ints, table: CharacterTable, output: Output) -> None:
    map_until_stop(text, ends, ids, table, output)


@subroutine
def map_until_stop(text: Bytes, ends: Ints, ids: Ints, table: CharacterTable, output: Output) -> tuple[int, int]:
    """Goes on from `progress[READ]` to the next stop, and gives the span of its segment. At the end that is empty."""
    progress = output.progress
    while progress[SEGMENT] < len(ends):
        segment = progress[SEGMENT]
        last = signed(ends[segment])
        if ids[segment] == PLAIN:
            _map_run(text, last, table, output)
        else:
            append(output, text, progress[READ], last - progress[READ])
            progress[READ] = last
        if progress[READ] < last:
            return signed(ends[segment - 1] if segment else 0), last
        output.ends[segment] = progress[WRITTEN]
        progress[SEGMENT] += 1
    return 0, 0


@subroutine
def map_one(text: Bytes, table: CharacterTable, output: Output) -> None:
    """For a character at which the pass stopped, but that is on its own after all."""
    start = output.progress[READ]
    code, end = character_at(text, start)
    entry = entry_of(table, code)
    if entry & CHANGES:
        output.progress[WRITTEN] = _replace(table, entry, start, end, output, output.progress[WRITTEN])
    else:
        append(output, text, start, end - start)
    output.progress[READ] = end


@inlined
def _map_run(text: Bytes, last: int, table: CharacterTable, output: Output) -> None:
    """Unchanged text is copied only when a change, a stop or the end is reached."""
    block = copied = signed(output.progress[READ])
    first = at = signed(output.progress[WRITTEN])
    stop = last
    while block < stop:
        candidates = bytes_within(table.first_bytes, text, block, last)
        while candidates:
            start = block + trailing_zeros(candidates)
            candidates &= candidates - 1
            code, end = _candidate_at(text, start)
            entry = entry_of(table, code)
            if not entry & (CHANGES | STOPS | JOINS):
                continue
            if entry & JOINS and start > copied:
                before, before_start = character_before(text, start)
                if entry_of(table, before) & LEADS:
                    stop = before_start
                    break
            if entry & STOPS or (entry & CHANGES and entry & LEADS and _joins(text, end, last, table)):
                stop = start
                break
            if entry & CHANGES:
                at = copy(output.text, at, text, copied, start - copied)
                at, copied = _replace(table, entry, start, end, output, at), end
        block += 64
    at = copy(output.text, at, text, copied, stop - copied)
    output.progress[READ], output.progress[WRITTEN] = stop, at
    if table.lowers_ascii or table.blanks_lines:
        _fold_ascii(output.text[first:at], table.lowers_ascii, table.blanks_lines)
        output.progress[CHANGED] = 1


@inlined
def _candidate_at(text: Bytes, start: int) -> tuple[int, int]:
    """Its code point and its end, without a branch on its size."""
    if start + 8 > len(text) or text[unsigned(start)] < 0x80:
        return character_at(text, start)
    word = load_word(text, start)
    return code_point(word), start + character_size(word & 0xFF)


@inlined
def _joins(text: Bytes, position: int, last: int, table: CharacterTable) -> bool:
    return position < last and bool(entry_of(table, character_at(text, position)[0]) & JOINS)


@subroutine
def _fold_ascii(text: Bytes, lowers: bool, blanks_lines: bool) -> None:
    capitals, line_bytes = np.uint8(26 * lowers), np.uint8(2 * blanks_lines)
    for position in range(len(text)):
        byte = text[position]
        lowered = np.uint8(byte | 0x20) if np.uint8(byte - 0x41) < capitals else byte
        text[position] = np.uint8(0x20) if np.uint8(byte - 0x09) < line_bytes else lowered


@inlined
def _replace(table: CharacterTable, entry: int, start: int, end: int, output: Output, at: int) -> int:
    size = (entry & (1 << PLACE_SHIFT) - 1) >> SIZE_SHIFT
    output.progress[CHANGED] = 1
    if size != 1 or end - start != 1:  # One byte for another moves no offset.
        note(output, start, end, size)
    return copy(output.text, at, table.replacements, entry >> PLACE_SHIFT, size)
