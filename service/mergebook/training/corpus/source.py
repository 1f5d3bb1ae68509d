"""One file or body of a corpus, as a stream of UTF-8."""

import codecs
from collections.abc import Iterator
from pathlib import PurePath
from typing import Literal, NamedTuple, Self

from mergebook.errors import Invalid, UnsupportedMedia
from mergebook.training.corpus.compression import SUFFIXES, Readable, decompressed
from mergebook.training.corpus.limits import BLOCK_BYTES

Format = Literal["text", "jsonl", "tally"]

TALLY_MEDIA_TYPE = "application/vnd.mergebook.tally"
# Corpora such as C4 name their JSONL files .json. Other JSON is refused by line, not trained on with its braces.
_FORMAT_OF_SUFFIX: dict[str, Format] = {".jsonl": "jsonl", ".json": "jsonl", ".ndjson": "jsonl", ".tally": "tally"}
_FORMAT_OF_TYPE: dict[str, Format] = {
    "application/x-ndjson": "jsonl",
    "application/jsonl": "jsonl",
    "application/vnd.mergebook.text": "text",
    TALLY_MEDIA_TYPE: "tally",
}


class Source(NamedTuple):
    stream: Readable
    name: str
    format: Format
    charset: str
    text_field: str

    @classmethod
    def of(
        cls,
        stream: Readable,
        name: str = "",
        media_type: str | None = None,
        content_encoding: str | None = None,
        charset: str | None = None,
        text_field: str = "text",
    ) -> Self:
        """Clients guess a file's media type, often as text/plain, so only JSONL's and our own outweigh its name."""
        path = PurePath(name.lower())
        if path.suffix in SUFFIXES:
            content_encoding, path = content_encoding or SUFFIXES[path.suffix], path.with_suffix("")
        if path.suffix == ".parquet":
            raise UnsupportedMedia(f"{name} is Parquet. Count it with `mergebook tally`, and send the tally.")
        format = _FORMAT_OF_TYPE.get(media_type or "") or _FORMAT_OF_SUFFIX.get(path.suffix, "text")
        return cls(decompressed(stream, content_encoding), name, format, known_charset(charset), text_field)

    def blocks(self) -> Iterator[bytes]:
        return iter(lambda: self.stream.read(BLOCK_BYTES), b"")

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
            position += len(block)
            if self.charset == "utf-8":
                data = data.removesuffix(decoder.getstate()[0])
            if text:
                yield data.removeprefix(codecs.BOM_UTF8) if opening else data
                opening = False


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
