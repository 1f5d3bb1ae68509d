"""JSONL: one document to a line."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import as_array

# Faults that the parser's own message hides.
_CURES = {
    rb"^\xef\xbb\xbf": "It starts with a BOM, as when files are joined. Send them as separate files.",
    rb"\}\r\{": "Its lines end in CR alone. Save it with LF or CRLF.",
    rb"[:,\[] ?(NaN|-?Infinity)[,}\]]": "JSON has no NaN or Infinity. Write null.",
    rb"(?i)\\ud[89ab]..(?!\\ud[c-f])": "It has half of a surrogate pair, which is no character. Remove it.",
}


def whole_lines(blocks: Iterable[bytes], max_line_bytes: int) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines, each with the number of its first line."""
    number, unfinished, size = 1, list[bytes | memoryview](), 0
    for block in blocks:
        end = block.rfind(b"\n") + 1
        if end:
            yield number, b"".join([*unfinished, memoryview(block)[:end]])
            number += int(np.count_nonzero(as_array(block) == ord("\n")))
            unfinished, size = [], 0
        unfinished.append(block[end:])
        size += len(block) - end
        if size > max_line_bytes:
            raise TooLarge(f"Line {number} is over {max_line_bytes} bytes long. JSONL has one document on each line.")
    yield number, b"".join(unfinished)


def documents_of(lines: bytes, text_field: str, first_line: int) -> list[str]:
    """Blank lines are skipped."""
    decode, texts, start, number = _decoder(text_field).decode, [], 0, first_line
    view = memoryview(lines)
    while start < len(lines):
        end = lines.find(b"\n", start) + 1 or len(lines)
        try:
            texts.append(decode(view[start:end]).text)
        except (ValueError, RecursionError) as error:
            if not lines[start:end].isspace():
                detail = f"Line {number} is not a JSON object with a string `{text_field}`: {error}."
                raise Invalid(f"{detail} {_cure(lines[start:end])}", "bad_line") from None
        start, number = end, number + 1
    return texts


def _cure(line: bytes) -> str:
    found = (cure for sign, cure in _CURES.items() if re.search(sign, line))
    return next(found, "JSONL has one on each line; `text_field` names the field.")


@lru_cache(maxsize=64)
def _decoder(text_field: str) -> msgspec.json.Decoder[Any]:
    try:
        return msgspec.json.Decoder(msgspec.defstruct("Line", [("text", str)], rename={"text": text_field}, gc=False))
    except ValueError:
        raise Invalid("`text_field` cannot hold a quote, a backslash or a control character.") from None
