"""Code points -> UTF-8."""

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import inlined, kernel, signed, unsigned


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
def spell_bytes(text: Bytes, codes: Ints, spelled: Bytes, ends: Ints) -> int:
    """Writes each byte as the character that `codes` has for it, and moves `ends` along. Returns the new size."""
    start = at = 0
    for segment in range(len(ends)):
        end = signed(ends[segment])
        for position in range(start, end):
            at = write_character(spelled, at, signed(codes[text[unsigned(position)]]))
        ends[segment], start = at, end
    return at


@kernel
def unspell_positions(spelled: Bytes, positions: Ints) -> None:
    """In place: ascending positions become the number of characters before them."""
    start = characters = 0
    for index in range(len(positions)):
        end = signed(positions[index])
        for position in range(start, end):
            characters += int(spelled[unsigned(position)] & 0xC0 != 0x80)
        positions[index], start = characters, end
