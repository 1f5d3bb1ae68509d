"""Ids and offsets as JSON text."""

import re

import numpy as np

from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.finish import digits
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.decoder import unknown_id

_NESTED = re.compile(rb"\s*\[\s*\[")
_INTEGER = re.compile(rb"-?[1-9][0-9]{0,99}(?![0-9.eE])")
_BYTES_PER_VALUE = 11  # Nine digits, a comma and a bracket.


def to_json(values: Ints, ends: Ints, nested: bool) -> memoryview:
    """A list for each end; if `nested`, inside one more list. `values` may have two columns."""
    out = np.empty(_BYTES_PER_VALUE * values.size + 3 * len(ends) + 2 + digits.PADDING, np.uint8)
    size = digits.write_lists(values.reshape(-1), ends, values.ndim == 2, out[1:])
    if not nested:
        return out[1:size].data
    size = max(size, 1)
    out[0], out[size] = b"[]"
    return out[: size + 1].data


def from_json(well_formed: bytes | memoryview, max_lists: int, field: str = "ids") -> Ints | Batch:
    """Reads a list of ids, or a list of such lists."""
    text = b"".join((well_formed, bytes(digits.PADDING)))
    lists = text.count(b"[") - 1 if _NESTED.match(text) else 0
    if lists > max_lists:
        raise TooLarge(f"`{field}` holds more than {max_lists} lists. Send them in several requests.")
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
