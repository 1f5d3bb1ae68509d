"""A corpus in files on this machine. Plain text needs neither numpy nor numba, so client commands stay quick."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from mergebook.errors import Invalid, at_place
from mergebook.files import is_pipe, label, open_input
from mergebook.training.corpus.documents import row_blocks
from mergebook.training.corpus.limits import BLOCK_BYTES
from mergebook.training.corpus.naming import FORMATS, MEDIA_TYPES, Format, format_of
from mergebook.training.corpus.source import DEFAULT_TEXT_FIELD, Source


class Reading(NamedTuple):
    """How to read files, where their names do not say."""

    format: Format | None = None
    text_field: str | None = None
    charset: str | None = None
    pipes_hold_rows: bool = False  # As they also do for whoever names a `text_field`.

    def sources(self, paths: Iterable[Path]) -> Iterator[Source]:
        """Each is open until the next is taken."""
        for path in paths:
            with open_input(path) as stream:
                yield self.source(path, stream)

    def source(self, path: Path, stream: BinaryIO) -> Source:
        return Source.of(stream, label(path), self._media_type(path), None, self.charset, self.text_field)

    def upload(self, path: Path) -> tuple[str, str, Iterator[bytes]]:
        """The media type, name and bytes to send for a file. A server cannot read Parquet, so that goes as JSONL."""
        if (self.format or format_of(path.name)) == "parquet":
            return f"{MEDIA_TYPES['jsonl']}; charset=utf-8", f"{label(path)}.jsonl", self._as_jsonl(path)
        return self._media_type(path) or "application/octet-stream", label(path), _blocks(path)

    def _media_type(self, path: Path) -> str | None:
        if self.format and self.format not in FORMATS:
            raise Invalid(f"`format` is {self.format!r}. Choose from: {', '.join(FORMATS)}.")
        expects_rows = self.text_field or self.pipes_hold_rows
        if not self.format and expects_rows and is_pipe(path) and format_of(path.name) == "text":
            return MEDIA_TYPES["jsonl"]
        return self.format and MEDIA_TYPES[self.format]

    def _as_jsonl(self, path: Path) -> Iterator[bytes]:
        from mergebook.training.corpus.parquet import read_parquet

        field, encoder = self.text_field or DEFAULT_TEXT_FIELD, msgspec.json.Encoder()
        with open_input(path) as stream, at_place(label(path)):
            for rows in row_blocks(read_parquet(self.source(path, stream))):
                yield encoder.encode_lines([{field: None if text is None else text.decode()} for _, text in rows])


def name_before_upload(name: str) -> str:
    """Undoes what `Reading.upload` does to the name of a Parquet file."""
    return before if format_of(before := name.removesuffix(".jsonl")) == "parquet" else name


def _blocks(path: Path) -> Iterator[bytes]:
    with open_input(path) as stream:
        yield from iter(lambda: stream.read(BLOCK_BYTES), b"")
