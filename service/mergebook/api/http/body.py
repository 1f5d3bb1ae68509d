"""Reads a request's body. gunicorn hands a cut-off body over as if it were whole, so the length is checked here."""

import time
from collections.abc import Callable
from contextlib import suppress
from wsgiref.types import WSGIEnvironment

from gunicorn.http.errors import ParseException

from mergebook.errors import Malformed, Problem, TooLarge

_BLOCK = 1 << 20
_DRAIN_SECONDS = 5
_DRAIN_PAUSE_SECONDS = 1


class Body:
    __slots__ = ("_ended", "_environ", "_length", "_received")

    def __init__(self, environ: WSGIEnvironment) -> None:
        self._environ = environ
        self._received = 0
        chunked = "HTTP_TRANSFER_ENCODING" in environ
        self._length = None if chunked else int(environ.get("CONTENT_LENGTH") or 0)
        self._ended = self._length == 0

    def read(self, size: int) -> bytes:
        """Gives `size` bytes, or fewer at the end."""
        if self._ended:
            return b""
        if self._length is not None:
            size = min(size, self._length - self._received)
        self._ended = True  # Stays so if the read fails.
        try:
            data: bytes = self._environ["wsgi.input"].read(size)
        except TimeoutError:
            raise _cut_off("paused for too long, or came too slowly for a busy server") from None
        except (OSError, ParseException):
            raise _cut_off("ended before its last chunk, or a chunk was malformed") from None
        self._received += len(data)
        if len(data) < size and self._length is not None:
            raise _cut_off(f"ended after {self._received} of the {self._length} bytes in Content-Length")
        self._ended = len(data) < size or self._received == self._length
        return data

    def read_all(self, limit: int) -> bytes:
        if self._length is None:
            return read_within(self.read, limit, "The body")
        self.refuse_over(limit)
        return self.read(self._length)

    def refuse_over(self, limit: int) -> None:
        """Refuses on the declared length, before anything is read."""
        if self._length is not None and self._length > limit:
            raise _too_large("The body", limit)

    def require_whole(self) -> None:
        """Call before storing anything. A reader may stop at the end of its format, short of the end of the body."""
        read_within(self.read, _BLOCK, "What follows the upload's end")

    def drain(self) -> None:
        """A client that is still sending would see a broken pipe in place of our answer."""
        if self._ended:
            return
        connection = self._environ.get("gunicorn.socket")
        if connection:
            usual_timeout = connection.gettimeout()
            connection.settimeout(_DRAIN_PAUSE_SECONDS)
        deadline = time.monotonic() + _DRAIN_SECONDS
        with suppress(Problem):
            while self.read(1 << 16) and time.monotonic() < deadline:
                pass
        if connection:
            connection.settimeout(usual_timeout)


def read_within(read: Callable[[int], bytes], limit: int, subject: str) -> bytes:
    """The whole of a stream of unknown length."""
    blocks, size = [], 0
    while block := read(_BLOCK):
        blocks.append(block)
        size += len(block)
        if size > limit:
            raise _too_large(subject, limit)
    return b"".join(blocks)


def _too_large(subject: str, limit: int) -> TooLarge:
    return TooLarge(f"{subject} is over the limit of {limit} bytes. Send less at a time.")


def _cut_off(how: str) -> Malformed:
    return Malformed(f"The body {how}. Nothing was stored; send it again.", "incomplete_body")
