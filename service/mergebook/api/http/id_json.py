"""Ids and offsets as JSON text."""

import re
from collections.abc import Iterator

import numpy as np
from msgspec import Raw

from mergebook.api.http.replies import Stream
from mergebook.api.schemas.tokens import MAX_BATCH
from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.finish import digits
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.decoder import unknown_id

_NESTED = re.compile(rb"\s*\[\s*\[")
_INTEGER = re.compile(rb"-?[1-9][0-9]{0,99}(?![0-9.eE])")
_BYTES_PER_VALUE = 11  # Nine digits, a comma and a bracket.
_VALUES_AT_ONCE = 1 << 18


def to_json(values: Ints, ends: Ints, nested: bool) -> memoryview | Stream:
    """A list for each end; if `nested`, inside one more list. `values` may have two columns."""
    if values.size <= _VALUES_AT_ONCE:
        return _lists(values, ends, nested)
    # A comma or a bracket follows each value. A list or a pair also has its first bracket and a comma.
    lists = len(ends) + len(values) * (values.ndim == 2)
    empty = int(np.count_nonzero(Batch(values, ends).counts() == 0))
    size = digits.count_digits(values.reshape(-1)) + values.size + 2 * lists + empty - 1 + 2 * nested
    return Stream(size, _lists_in_blocks(values, ends, nested))


def _lists(values: Ints, ends: Ints, nested: bool) -> memoryview:
    out = np.empty(_BYTES_PER_VALUE * values.size + 3 * len(ends) + 2 + digits.PADDING, np.uint8)
    size = digits.write_lists(values.reshape(-1), ends, values.ndim == 2, out[1:])
    if not nested:
        return out[1:size].data
    size = max(size, 1)
    out[0], out[size] = b"[]"
    return out[: size + 1].data


def _lists_in_blocks(values: Ints, ends: Ints, nested: bool) -> Iterator[bytes]:
    """Each block is written as lists of its own. Its outer brackets then go, since the next continues its last list."""
    step, first, opening = _VALUES_AT_ONCE // values.ndim, 0, b"[[" if nested else b"["
    for start in range(0, len(values), step):
        stop = min(start + step, len(values))
        last = len(ends) - 1 if stop == len(values) else int(ends.searchsorted(np.int32(stop)))
        block = _lists(values[start:stop], np.minimum(ends[first : last + 1], stop) - start, False)
        yield b"".join((opening, block[1:-1]))
        first, opening = last, b"," if ends[last] > stop else b""
    yield b"]]" if nested else b"]"


def ids_from_json(well_formed: Raw, field: str = "ids") -> Ints | Batch:
    """Reads a list of ids, or a list of such lists."""
    text = b"".join((memoryview(well_formed), bytes(digits.PADDING)))
    lists = text.count(b"[") - 1 if _NESTED.match(text) else 0
    if lists > MAX_BATCH:
        raise TooLarge(f"`{field}` holds more than {MAX_BATCH} lists. Send them in several requests.")
    ids, ends = np.empty(len(text) // 2, np.int32), np.empty(lists, np.int32)
    count, rows, stop = digits.read_lists(as_array(text), ids, ends)
    if stop < len(well_formed):
        position = count - (int(ends[rows - 1]) if rows else 0)
        in_row = not lists or text.rfind(b"[", 0, stop) > text.rfind(b"]", 0, stop)
        if stop and in_row and (integer := _INTEGER.match(text, stop)):
            raise unknown_id(int(integer[0]), position, rows if lists else None)
        place = f"[{rows}]" * bool(lists) + f"[{position}]" * bool(stop and in_row)
        raise Invalid(f"`{field}{place}` has the wrong type. It must be a list of integers, or a list of such lists.")
    return Batch(ids[:count], ends) if lists else ids[:count]
