"""The web page: static files that the API serves as they are."""

import mimetypes
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import NamedTuple

import msgspec

from mergebook import tokenizer_files
from mergebook.training.corpus.naming import LEFT_OUT

# Which of a folder's files the page sends, so that it picks the same ones as the command line.
_FILE_RULES = {"tokenizer_files": tokenizer_files.PATTERNS, "left_out_of_corpus": LEFT_OUT.pattern}


class PageFile(NamedTuple):
    data: bytes
    media_type: str
    etag: str


@cache
def page_files() -> dict[str, PageFile]:
    """By path. A name is only ever looked up here, so none can lead out of the folder."""
    contents = dict(_walk(files(__name__) / "static")) | {"file-rules.json": msgspec.json.encode(_FILE_RULES)}
    types = mimetypes.MimeTypes()  # Python's own table, since some systems call a script text/plain.
    return {
        path: PageFile(data, f"{types.guess_type(path)[0]}; charset=utf-8", f'"{sha256(data).hexdigest()[:32]}"')
        for path, data in contents.items()
    }


def _walk(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _walk(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry.read_bytes()
