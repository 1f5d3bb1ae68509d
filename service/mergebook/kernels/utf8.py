"""Single characters of UTF-8 text."""

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.jit import inlined, signed, unsigned


@inlined
def character_size(lead: int) -> int:
    return 1 + int(lead >= 0xC0) + int(lead >= 0xE0) + int(lead >= 0xF0)


@inlined
def code_point(word: int) -> int:
    """The character of two to four bytes at the low end of `word`. Never past Unicode, whatever the bytes."""
    size = character_size(word & 0xFF)
    bits = (word & 0x7F >> size) << 18 | (word & 0x3F00) << 4 | (word >> 10 & 0xFC0) | (word >> 24 & 0x3F)
    return min(bits >> 6 * (4 - size), 0x10FFFF)


@inlined
def character_at(text: Bytes, position: int) -> tuple[int, int]:
    """The code point that starts at `position`, and where the next one starts."""
    word = signed(text[position])
    if word < 0x80:
        return word, position + 1
    size = character_size(word)
    for offset in range(1, size):
        word |= signed(text[position + offset]) << 8 * offset
    return code_point(word), position + size


@inlined
def character_before(text: Bytes, position: int) -> tuple[int, int]:
    """The code point that ends at `position`, and where it starts."""
    start = character_start(text, position - 1)
    return character_at(text, start)[0], start


@inlined
def is_inside_character(text: Bytes, position: int) -> bool:
    return position < len(text) and text[unsigned(position)] & 0xC0 == 0x80


@inlined
def character_start(text: Bytes, position: int) -> int:
    while is_inside_character(text, position):
        position -= 1
    return position


@inlined
def character_end(text: Bytes, position: int) -> int:
    """`position`, or the end of the character that it cuts."""
    while is_inside_character(text, position):
        position += 1
    return position
