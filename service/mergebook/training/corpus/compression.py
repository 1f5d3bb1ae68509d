"""gzip and zstd streams. A damaged or cut-off one is an error, never a shorter text."""

import gzip
import io
import sys
import zlib
from pathlib import PurePath
from typing import Any, BinaryIO, Protocol, cast

from mergebook.errors import Malformed, UnsupportedMedia

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class _Expanding(io.RawIOBase):
    def __init__(self, stream: Readable, encoding: str) -> None:
        self._encoding, file = encoding, cast(BinaryIO, stream)
        self._file = zstd.ZstdFile(file) if encoding == "zstd" else gzip.GzipFile(fileobj=file, mode="rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._file.readinto(buffer)
            if isinstance(self._file, gzip.GzipFile) and self._file.mtime is None:
                raise EOFError  # No header at all, which `gzip` takes for an empty text.
            return size
        except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
            fault = "is cut short" if isinstance(error, EOFError) else f"is damaged, or is not {self._encoding}"
            raise Malformed(f"The {self._encoding} stream {fault}. Compress it again.", "bad_compression") from None


def decompressed(stream: Readable, content_encoding: str | None) -> Readable:
    encoding = (content_encoding or "identity").strip().lower()
    if encoding == "identity":
        return stream
    if encoding not in ("gzip", "x-gzip", "zstd"):
        raise UnsupportedMedia(f"The Content-Encoding {content_encoding!r} is not supported. Use gzip or zstd.")
    return io.BufferedReader(_Expanding(stream, encoding))


def expand(file: BinaryIO, name: str) -> BinaryIO:
    """Decompressed as the file's name says."""
    return cast(BinaryIO, decompressed(file, SUFFIXES.get(PurePath(name).suffix.lower())))
