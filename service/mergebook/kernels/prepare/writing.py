"""Code points -> UTF-8."""

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.intrinsics import bytes_at_least, count_ones, store_word
from mergebook.kernels.jit import inlined, kernel, signed, unsigned

PADDING = 64


@inlined
def encoded_size(code: int) -> int:
    return 1 + int(code >= 0x80) + int(code >= 0x800) + int(code >= 0x10000)


@inlined
def write_character(target: Bytes, at: int, code: int) -> int:
    """Returns where it ends."""
    tail = encoded_size(code) - 1
    target[at] = (0x00, 0xC0, 0xE0, 0xF0)[tail] | code >> 6 * tail
    for offset in range(1, tail + 1):
        target[at + offset] = 0x80 | code >> 6 * (tail - offset) & 0x3F
    return at + tail + 1


@kernel
def spell_bytes(text: Bytes, spellings: Longs, spelled: Bytes, ends: Ints) -> int:
    """Writes each byte as a character of one or two bytes, and moves `ends` along. Returns the new size.

    `spellings` has the UTF-8 of each as a word. `spelled` needs PADDING to spare.
    """
    start = at = 0
    for segment in range(len(ends)):
        end = signed(ends[segment])
        for position in range(start, end):
            spelling = spellings[text[unsigned(position)]]
            store_word(spelled, at, spelling)
            at += 1 + (spelling >> 15)
        ends[segment], start = at, end
    return at


@kernel
def unspell_positions(spelled: Bytes, positions: Ints) -> None:
    """In place: ascending positions become the number of characters before them. `spelled` has PADDING to spare."""
    block = leads = 0  # The two-byte characters before this block.
    for index in range(len(positions)):
        position = signed(positions[index])
        while block + 64 <= position:
            leads += count_ones(bytes_at_least(spelled, block, 0xC0))
            block += 64
        within = bytes_at_least(spelled, block, 0xC0) & ~(-1 << position - block)
        positions[index] = position - leads - count_ones(within)
