"""Reads a request's body, pays for it in memory, and tells a whole one from one that was cut off."""

from collections.abc import Callable, Iterator
from io import BytesIO
from wsgiref.types import WSGIEnvironment

from gunicorn.http.errors import ParseException

from mergebook.errors import Malformed, TooLarge

# A server gathers a body up to this size before the application hears of it. A longer one streams in.
SHORT_BYTES = 64 << 10
_BLOCK = 1 << 20


class Body:
    __slots__ = ("_charge", "_ended", "_input", "_kept", "_length", "_received")

    def __init__(self, environ: WSGIEnvironment, charge: Callable[[int], None] | None) -> None:
        """In a worker, `charge` hears how large the body is known to be, and what is read is kept for a helper."""
        self._input, self._charge = environ["wsgi.input"], charge
        self._received = 0
        chunked = "HTTP_TRANSFER_ENCODING" in environ
        self._length = None if chunked else int(environ.get("CONTENT_LENGTH") or 0)
        self._ended = self._length == 0
        self._kept: list[bytes] = []

    @property
    def is_short(self) -> bool:
        return self._length is not None and self._length <= SHORT_BYTES

    def read(self, size: int) -> bytes:
        """Gives `size` bytes, or fewer at the end."""
        if not self._charge:
            return self._receive(size)
        self._charge(self._received if self._length is None else self._length)
        self._kept.append(self._receive(size))
        return self._kept[-1]

    def read_all(self, limit: int) -> bytes:
        self.refuse_over(limit)
        if self._length is not None and (self._charge or self._length <= _BLOCK):
            return self.read(self._length)
        return read_within(self.read, limit, "The body")

    def blocks(self) -> Iterator[bytes]:
        """The whole body from its start, whatever has been read. For passing it on."""
        while self._kept:
            if block := self._kept.pop(0):
                yield block
        while block := self._receive(_BLOCK):
            yield block

    def forget(self) -> None:
        self._kept.clear()

    def refuse_over(self, limit: int) -> None:
        """Refuses on the declared length, before anything is read."""
        if self._length is not None and self._length > limit:
            raise _too_large("The body", limit)

    def require_whole(self) -> None:
        """Call before storing anything. A reader may stop at the end of its format, short of the end of the body."""
        read_within(self.read, _BLOCK, "What follows the upload's end")

    def _receive(self, size: int) -> bytes:
        if self._ended:
            return b""
        if self._length is not None:
            size = min(size, self._length - self._received)
        self._ended = True  # Stays so if the read fails.
        try:
            data: bytes = self._input.read(size)
        except TimeoutError:
            raise _cut_off("paused for too long, or came too slowly for a busy server") from None
        except (OSError, ParseException):
            raise _cut_off("ended before its last chunk, or a chunk was malformed") from None
        self._received += len(data)
        if len(data) < size and self._length is not None:
            raise _cut_off(f"ended after {self._received} of the {self._length} bytes in Content-Length")
        self._ended = len(data) < size or self._received == self._length
        return data


def read_within(
    read: Callable[[int], bytes], limit: int, subject: str, charge: Callable[[int], None] | None = None
) -> bytes:
    """The whole of a stream of unknown length. A BytesIO grows in place and hands its bytes over, so none is copied."""
    whole = BytesIO()
    while block := read(_BLOCK):
        whole.write(block)
        if whole.tell() > limit:
            raise _too_large(subject, limit)
        if charge:
            charge(whole.tell())
    return whole.getvalue()


def _too_large(subject: str, limit: int) -> TooLarge:
    return TooLarge(f"{subject} is over the limit of {limit} bytes. Send less at a time.")


def _cut_off(how: str) -> Malformed:
    return Malformed(f"The body {how}. Nothing was stored; send it again.", "incomplete_body")
