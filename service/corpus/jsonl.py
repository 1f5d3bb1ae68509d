"""JSONL: one document to a line."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from service.bpe.arrays import as_array
from service.errors import Invalid, TooLarge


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
                raise Invalid(
                    f"{detail} JSONL has one on each line; `text_field` names the field.", "bad_line"
                ) from None
        start, number = end, number + 1
    return texts


@lru_cache(maxsize=64)
def _decoder(text_field: str) -> msgspec.json.Decoder[Any]:
    try:
        return msgspec.json.Decoder(msgspec.defstruct("Line", [("text", str)], rename={"text": text_field}, gc=False))
    except ValueError:
        raise Invalid("`text_field` cannot hold a quote, a backslash or a control character.") from None
