"""Lists of whole numbers to and from JSON. A general JSON library takes longer over ids than encoding does.

Eight digits are converted at once, one to each byte of a word, with the first digit lowest.
"""

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.intrinsics import load_word, store_word, trailing_zeros
from mergebook.kernels.jit import inlined, kernel, signed, unsigned

PADDING = 8
_OPEN, _CLOSE, _COMMA, _SPACE, _ZERO = b"[], 0"
_EACH_BYTE = 0x0101010101010101
_POWERS = (0, *(10**exponent for exponent in range(1, 9)))  # The least values of one to nine digits.


@kernel
def write_lists(values: Ints, ends: Ints, paired: bool, out: Bytes) -> int:
    """Write a list, and a comma, for each end. If `paired`, the items are lists of two values. Returns the size."""
    index = at = 0
    for end in ends:
        out[at], out[at + 1] = _OPEN, _COMMA
        at += 1 + int(index == end)
        while index < end:
            if paired:
                out[unsigned(at)] = _OPEN
                at = _write(values[unsigned(2 * index + 1)], out, _write(values[unsigned(2 * index)], out, at + 1))
                at = _close(out, at)
            else:
                at = _write(values[unsigned(index)], out, at)
            index += 1
        at = _close(out, at)
    return at


@kernel
def count_digits(values: Ints) -> int:
    total = 0
    for index in range(len(values)):
        for power in _POWERS:
            total += int(values[unsigned(index)] >= power)
    return total


@inlined
def _close(out: Bytes, at: int) -> int:
    """The bracket takes the place of the last comma."""
    out[unsigned(at - 1)], out[unsigned(at)] = _CLOSE, _COMMA
    return at + 1


@inlined
def _write(value: int, out: Bytes, at: int) -> int:
    """The digits of a value below a billion, and a comma."""
    if value >= 10**8:
        out[at] = _ZERO + value // 10**8
        digits, at, skipped = _digits(value % 10**8), at + 1, 0
    else:
        digits = _digits(signed(value))
        skipped = trailing_zeros(digits | 1 << 56) >> 3
    store_word(out, at, (digits + _ZERO * _EACH_BYTE) >> 8 * skipped)
    out[unsigned(at + 8 - skipped)] = _COMMA
    return at + 9 - skipped


@inlined
def _digits(value: int) -> int:
    """Split into fours, then twos, then ones. Each multiply and shift divides all parts at once."""
    high = value * 109951163 >> 40
    fours = high | (value - high * 10000) << 32
    high = fours * 10486 >> 20 & 0x0000007F0000007F
    twos = high | (fours - high * 100) << 16
    high = twos * 103 >> 10 & 0x000F000F000F000F
    return high | (twos - high * 10) << 8


@kernel
def read_lists(text: Bytes, values: Ints, ends: Ints) -> tuple[int, int, int]:
    """Read well-formed, padded JSON: a list of lists if `ends` has room for them, else one list.

    Returns how many values and inner lists were read, and where it stopped: at the padding, or at something that
    does not belong, which includes a number of eight digits or more.
    """
    count = rows = depth = at = 0
    value_depth = 2 if len(ends) else 1
    while at < len(text) - PADDING:
        word = load_word(text, at) ^ _ZERO * _EACH_BYTE
        size = trailing_zeros(word & 0x70 * _EACH_BYTE) >> 3  # Nothing that may follow a digit in JSON is 0x3A to 0x3F.
        if size:
            after = text[unsigned(at + min(size, 7))]
            if depth != value_depth or not ((after == _COMMA) | (after == _CLOSE) | (after <= _SPACE)):
                break
            values[unsigned(count)] = _value(word << 64 - 8 * size)
            count, at = count + 1, at + size + int(after == _COMMA)
            continue
        byte = text[unsigned(at)]
        if byte == _OPEN and depth < value_depth:
            depth += 1
        elif byte == _CLOSE:
            depth -= 1
            if depth:
                ends[rows] = count
                rows += 1
        elif byte > _SPACE and byte != _COMMA:
            break
        at += 1
    return count, rows, at


@inlined
def _value(digits: int) -> int:
    twos = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    fours = (twos * 100 + (twos >> 16)) & 0x0000FFFF0000FFFF
    return (fours * 10000 + (fours >> 32)) & 0xFFFFFFFF
