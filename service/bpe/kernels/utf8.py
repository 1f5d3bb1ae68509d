"""UTF-8, inside kernels."""

from service.bpe.kernels.jit import inlined


@inlined
def character_size(lead: int) -> int:
    return 1 + int(lead >= 0xC0) + int(lead >= 0xE0) + int(lead >= 0xF0)


@inlined
def code_point(word: int) -> int:
    """The character of two to four bytes at the low end of `word`. Never past Unicode, whatever the bytes."""
    size = character_size(word & 0xFF)
    bits = (word & 0x7F >> size) << 18 | (word & 0x3F00) << 4 | (word >> 10 & 0xFC0) | (word >> 24 & 0x3F)
    return min(bits >> 6 * (4 - size), 0x10FFFF)
