"""Turns JSON, a query string or form fields into a schema, or says what is wrong with them."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar, get_origin, get_type_hints
from urllib.parse import parse_qsl

import msgspec
from msgspec import Struct

from mergebook.errors import Invalid, Malformed
from mergebook.validation import explained

S = TypeVar("S", bound=Struct)

_MAX_QUERY_FIELDS = 10_000


@cache
def _decoder(schema: type[Struct]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(schema)


def from_json(data: bytes, schema: type[S]) -> S:
    try:
        value: S = _decoder(schema).decode(data.removeprefix(BOM_UTF8))
    except msgspec.ValidationError as error:
        raise explained(error, schema) from None
    except msgspec.DecodeError as error:
        cure = "Send one JSON object, in UTF-8, with no lone surrogate such as \\ud83d."
        raise Malformed(f"{error if data else 'The body is empty'}. {cure}") from None
    except UnicodeDecodeError:
        raise Malformed("A string in the body is not UTF-8. Send JSON in UTF-8.") from None
    except RecursionError:
        raise Malformed("The JSON is nested too deeply. No request needs more than three levels.") from None
    return value


def query_pairs(query_string: str) -> list[tuple[str, str]]:
    try:
        query = query_string.encode("latin-1").decode()  # WSGI gives bytes as Latin-1.
        return parse_qsl(query, keep_blank_values=True, errors="strict", max_num_fields=_MAX_QUERY_FIELDS)
    except ValueError:
        raise Invalid(f"The query must be percent-encoded UTF-8 with at most {_MAX_QUERY_FIELDS} fields.") from None


def from_pairs(pairs: Iterable[tuple[str, str]], schema: type[S]) -> S:
    """A list is given by repeating its name, or as JSON."""
    lists = _list_fields(schema)
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in lists:
            values.setdefault(name, []).extend(_items(name, value))
        elif values.setdefault(name, value) != value:
            raise Invalid(f"`{name}` is given twice. Give it once.")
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


@cache
def _list_fields(schema: type[Struct]) -> set[str]:
    return {name for name, hint in get_type_hints(schema).items() if get_origin(hint) is list}
