"""Finds the way through a request's JSON, and takes its texts out as UTF-8, without making an object.

These check only the strings, and leave the rest to a general parser. All but `most_values` need PADDING after the JSON.
"""

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.corpus.jsonl import DECLINED, PADDING, read_string
from mergebook.kernels.corpus.windows import WINDOW, bytes_equal, is_utf8
from mergebook.kernels.intrinsics import count_ones
from mergebook.kernels.jit import inlined, kernel

_PADDING_BYTES = len(PADDING)
_QUOTE, _COMMA, _OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END = b'",{}[]'
_SPACE, _TAB, _RETURN, _NEWLINE = b" \t\r\n"


@kernel
def most_values(json: Bytes) -> int:
    """Every value but the outermost follows a comma or an opening bracket."""
    count = WINDOW
    for at in range(0, len(json) - WINDOW, WINDOW):
        openers = bytes_equal(json, at, _ARRAY) | bytes_equal(json, at, _OBJECT)
        count += count_ones(openers | bytes_equal(json, at, _COMMA))
    return count


@kernel
def read_strings(json: Bytes, start: int, texts: Bytes, ends: Ints) -> tuple[int, int]:
    """Joins a string, or a list of strings, in `texts`. Gives where the next token starts, and how many there were."""
    is_list = json[start] == _ARRAY
    at, used = read_string(json, _after_space(json, start + int(is_list)), texts, 0)
    count = 0
    while at != DECLINED:
        ends[count] = used
        count += 1
        at = _after_space(json, at)
        if not is_list or json[at] != _COMMA:
            break
        at, used = read_string(json, _after_space(json, at + 1), texts, used)
    if at == DECLINED or (is_list and json[at] != _ARRAY_END) or not is_utf8(json[start:], at - start):
        return DECLINED, 0
    return at + int(is_list), count


@kernel
def after_member(json: Bytes, at: int, spare: Bytes) -> int:
    """From the start of a value in an object, to the comma or brace that follows it."""
    depth = 0
    while at != DECLINED and at < len(json) - _PADDING_BYTES:
        byte = json[at]
        if byte == _QUOTE:
            at = read_string(json, at, spare, 0)[0]
            continue
        closes = byte in (_OBJECT_END, _ARRAY_END)
        if depth == 0 and (closes or byte == _COMMA):
            return at
        depth += int(byte in (_OBJECT, _ARRAY)) - int(closes)
        at += 1
    return DECLINED


@inlined
def _after_space(json: Bytes, at: int) -> int:
    while at < len(json) - _PADDING_BYTES and json[at] in (_SPACE, _TAB, _RETURN, _NEWLINE):
        at += 1
    return at
