"""Takes one string field out of each line of JSONL, unescaped, without making an object.

It accepts only valid JSON in valid UTF-8, and not all of that: the caller hands a block that it declines to a general
parser, which also words the errors. Positions are handed on from step to step, and DECLINED ends the block.
"""

from string import hexdigits

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.corpus.windows import WINDOW, bytes_equal, is_utf8
from mergebook.kernels.intrinsics import bytes_at_least, copy_16_bytes, load_word, trailing_zeros
from mergebook.kernels.jit import inlined, kernel, subroutine, unsigned

DECLINED = -1
PADDING = b"\n" * (WINDOW + 8)  # Must follow the lines. A line end stops every step, so none reads past it.

_PADDING_BYTES = len(PADDING)
_NEWLINE, _QUOTE, _BACKSLASH, _COMMA, _COLON = b'\n"\\,:'
_OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END = b"{}[]"
_SPACE, _TAB, _RETURN, _MINUS, _PLUS, _POINT, _ZERO, _E, _U = b" \t\r-+.0eu"
_NULL, _TRUE, _FALSE = (int.from_bytes(word, "little") for word in (b"null", b"true", b"false"))
_ESCAPES = dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t', strict=True))
_UNESCAPED = np.array([_ESCAPES.get(letter, DECLINED) for letter in range(256)])
_HEX_DIGITS = np.array([int(chr(byte), 16) if chr(byte) in hexdigits else DECLINED for byte in range(256)])
_LOWERCASE = 0x20


@kernel
def read_lines(lines: Bytes, field: Bytes, texts: Bytes, ends: Ints, rows: Ints, nulls: Ints) -> tuple[int, int]:
    """Joins the strings in `texts`, and notes where each ends, its line from 0, and which of them are null.

    Gives how many there are, and how many nulls.
    """
    stop = len(lines) - _PADDING_BYTES
    if not is_utf8(lines, stop):
        return DECLINED, 0
    at = line = used = found = null_count = 0
    while at < stop:
        at = _after_space(lines, at)
        if lines[at] != _NEWLINE:
            at, used, is_null = _read_object(lines, at, field, texts, used)
            if at == DECLINED or lines[at] != _NEWLINE:
                return DECLINED, 0
            ends[found], rows[found] = used, line
            if is_null:
                nulls[null_count] = found
                null_count += 1
            found += 1
        at += 1
        line += 1
    return found, null_count


@subroutine
def _read_object(lines: Bytes, at: int, field: Bytes, texts: Bytes, used: int) -> tuple[int, int, bool]:
    """Appends the field's string to `texts`. Other strings are written after it, and forgotten."""
    has_field = is_null = False
    opener = _OBJECT
    while at != DECLINED and lines[at] == opener:
        opener = _COMMA
        at, key_end = _read_key(lines, at + 1, texts, used)
        if at == DECLINED:
            break
        if not _equals(texts, used, key_end, field):
            at = _after_value(lines, at, texts, used)
        elif has_field:
            at = DECLINED
        elif _spells(lines, at, _NULL, 4):
            at, has_field, is_null = _after_space(lines, at + 4), True, True
        else:
            at, used = read_string(lines, at, texts, used)
            has_field = True
    if at == DECLINED or not has_field or lines[at] != _OBJECT_END:
        return DECLINED, used, False
    return _after_space(lines, at + 1), used, is_null


@subroutine
def _after_value(lines: Bytes, at: int, spare: Bytes, used: int) -> int:
    nesting = 1  # Below this leading 1, a bit for each open container: 1 for an object, 0 for an array.
    while at != DECLINED and nesting < 1 << 62:
        if lines[at] == _OBJECT or lines[at] == _ARRAY:
            nesting = 2 * nesting + int(lines[at] == _OBJECT)
            at = _after_space(lines, at + 1)
            if lines[at] != _closer(nesting):
                at = _read_key(lines, at, spare, used)[0] if nesting & 1 else at
                continue
        elif lines[at] == _QUOTE:
            at = read_string(lines, at, spare, used)[0]
        else:
            at = _after_atom(lines, at)
        while at != DECLINED and nesting > 1 and lines[at] == _closer(nesting):
            at, nesting = _after_space(lines, at + 1), nesting >> 1
        if at == DECLINED or nesting == 1:
            return at
        if lines[at] != _COMMA:
            break
        at = _read_key(lines, at + 1, spare, used)[0] if nesting & 1 else _after_space(lines, at + 1)
    return DECLINED


@inlined
def _closer(nesting: int) -> int:
    return _OBJECT_END if nesting & 1 else _ARRAY_END


@subroutine
def _read_key(lines: Bytes, at: int, target: Bytes, used: int) -> tuple[int, int]:
    """Where its value starts, and where the key ends in `target`."""
    at, used = read_string(lines, _after_space(lines, at), target, used)
    if at == DECLINED or lines[at] != _COLON:
        return DECLINED, used
    return _after_space(lines, at + 1), used


@subroutine
def read_string(lines: Bytes, at: int, target: Bytes, used: int) -> tuple[int, int]:
    """Where the next token starts, and where the string ends in `target`."""
    if lines[at] != _QUOTE:
        return DECLINED, used
    at += 1
    while True:
        for offset in range(0, WINDOW, 16):
            copy_16_bytes(target, used + offset, lines, at + offset)
        controls = ~bytes_at_least(lines, at, _SPACE)
        stops = controls | bytes_equal(lines, at, _QUOTE) | bytes_equal(lines, at, _BACKSLASH)
        plain = trailing_zeros(stops)
        at, used = at + plain, used + plain
        if not stops:
            continue
        if lines[unsigned(at)] != _BACKSLASH:
            return _after_space(lines, at + 1) if lines[unsigned(at)] == _QUOTE else DECLINED, used
        while lines[unsigned(at)] == _BACKSLASH:
            point, at = _escape_at(lines, at)
            if point == DECLINED:
                return DECLINED, used
            used = _put_character(target, used, point)


@inlined
def _escape_at(lines: Bytes, at: int) -> tuple[int, int]:
    """The code point, and where the escape ends."""
    letter = lines[unsigned(at + 1)]
    if letter != _U:
        return _UNESCAPED[letter], at + 2
    high = _hex_at(lines, at + 2)
    if not 0xD800 <= high < 0xE000:
        return high, at + 6
    low = _hex_at(lines, at + 8)
    if high < 0xDC00 <= low < 0xE000 and lines[at + 6] == _BACKSLASH and lines[at + 7] == _U:
        return 0x10000 + (high - 0xD800 << 10) + low - 0xDC00, at + 12
    return DECLINED, at


@inlined
def _hex_at(lines: Bytes, at: int) -> int:
    value = 0
    for offset in range(4):
        value = value << 4 | _HEX_DIGITS[lines[unsigned(at + offset)]]
    return max(value, DECLINED)


@inlined
def _put_character(target: Bytes, at: int, point: int) -> int:
    if point < 0x80:
        target[unsigned(at)] = point
        return at + 1
    following = 1 + int(point >= 0x800) + int(point >= 0x10000)
    target[unsigned(at)] = (0xFF80 >> following | point >> 6 * following) & 0xFF
    for offset in range(following):
        target[unsigned(at + following - offset)] = 0x80 | (point >> 6 * offset & 0x3F)
    return at + following + 1


@subroutine
def _after_atom(lines: Bytes, at: int) -> int:
    """A number, true, false or null."""
    if _spells(lines, at, _NULL, 4) or _spells(lines, at, _TRUE, 4):
        return _after_space(lines, at + 4)
    if _spells(lines, at, _FALSE, 5):
        return _after_space(lines, at + 5)
    at += int(lines[at] == _MINUS)
    at = at + 1 if lines[at] == _ZERO else _after_digits(lines, at)
    if at != DECLINED and lines[at] == _POINT:
        at = _after_digits(lines, at + 1)
    if at != DECLINED and lines[at] | _LOWERCASE == _E:
        has_sign = lines[at + 1] == _MINUS or lines[at + 1] == _PLUS
        at = _after_digits(lines, at + 1 + int(has_sign))
    return at if at == DECLINED else _after_space(lines, at)


@inlined
def _after_digits(lines: Bytes, start: int) -> int:
    at = start
    while _ZERO <= lines[at] <= _ZERO + 9:
        at += 1
    return at if at > start else DECLINED


@inlined
def _after_space(lines: Bytes, at: int) -> int:
    while lines[at] == _SPACE or lines[at] == _TAB or lines[at] == _RETURN:
        at += 1
    return at


@inlined
def _spells(lines: Bytes, at: int, word: int, size: int) -> bool:
    return load_word(lines, at) & ~(-1 << 8 * size) == word


@inlined
def _equals(texts: Bytes, start: int, end: int, field: Bytes) -> bool:
    if end - start != len(field):
        return False
    same = 0
    while same < len(field) and texts[start + same] == field[same]:
        same += 1
    return same == len(field)
