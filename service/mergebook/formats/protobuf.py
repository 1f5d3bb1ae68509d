"""Just enough of the Protocol Buffers wire format for a SentencePiece model."""

import struct
from collections.abc import Iterable
from typing import TypeVar

from mergebook.errors import Invalid
from mergebook.formats.parsing import damaged
from mergebook.tokenizer.table import MAX_VOCAB_SIZE

Value = TypeVar("Value", int, bytes)

_VARINT, _SIZED, _FIXED_32 = 0, 2, 5
_FIXED_SIZES = {1: 8, _FIXED_32: 4}


class Message:
    """Fields by number: an int for a varint, bytes for anything else. `path` names the message in errors."""

    def __init__(self, data: bytes, path: str, max_fields: int = MAX_VOCAB_SIZE + 64) -> None:
        self._path = path
        self._fields: list[tuple[int, int | bytes]] = []
        position = 0
        while position < len(data):
            if len(self._fields) == max_fields:
                raise self._damaged(f"has more than {max_fields} fields")
            try:
                number, value, position = _field(data, position)
            except (IndexError, KeyError):
                raise self._damaged(f"is damaged or cut short at byte {position}") from None
            self._fields.append((number, value))
        self._last = dict(self._fields)

    def get(self, number: int, default: Value) -> Value:
        value = self._last.get(number, default)
        if not isinstance(value, type(default)):
            raise self._damaged(f"has the wrong type in field {number}")
        return value

    def text(self, number: int, default: str = "") -> str:
        try:
            return self.get(number, default.encode()).decode()
        except UnicodeDecodeError:
            raise self._damaged("holds text that is not UTF-8") from None

    def part(self, number: int, path: str) -> "Message":
        return Message(self.get(number, b""), path)

    def repeated(self, number: int) -> list[bytes]:
        return [value for key, value in self._fields if key == number and isinstance(value, bytes)]

    def _damaged(self, fault: str) -> Invalid:
        return damaged(f"Read as SentencePiece, {self._path} {fault}.")


def encoded(fields: Iterable[tuple[int, float | str | bytes]]) -> bytes:
    """A message, from its fields by number."""
    parts = []
    for number, value in fields:
        if isinstance(value, str | bytes):
            data = value.encode() if isinstance(value, str) else value
            parts += [_as_varint(number << 3 | _SIZED), _as_varint(len(data)), data]
        elif isinstance(value, int):
            parts += [_as_varint(number << 3 | _VARINT), _as_varint(value % 2**64)]
        else:
            parts += [_as_varint(number << 3 | _FIXED_32), struct.pack("<f", value)]
    return b"".join(parts)


def _as_varint(value: int) -> bytes:
    groups = bytearray()
    while value >= 0x80:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    groups.append(value)
    return bytes(groups)


def _field(data: bytes, position: int) -> tuple[int, int | bytes, int]:
    """Its number, its value, and where it ends."""
    key, position = _varint(data, position)
    if key & 7 == _VARINT:
        return key >> 3, *_varint(data, position)
    size, start = _varint(data, position) if key & 7 == _SIZED else (_FIXED_SIZES[key & 7], position)
    if start + size > len(data):
        raise IndexError
    return key >> 3, data[start : start + size], start + size


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        value, position = value | (byte & 0x7F) << shift, position + 1
        if byte < 0x80:
            return value, position
    raise IndexError
