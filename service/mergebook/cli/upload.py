"""Streams files to the server as multipart/form-data, so that memory does not grow with their size."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mergebook.cli.client import Client
from mergebook.cli.terminal import progress_bars
from mergebook.files import STDIN, open_input, total_size

BLOCK_BYTES = 1 << 20


def upload(
    client: Client,
    route: str,
    paths: Sequence[Path],
    fields: Mapping[str, object],
    media_type: str = "application/octet-stream",
) -> Any:
    """Options go in `fields`, since a URL is too short for many special tokens. A tuple repeats its field.

    With the default `media_type`, the server goes by each file's name.
    """
    boundary = secrets.token_hex(16)

    def heading(disposition: str) -> bytes:
        return f"--{boundary}\r\nContent-Disposition: form-data; {disposition}\r\n\r\n".encode()

    def body() -> Iterator[bytes]:
        for name, given in fields.items():
            for value in given if isinstance(given, tuple) else [given]:
                if value is not None:
                    yield heading(f'name="{name}"') + str(value).encode(errors="replace") + b"\r\n"
        for path in paths:
            name = "stdin" if path == STDIN else quote(path.as_posix(), safe="", errors="replace")
            yield heading(f"name=\"file\"; filename*=UTF-8''{name}\r\nContent-Type: {media_type}")
            with open_input(path) as stream:
                while block := stream.read(BLOCK_BYTES):
                    yield block
                    bars.advance(bar, len(block))
            yield b"\r\n"
        yield f"--{boundary}--\r\n".encode()

    with progress_bars() as bars:
        bar = bars.add_task("Uploading", total=total_size(paths))
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        return client.parse(client.send("POST", route, body(), headers, {}))
