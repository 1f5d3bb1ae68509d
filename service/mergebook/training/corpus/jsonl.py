"""JSON documents: an object on each line, or one array of objects or strings.

Python's `json` decides what is valid. A kernel reads the usual lines without the GIL, and declines the others.
"""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from io import BytesIO
from itertools import chain, count

import numpy as np

from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import as_array
from mergebook.kernels.corpus.jsonl import DECLINED, PADDING, read_lines
from mergebook.tokenizer.joined import Joined
from mergebook.training.corpus.documents import Documents, Pending, Row, in_blocks
from mergebook.training.corpus.lines import whole_lines
from mergebook.training.corpus.naming import MEDIA_TYPES
from mergebook.training.corpus.source import DEFAULT_TEXT_FIELD, Source, holds_nul

_JSON = json.JSONDecoder(parse_int=float)  # No number is used, and a long integer would be refused.
_SPACE = re.compile(r"[ \t\r\n]*")
_AS_TEXT = f"To take the whole file as one text, give `--format text` or the type {MEDIA_TYPES['text']}."
_FORMS = f"A JSON corpus has one object on each line, or is one array. {_AS_TEXT}"
_SHORTEST_LINE = len('{"":""}\n')
_LONGEST_ATOM = len("-Infinity")


def read_json(source: Source, max_document_bytes: int) -> Iterator[Pending]:
    field = source.text_field or DEFAULT_TEXT_FIELD
    # UTF-8 is checked later, on the thread that parses it.
    blocks = source.blocks() if source.charset == "utf-8" else source.utf8_blocks()
    opening = b""
    while codecs.BOM_UTF8.startswith(opening.strip()) and len(opening) < 1024 and (block := next(blocks, b"")):
        opening += block
    opening = opening.removeprefix(codecs.BOM_UTF8)
    if b"\0" in opening:
        raise holds_nul()
    if opening.lstrip().startswith(b"["):
        yield from in_blocks(_Array(chain([opening], blocks), max_document_bytes).rows(field))
    else:
        for first_line, lines in whole_lines(chain([opening], blocks), max_document_bytes, PADDING):
            yield partial(_documents, lines, field, first_line + source.first_line - 1)


def _documents(lines: bytes, field: str, first_line: int) -> Documents:
    texts = np.empty(len(lines) + len(PADDING), np.uint8)
    ends, rows, nulls = np.empty((3, len(lines) // _SHORTEST_LINE), np.int32)
    key = as_array(field.encode(errors="surrogatepass"))
    found, null_count = read_lines(as_array(lines), key, texts, ends, rows, nulls)
    if found == DECLINED:
        return Documents.of(list(_rows_of_lines(lines, field, first_line)))
    text = texts[: ends[found - 1] if found else 0].tobytes()
    numbers = rows[:found] + np.int64(first_line)
    return Documents(Joined(text, ends[:found].copy()), numbers.data, nulls[:null_count].tolist())


def _rows_of_lines(lines: bytes, field: str, first_line: int) -> Iterator[Row]:
    for number, line in enumerate(BytesIO(lines), first_line):
        line = line.removeprefix(codecs.BOM_UTF8)  # Files that were joined bring one each.
        if not line.strip():
            continue
        try:
            record = _JSON.decode(line.decode())
        except UnicodeDecodeError:
            raise _not_utf8(f"Line {number}") from None
        except (ValueError, RecursionError) as error:
            cure = "Its lines end in CR alone. Save it with LF or CRLF." if b"}\r{" in line else _FORMS
            raise Invalid(f"Line {number} is not JSON: {_fault(error)}. {cure}", "bad_line") from None
        yield number, _text_of(record, field, f"Line {number}")


def _text_of(record: object, field: str, place: str) -> bytes | None:
    if not isinstance(record, dict):
        raise Invalid(f"{place} is not a JSON object. {_FORMS}", "bad_line")
    if field not in record:
        fields = ", ".join(f"`{name[:50]}`" for name in list(record)[:20]) or "none"
        detail = f"{place} has no field `{field}`. Its fields: {fields}. Name one in `text_field`. {_AS_TEXT}"
        raise Invalid(detail, "bad_line")
    text = record[field]
    if text is None or text != text:  # A table's missing value is dumped as null or as NaN.
        return None
    if not isinstance(text, str):
        raise Invalid(f"{place} has no string in the field `{field}`. Name another in `text_field`.", "bad_line")
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Invalid(f"{place} has half of a surrogate pair, which is no character. Remove it.", "bad_line") from None


class _Array:
    """Holds only the item that is being read, and the rest of its block."""

    def __init__(self, blocks: Iterable[bytes], max_item_bytes: int) -> None:
        self._blocks, self._max_item_bytes = codecs.iterdecode(blocks, "utf-8"), max_item_bytes
        self._held, self._at, self._place = "", 0, "The array"

    def rows(self, field: str) -> Iterator[Row]:
        self._take("[")
        if not self._take("]"):
            for number in count(1):
                self._place = f"Item {number}"
                item = self._item()
                yield number, _text_of({field: item} if isinstance(item, str | None) else item, field, self._place)
                if self._take("]"):
                    break
                if not self._take(","):
                    raise Invalid(f"After item {number}, the array is cut short or lacks a comma.", "bad_line")
        if self._next_character():
            raise Invalid(f"More follows the array. {_FORMS}", "bad_line")

    def _item(self) -> object:
        self._next_character()
        while True:
            try:
                item, self._at = _JSON.raw_decode(self._held, self._at)
                return item
            except (ValueError, RecursionError) as error:
                near_end = getattr(error, "pos", 0) >= len(self._held) - _LONGEST_ATOM
                if not ((near_end or "Unterminated" in str(error)) and self._read_more()):
                    raise Invalid(f"{self._place} is not JSON: {_fault(error)}.", "bad_line") from None

    def _take(self, character: str) -> bool:
        found = self._next_character() == character
        self._at += found
        return found

    def _next_character(self) -> str:
        """Skips space. Empty at the end."""
        while True:
            self._at = _SPACE.match(self._held, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._held) or not self._read_more():
                return self._held[self._at : self._at + 1]

    def _read_more(self) -> bool:
        """Doubles what is held, since a long item is parsed from its start each time."""
        parts = [self._held[self._at :]]
        size = kept = len(parts[0])
        if kept > self._max_item_bytes:
            raise TooLarge(f"{self._place} is over {self._max_item_bytes} bytes long.")
        try:
            while size <= min(2 * kept, self._max_item_bytes) and (block := next(self._blocks, "")):
                parts.append(block)
                size += len(block)
        except UnicodeDecodeError:
            raise _not_utf8("The array") from None
        self._held, self._at = "".join(parts), 0
        return size > kept


def _fault(error: Exception) -> str:
    """Without the parser's position, which counts from wherever it started."""
    return re.sub("( starting)? at$", "", getattr(error, "msg", "It is nested too deeply"))


def _not_utf8(place: str) -> Invalid:
    return Invalid(f"{place} is not utf-8. Name its `charset`, or its compression if it has one.", "invalid_text")
