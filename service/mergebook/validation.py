"""Checks options against their schema, and says what is wrong in the same words for a request and for a call."""

import re
from difflib import get_close_matches
from typing import TypeVar, get_args, get_type_hints

import msgspec
from msgspec import Struct

from mergebook.errors import Invalid

S = TypeVar("S", bound=Struct)

# JSON integers have no bound, and those of databases and kernels do.
MAX_INT = 2**31 - 1


def checked(schema: type[S], /, **options: object) -> S:
    """The keyword arguments of a library call, as a route would have got them."""
    try:
        return msgspec.convert(msgspec.to_builtins(options, enc_hook=as_builtin), schema)
    except msgspec.ValidationError as error:
        raise explained(error, schema) from None


def as_builtin(value: object) -> object:
    """Lets numpy's arrays and numbers, and the message objects of OpenAI's client, stand for plain values."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if not hasattr(value, "tolist"):
        raise Invalid(f"A {type(value).__name__} was given where only text, numbers, lists and dicts can be.")
    return value.tolist()


def explained(error: msgspec.ValidationError, schema: type[Struct], if_missing: str = "Add it.") -> Invalid:
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", str(error), re.DOTALL):
        fields = schema.__struct_encode_fields__
        likely = get_close_matches(unknown[1][:100], fields, 1)
        cure = f"Did you mean `{likely[0]}`?" if likely else f"The fields are: {', '.join(fields) or 'none'}."
        return Invalid(f"Unknown field `{unknown[1]}`. {cure}", "unknown_field")
    if missing := re.fullmatch(r"Object missing required field (.*)", str(error)):
        return Invalid(f"The field {missing[1]} is required. {if_missing}", "missing_field")
    if choice := re.fullmatch(r"Invalid enum value .* - at `\$\.(\w+)(\[\d+\])?`", str(error), re.DOTALL):
        choices = dict.fromkeys(_choices(get_type_hints(schema)[choice[1]]))
        return Invalid(f"{error}. Choose from: {', '.join(choices)}.")
    return Invalid(f"{error}.")


def _choices(hint: object) -> list[str]:
    """The values of a Literal, which may be optional or in a list."""
    return [hint] if isinstance(hint, str) else [value for part in get_args(hint) for value in _choices(part)]
