"""Turns JSON, a query string or form fields into a schema, or says what is wrong with them."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl

import msgspec
from msgspec import Struct

from mergebook.api.http.body import SHORT_BYTES
from mergebook.api.http.long_text import TEXT_FIELDS, lift_texts, padded
from mergebook.cancellation import reserve
from mergebook.errors import Invalid, Malformed
from mergebook.kernels.arrays import as_array
from mergebook.kernels.corpus.jsonl import PADDING
from mergebook.kernels.request_json import most_values
from mergebook.validation import explained

S = TypeVar("S", bound=Struct)

_MAX_QUERY_FIELDS = 10_000
# A value that takes two bytes in JSON becomes an object, and is then copied once or twice.
_BYTES_PER_VALUE = 128
# So does a byte of a string, which may take four as a str. This sends to a helper what would hold the GIL for long.
_BYTES_PER_STRING_BYTE = 32


def from_json(data: bytes, schema: type[S]) -> S:
    """In a long body, a text comes as UTF-8 bytes in place of a str, and a list of texts as a `Joined`."""
    data, fields = data.removeprefix(BOM_UTF8), schema.__struct_fields__
    if len(data) <= SHORT_BYTES or TEXT_FIELDS.isdisjoint(fields):
        return _decoded(data, schema)
    data = padded(data)
    rest, lifted = lift_texts(data, fields)
    reserve(_BYTES_PER_VALUE * sum(len(texts.ends) for texts in lifted.values()))
    try:
        request = _decoded(rest, schema)
    except Malformed:
        return _decoded(data.removesuffix(PADDING), schema)  # Raises too, with the place in the whole body.
    del data, rest  # Before the texts are copied.
    for name, texts in lifted.items():
        setattr(request, name, texts.value())
    return request


def _decoded(data: bytes, schema: type[S]) -> S:
    if len(data) > SHORT_BYTES:
        reserve(max(_BYTES_PER_VALUE * most_values(as_array(data)), _BYTES_PER_STRING_BYTE * len(data)))
    try:
        return msgspec.json.decode(data, type=schema)
    except msgspec.ValidationError as error:
        raise explained(error, schema) from None
    except msgspec.DecodeError as error:
        cure = "Send one JSON object, in UTF-8, with no lone surrogate such as \\ud83d."
        raise Malformed(f"{error if data else 'The body is empty'}. {cure}") from None
    except UnicodeDecodeError:
        raise Malformed("A string in the body is not UTF-8. Send JSON in UTF-8.") from None
    except RecursionError:
        raise Malformed("The JSON is nested too deeply. No request needs more than three levels.") from None


def query_pairs(query_string: str) -> list[tuple[str, str]]:
    try:
        query = query_string.encode("latin-1").decode()  # WSGI gives bytes as Latin-1.
        return parse_qsl(query, keep_blank_values=True, errors="strict", max_num_fields=_MAX_QUERY_FIELDS)
    except ValueError:
        raise Invalid(f"The query must be percent-encoded UTF-8 with at most {_MAX_QUERY_FIELDS} fields.") from None


def from_pairs(pairs: Iterable[tuple[str, str]], schema: type[S]) -> S:
    """A list is given by repeating its name, or as JSON. An object is given as JSON."""
    lists, objects = _fields_of_type(schema, list), _fields_of_type(schema, dict)
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in lists:
            values.setdefault(name, []).extend(_items(name, value))
        elif values.setdefault(name, value) != value:
            raise Invalid(f"`{name}` is given twice. Give it once.")
    for name in objects & values.keys():
        values[name] = _object(name, values[name])
    try:
        return msgspec.convert(values, schema, strict=False)
    except msgspec.ValidationError as error:
        raise explained(error, schema, "Options go in the query, or in form fields before the first file.") from None


def _items(name: str, value: str) -> list[str]:
    try:
        items = msgspec.json.decode(value, type=list[str] | dict[str, int])
    except (msgspec.DecodeError, RecursionError):
        return [value]
    if isinstance(items, dict) and items:
        raise Invalid(f"`{name}` is a list here, not an object. Repeat the field, or give a JSON list.")
    return items if isinstance(items, list) else [value]


def _object(name: str, value: str) -> object:
    try:
        return msgspec.json.decode(value, type=dict)
    except (msgspec.DecodeError, RecursionError):
        raise Invalid(f"`{name}` must be a JSON object.") from None


@cache
def _fields_of_type(schema: type[Struct], container: type) -> set[str]:
    """Those that are such a container, or may be one."""
    hints = get_type_hints(schema).items()
    return {name for name, hint in hints if any(get_origin(each) is container for each in (hint, *get_args(hint)))}
