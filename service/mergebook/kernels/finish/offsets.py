"""Where tokens lie in their text."""

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import bytes_at_least, count_ones, load_word, trailing_zeros
from mergebook.kernels.jit import allocating_kernel, inlined, kernel, signed, unsigned
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.models.kind import width_of
from mergebook.kernels.prepare.whitespace import WHITESPACE, skip_whitespace
from mergebook.kernels.utf8 import character_end, character_start

# For each 64 bytes: the units before them, and a bit for each byte that starts a character, or a second unit.
BEFORE, FIRSTS, DOUBLES = range(3)
_EIGHT_SPACES = int.from_bytes(b" " * 8)
_MAY_BE_WHITESPACE = np.isin(np.arange(256), [chr(code).encode()[0] for code in WHITESPACE])  # By first byte.


@kernel
def byte_spans(
    text: Bytes,
    segment_ends: Ints,
    added_ids: Ints,
    ids: Ints,
    id_ends: Ints,
    widths: Ints,
    skips_whitespace: bool,
    spans: Ints,
) -> None:
    """Lays the tokens of each segment end to end, passing over whitespace if the model skips it."""
    index = at = 0
    for segment, id_end in enumerate(id_ends):
        end = signed(segment_ends[segment])
        if added_ids[segment] != PLAIN and index < id_end:
            spans[index, 0], spans[index, 1] = at, end  # It may have taken the whitespace around it.
            index += 1
        while index < id_end:
            if skips_whitespace:
                at = _after_whitespace(text, at, end)
            width = width_of(signed(ids[unsigned(index)]), widths)
            spans[unsigned(index), 0] = at
            at = min(at + width, end)
            # A token that is only the space before a word spans that word's first character.
            spans[unsigned(index), 1] = at if width or at == end else character_end(text, at + 1)
            index += 1
        at = end


@inlined
def _after_whitespace(text: Bytes, at: int, end: int) -> int:
    if at + 8 <= end:  # Spaces are too common, and too irregular, for a branch.
        others = load_word(text, at) ^ _EIGHT_SPACES
        at += trailing_zeros(others) >> 3
    if at < end and _MAY_BE_WHITESPACE[text[unsigned(at)]]:
        return skip_whitespace(text, at, end)
    return at


@kernel
def make_ascending(positions: Ints, origin: int) -> None:
    """In place. Each is raised to the one before it, and moved by `origin`."""
    highest = 0
    for index in range(len(positions)):
        highest = max(highest, positions[index])
        positions[index] = origin + highest


@allocating_kernel
def count_characters(text: Bytes, spans: Ints, astral_units: int) -> None:
    """Turn byte spans into character spans, in place, widening each to whole characters."""
    index = np.empty((len(text) // 64 + 1, 3), np.int64)
    last_block = np.zeros(64, np.uint8)
    for at in range(len(text) & 63):
        last_block[at] = text[(len(text) & -64) + at]
    units = 0
    for block in range(len(index)):
        firsts, astrals = _masks(text, 64 * block) if block < len(index) - 1 else _masks(last_block, 0)
        astrals *= astral_units - 1
        index[block, BEFORE], index[block, FIRSTS], index[block, DOUBLES] = units, firsts, astrals
        units += count_ones(firsts) + count_ones(astrals)
    for span in range(len(spans)):
        spans[span, 0] = _units_before(index, character_start(text, signed(spans[span, 0])))
        spans[span, 1] = _units_before(index, spans[span, 1])


@inlined
def _masks(text: Bytes, at: int) -> tuple[int, int]:
    """Which of 64 bytes start a character, and which start one of four bytes."""
    return ~bytes_at_least(text, at, 0x80) | bytes_at_least(text, at, 0xC0), bytes_at_least(text, at, 0xF0)


@inlined
def _units_before(index: Longs, position: int) -> int:
    block, earlier = unsigned(position >> 6), ~(-1 << (position & 63))
    within = count_ones(index[block, FIRSTS] & earlier) + count_ones(index[block, DOUBLES] & earlier)
    return signed(index[block, BEFORE] + within)
