"""What all readers and writers share: text, numbered lines, JSON, and the ways to refuse."""

import re
from collections.abc import Iterator
from typing import Annotated, TypeVar

import msgspec

from mergebook.errors import Invalid
from mergebook.tokenizer.table import MAX_MERGES, MAX_VOCAB_SIZE

Document = TypeVar("Document")
Id = Annotated[int, msgspec.Meta(ge=0, lt=MAX_VOCAB_SIZE)]

MAX_LINES = 2 * MAX_MERGES
_UNKNOWN_TYPE = re.compile(r"Invalid value (?P<name>.+) - at `(?P<path>.+)\.type`")


def damaged(detail: str) -> Invalid:
    return Invalid(detail, "invalid_file")


def unsupported(part: str) -> Invalid:
    return Invalid(f"The file uses {part}, so Mergebook cannot give exactly its ids.", "unsupported_model")


def inexact(format: str, reason: str) -> Invalid:
    return Invalid(f"As {format}, this model would give other ids: {reason}. Use `format=mergebook`.", "inexact_export")


def inexact_json(reason: str) -> Invalid:
    return inexact("tokenizer.json", reason)


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")


def text_of(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise damaged(f"Line {line} is not UTF-8. Unpack the file if it is compressed, or save it as UTF-8.") from None


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, this takes no U+2028 in a token for a line end."""
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise damaged(f"The file has more than {MAX_LINES} lines.")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without the whitespace around them."""
    return enumerate(map(str.strip, lines_of(text)), 1)


def id_on_line(field: str, line: int) -> int:
    if not (len(field) < 10 and field.isascii() and field.isdigit() and int(field) < MAX_VOCAB_SIZE):
        raise damaged(f"On line {line}, {quoted(field)} is not an id from 0 to {MAX_VOCAB_SIZE - 1}.")
    return int(field)


def parse_json(text: str, type: type[Document]) -> Document:
    try:
        return msgspec.json.decode(text, type=type)
    except RecursionError:
        raise damaged("The JSON is nested too deeply.") from None
    except msgspec.ValidationError as error:
        if unknown := _UNKNOWN_TYPE.fullmatch(str(error)):
            raise unsupported(f"{unknown['name']} at `{unknown['path']}`") from None
        raise damaged(f"The file is not a valid vocabulary: {error}.") from None
    except msgspec.DecodeError as error:
        place = "" if "(byte " in str(error) else f" (byte {len(text.encode())})"
        raise damaged(f"The file is damaged or cut short: {error}{place}.") from None
