"""Runs of Unicode's whitespace."""

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.jit import inlined, subroutine
from mergebook.kernels.utf8 import character_at, character_before, character_size

_SCATTERED = (0x20, 0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
WHITESPACE = (*range(0x09, 0x0E), *range(0x2000, 0x200B), *_SCATTERED)


@subroutine
def skip_whitespace(text: Bytes, position: int, limit: int) -> int:
    while position < limit and position + character_size(text[position]) <= limit:
        code, following = character_at(text, position)
        if not _is_whitespace(code):
            break
        position = following
    return position


@subroutine
def skip_whitespace_back(text: Bytes, position: int, limit: int) -> int:
    while position > limit:
        code, previous = character_before(text, position)
        if not _is_whitespace(code):
            break
        position = previous
    return position


@inlined
def _is_whitespace(code: int) -> bool:
    return not 0x20 < code < 0x85 and (0x09 <= code <= 0x0D or 0x2000 <= code <= 0x200A or code in _SCATTERED)
