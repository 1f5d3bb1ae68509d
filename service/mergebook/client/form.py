"""Files as a multipart/form-data body. It is streamed, so memory does not grow with their size."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from mergebook.client.transport import spelled
from mergebook.files import Progress, total_size
from mergebook.training.corpus.local import Reading


@dataclass
class Form:
    options: Mapping[str, object]  # Fields, since a URL is too short for many special tokens.
    paths: Sequence[Path]
    reading: Reading = field(default_factory=Reading)
    progress: Progress | None = None
    boundary: str = field(default_factory=lambda: os.urandom(16).hex())

    @property
    def media_type(self) -> str:
        return f"multipart/form-data; boundary={self.boundary}"

    @property
    def can_repeat(self) -> bool:
        return total_size(self.paths) is not None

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
