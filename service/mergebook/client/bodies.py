"""What a request carries: JSON, a query, or a form with files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import msgspec

from mergebook.errors import Invalid
from mergebook.files import Progress, total_size
from mergebook.training.corpus.local import Reading
from mergebook.validation import as_builtin


@dataclass
class Form:
    """It is streamed, so memory does not grow with the files' size."""

    options: Mapping[str, object]  # Fields, since a URL is too short for many special tokens.
    paths: Sequence[Path]
    reading: Reading = field(default_factory=Reading)
    progress: Progress | None = None
    boundary: str = field(default_factory=lambda: os.urandom(16).hex())

    def __iter__(self) -> Iterator[bytes]:
        for name, value in spelled(self.options):
            yield self._heading(f'name="{name}"') + value.encode(errors="replace") + b"\r\n"
        sent, total = 0, total_size(self.paths)
        for path in self.paths:
            media_type, name, blocks = self.reading.upload(path)
            name = quote(name, safe="", errors="replace")
            yield self._heading(f"name=\"file\"; filename*=UTF-8''{name}\r\nContent-Type: {media_type}")
            for block in blocks:
                yield block
                sent += len(block)
                if self.progress:
                    self.progress("Uploading", sent, total if total and sent <= total else None)
            yield b"\r\n"
        yield f"--{self.boundary}--\r\n".encode()

    def _heading(self, disposition: str) -> bytes:
        return f"--{self.boundary}\r\nContent-Disposition: form-data; {disposition}\r\n\r\n".encode()


def spelled(options: Mapping[str, object]) -> list[tuple[str, str]]:
    """Options as a query or a form gives them: a list repeats its name, None is left out, and a dict is JSON."""
    return [
        (name, as_json(value).decode() if isinstance(value, bool | dict) else str(value))
        for name, given in options.items()
        for value in (given if isinstance(given, list | tuple) else [given])
        if value is not None
    ]


def as_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=as_builtin)
    except UnicodeEncodeError as error:
        raise Invalid(f"A text has a lone surrogate at position {error.start}. Send valid Unicode.") from None
