"""Keeps a very long text as UTF-8. As a `str`, a single emoji would make each of its characters take four bytes."""

import codecs
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

import msgspec

LONG_BYTES = 16 << 20
_SLICE_BYTES = 256 << 10
_LONGEST_CHARACTER = len(r"\ud83e\udd8a")


class Lifted(NamedTuple):
    text: bytes
    rest: bytes  # The JSON, with that text empty.


def lift_text(data: bytes, field: str) -> Lifted | None:
    """Takes a string out of a JSON object. Whatever is wrong with the JSON is left for its usual reader to report."""
    with suppress(ValueError, RecursionError):
        fields = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        string = memoryview(fields.get(field, b""))
        if bytes(string[:1]) == b'"' and len(string) > len(data) // 2:
            return Lifted(_unescaped(string[1:-1]), msgspec.json.encode(fields | {field: ""}))
    return None


def is_utf8(data: bytes) -> bool:
    slices = (data[start : start + _SLICE_BYTES] for start in range(0, len(data), _SLICE_BYTES))
    try:
        for _ in codecs.iterdecode(slices, "utf-8"):
            pass
    except UnicodeDecodeError:
        return False
    return True


def _unescaped(rest: memoryview) -> bytes:
    text = BytesIO()
    while rest:
        size, part = _first_slice(rest)
        text.write(part.encode())
        rest = rest[size:]
    return text.getvalue()


def _first_slice(string: memoryview) -> tuple[int, str]:
    """A cut inside a character or an escape leaves no valid string before it, so the first cut that does is right."""
    for size in range(_SLICE_BYTES, _SLICE_BYTES - _LONGEST_CHARACTER, -1):
        with suppress(ValueError):
            return size, msgspec.json.decode(b'"' + string[:size] + b'"', type=str)
    raise ValueError
