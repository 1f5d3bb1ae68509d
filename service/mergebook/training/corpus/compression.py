"""Compressed streams. A damaged or cut-off one is an error, never a shorter text.

The standard library's file classes will not do: some take a damaged second stream for the end of the file.
"""

import bz2
import lzma
import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple, Protocol

from mergebook.errors import Malformed, UnsupportedMedia

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PACKED_BYTES = 1 << 17  # Read at a time.
_WINDOW_LOG = 31  # As `zstd --long=31` writes. A window takes memory only as it fills.


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Stream(NamedTuple):
    """A `Readable` made of a function."""

    read: Callable[[int], bytes]


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class _GzipDecompressor:
    """zlib's, behind the interface that the others share."""

    def __init__(self) -> None:
        self._zlib = zlib.decompressobj(16 + zlib.MAX_WBITS)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        expanded = self._zlib.decompress(self._zlib.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        self.needs_input = len(expanded) < max_length
        return expanded


_DECOMPRESSORS: dict[str, Callable[[], _Decompressor]] = {
    "gzip": _GzipDecompressor,
    "zstd": lambda: zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: _WINDOW_LOG}),
    "xz": lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ),
    "bzip2": bz2.BZ2Decompressor,
}


def decompressed(stream: Readable, content_encoding: str | None) -> Readable:
    encoding = (content_encoding or "identity").strip().lower().removeprefix("x-")
    if encoding == "identity":
        return stream
    if encoding not in _DECOMPRESSORS:
        known = ", ".join(_DECOMPRESSORS)
        raise UnsupportedMedia(f"The Content-Encoding {content_encoding!r} is not supported. Use one of {known}.")
    return _Expanding(stream, encoding)


class _Expanding:
    """Streams may follow one another, as `cat` and parallel compressors write them."""

    def __init__(self, stream: Readable, encoding: str) -> None:
        self._stream, self._encoding = stream, encoding
        self._decompressor = _DECOMPRESSORS[encoding]()

    def read(self, size: int) -> bytes:
        parts = []
        while size and (packed := self._next_input()) is not None:
            try:
                parts.append(self._decompressor.decompress(packed, size))
            except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError):
                raise self._fault(f"is damaged, or is not {self._encoding}") from None
            size -= len(parts[-1])
        return b"".join(parts)

    def _next_input(self) -> bytes | None:
        """None after the last stream."""
        if self._decompressor.eof:
            rest = self._decompressor.unused_data
            while not (rest := rest.lstrip(b"\0")):  # Zeros may pad a stream.
                if not (rest := self._stream.read(_PACKED_BYTES)):
                    return None
            self._decompressor = _DECOMPRESSORS[self._encoding]()
            return rest
        if not self._decompressor.needs_input:
            return b""
        if not (packed := self._stream.read(_PACKED_BYTES)):
            raise self._fault("is cut short")
        return packed

    def _fault(self, fault: str) -> Malformed:
        return Malformed(f"The {self._encoding} stream {fault}. Compress it again.", "bad_compression")
