"""One file or body of a corpus: what it holds, and its text as a stream of UTF-8."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import NamedTuple, Self

from mergebook.errors import Invalid, UnsupportedMedia
from mergebook.training.corpus.compression import Readable, decompressed
from mergebook.training.corpus.limits import BLOCK_BYTES
from mergebook.training.corpus.naming import Format, compression_of, format_of, format_of_type

DEFAULT_TEXT_FIELD = "text"
# A line from `{"` to `}`, or one too long to see the end of.
_JSON_OBJECT = re.compile(r'\s*\{[ \t]*"(?:.*\}[ \t\r]*(?:\n|\Z)|.{200000,}\Z)')


class Source(NamedTuple):
    stream: Readable  # Decompressed.
    name: str
    format: Format
    charset: str
    text_field: str | None  # None if the user named none.
    media_type: str | None = None  # As stated. For an archive, that of its files.
    first_line: int = 1  # The number that errors give to the first line of JSONL.
    weight: int = 1  # For how many copies it stands in a training.
    opening: bytes = b""  # What was already read of the stream.

    @classmethod
    def of(
        cls,
        stream: Readable,
        name: str = "",
        media_type: str | None = None,
        content_encoding: str | None = None,
        charset: str | None = None,
        text_field: str | None = None,
    ) -> Self:
        """The media type of a format outweighs the name, but an archive stays one and hands the type to its files."""
        named, stated = format_of(name), format_of_type(media_type)
        format = named if named == "tar" else stated or named
        if format != "parquet":  # It is compressed within, whatever a name such as a.parquet.gzip says.
            stream = decompressed(stream, content_encoding or compression_of(name))
        return cls(stream, name, format, known_charset(charset), text_field, None if stated == "tar" else media_type)

    def recognized(self) -> Self:
        """Where neither name nor type says a format, as with part-0000 or a pipe, rows of JSON show what they are."""
        if self.format != "text":
            return self
        opening = self.opening
        while len(opening) < BLOCK_BYTES and (more := self.stream.read(BLOCK_BYTES - len(opening))):
            opening += more
        is_plain_body = self.media_type == "text/plain" and not self.name and not self.text_field
        if is_plain_body or format_of_type(self.media_type):
            return self._replace(opening=opening)
        text = opening.decode(self.charset, "ignore").removeprefix("\ufeff")
        has_rows = _JSON_OBJECT.match(text) and (self.text_field or not _is_lone_object(text))
        return self._replace(opening=opening, format="jsonl" if has_rows else "text")

    @property
    def is_short_text(self) -> bool:
        """Once it is `recognized`."""
        return self.format == "text" and len(self.opening) < BLOCK_BYTES

    def blocks(self) -> Iterator[bytes]:
        if self.opening:
            yield self.opening
        yield from iter(lambda: self.stream.read(BLOCK_BYTES), b"")

    def utf8_blocks(self) -> Iterator[bytes]:
        """Whole characters, without a leading BOM."""
        decoder, position, opening = codecs.getincrementaldecoder(self.charset)(), 0, True
        blocks, block = self.blocks(), b"."
        while block:
            block, carried = next(blocks, b""), decoder.getstate()[0]
            try:
                text = decoder.decode(block, final=not block)
                # Encoding again would only give the same bytes.
                data = (carried + block) if self.charset == "utf-8" else text.encode()
            except UnicodeError as error:
                at = position - len(carried) + getattr(error, "start", 0)
                raise not_in_charset(self.charset, at) from None
            if b"\0" in data:
                raise holds_nul()
            position += len(block)
            if self.charset == "utf-8":
                data = data.removesuffix(decoder.getstate()[0])
            if text:
                yield data.removeprefix(codecs.BOM_UTF8) if opening else data
                opening = False


def _is_lone_object(text: str) -> bool:
    """One JSON value with no field for a text is a document, such as an API's answer, and not a row."""
    try:
        return DEFAULT_TEXT_FIELD not in json.loads(text)
    except (ValueError, RecursionError):
        return False


def known_charset(charset: str | None) -> str:
    """Its canonical name."""
    try:
        name = codecs.lookup(charset or "utf-8").name
        "".encode(name)  # Refuses codecs such as zlib.
    except (LookupError, ValueError):
        name = None
    # These are no charsets, and take quadratic time or buffer without a bound.
    if name in (None, "idna", "punycode", "utf-7", "unicode-escape", "raw-unicode-escape"):
        raise UnsupportedMedia(f"The charset {charset!r} is not supported. Send UTF-8.")
    return str(name)


def not_in_charset(charset: str, position: int) -> Invalid:
    detail = f"The text is not {charset} at byte {position}. Name its `charset`, or its compression if it has one."
    return Invalid(detail, "invalid_text")


def holds_nul() -> Invalid:
    detail = "It holds a NUL, as UTF-16 and binary files do. Name its `charset`, such as utf-16-le, or leave it out."
    return Invalid(detail, "invalid_text")
