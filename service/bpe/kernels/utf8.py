"""Single characters of text that is known to be valid UTF-8."""

from service.bpe.arrays import Bytes
from service.bpe.kernels.jit import inlined, signed


@inlined
def character_at(text: Bytes, position: int) -> tuple[int, int]:
    """The code point that starts at `position`, and where the next one starts."""
    lead = signed(text[position])
    if lead < 0x80:
        return lead, position + 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> size)
    for offset in range(1, size):
        code = code << 6 | signed(text[position + offset]) & 0x3F
    return code, position + size


@inlined
def character_before(text: Bytes, position: int) -> tuple[int, int]:
    """The code point that ends at `position`, and where it starts."""
    start = position - 1
    while text[start] & 0xC0 == 0x80:
        start -= 1
    return character_at(text, start)[0], start
