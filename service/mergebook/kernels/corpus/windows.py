"""Questions about a window of bytes, answered with a bit for each. Windows may reach past the text into padding."""

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.intrinsics import bytes_at_least
from mergebook.kernels.jit import inlined, subroutine
from mergebook.kernels.utf8 import is_inside_character

WINDOW = 64


@subroutine
def is_utf8(text: Bytes, stop: int) -> bool:
    """Each window starts with a character, and the next window takes over a few bytes before its end."""
    at = 0
    while at < stop:
        beyond_ascii = bytes_at_least(text, at, 0x80)
        if not beyond_ascii:
            at += WINDOW
            continue
        size = WINDOW - 4
        while size > WINDOW - 7 and is_inside_character(text, at + size):
            size -= 1
        if _faults(text, at, beyond_ascii) & ~(-2 << size):
            return False
        at += size
    return True


@inlined
def _faults(text: Bytes, at: int, beyond_ascii: int) -> int:
    """A bit for each byte of the window that UTF-8 does not allow there."""
    leads = bytes_at_least(text, at, 0xC0)
    of_three, of_four = bytes_at_least(text, at, 0xE0), bytes_at_least(text, at, 0xF0)
    misplaced = (beyond_ascii & ~leads) ^ (leads << 1 | of_three << 2 | of_four << 3)
    never_valid = (leads & ~bytes_at_least(text, at, 0xC2)) | bytes_at_least(text, at, 0xF5)
    from_90, from_a0 = bytes_at_least(text, at, 0x90), bytes_at_least(text, at, 0xA0)
    too_long = (bytes_equal(text, at, 0xE0) << 1 & ~from_a0) | (bytes_equal(text, at, 0xF0) << 1 & ~from_90)
    no_character = (bytes_equal(text, at, 0xED) << 1 & from_a0) | (bytes_equal(text, at, 0xF4) << 1 & from_90)
    return misplaced | never_valid | too_long | no_character


@inlined
def bytes_equal(text: Bytes, at: int, byte: int) -> int:
    return bytes_at_least(text, at, byte) & ~bytes_at_least(text, at, byte + 1)
