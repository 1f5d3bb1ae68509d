"""A client's socket, which waits for a slow client only while nobody else needs what its request holds."""

import fcntl
import socket
import struct
import sys
import termios
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from mergebook.cancellation import checkpoint

# While others wait for its thread or its memory, a client may fall this far behind its pace.
_GRACE_SECONDS = 2
_SLOWEST_PACE = 32 << 10  # Bytes a second.
# Set in the kernel, because Python's own timeout costs a system call for each read and write.
_WAKE_UP = struct.pack("ll", 0, 250_000)
_UNPROBED_SECONDS = 0.25  # Work that ends this soon is not worth an interim answer.
_CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"

_send, _recv = socket.socket.send, socket.socket.recv


class ClientSocket(socket.socket):
    def __init__(self, accepted: socket.socket, max_silence: float) -> None:
        super().__init__(accepted.family, accepted.type, accepted.proto, accepted.detach())
        self.setblocking(True)
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, _WAKE_UP)
        self.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, _WAKE_UP)
        self._max_silence = max_silence

    def start_request(self, thread_is_wanted: Callable[[], bool], takes_interim_answers: bool) -> None:
        self._thread_is_wanted, self._takes_interim_answers = thread_is_wanted, takes_interim_answers
        self._pace: Callable[[], int | None] = lambda: None
        self._behind, self._probed, self._probe_after = 0.0, False, monotonic() + _UNPROBED_SECONDS
        self.owes_body = False  # Then reading it shows whether the client has left.

    def keep_pace(self, pace: Callable[[], int | None]) -> None:
        """`pace` gives bytes a second while others wait for what the request holds."""
        self._pace = pace

    def ask_for_body(self) -> None:
        self.sendall(_CONTINUE)

    def has_left(self) -> bool:
        """Call only before the answer starts.

        A client that has left and one that has only stopped sending look alike, until we send something: the machine
        of the first resets the connection. The one thing that may precede an answer is an interim answer.
        """
        try:
            if self.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                return True
            if self._probed or self.owes_body or monotonic() < self._probe_after:
                return False
            if _recv(self, 1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
                return False
            if self._takes_interim_answers:
                self._probed = bool(_send(self, _CONTINUE, socket.MSG_DONTWAIT))
            return not self._probed
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def bytes_ready(self) -> int:
        """How many can be read without waiting."""
        return int.from_bytes(fcntl.ioctl(self, termios.FIONREAD, bytes(4)), sys.byteorder)

    def recv_ready(self, size: int) -> bytes:
        """Raises BlockingIOError rather than wait."""
        return _recv(self, size, socket.MSG_DONTWAIT)

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        checkpoint()  # A body in millions of chunks is long work too.
        data: bytes = self._paced(_recv, size, flags)
        self._credit(len(data))
        return data

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        try:
            sent = _send(self, data, socket.MSG_DONTWAIT)
        except BlockingIOError:
            sent = 0
        while sent < len(data):
            size = self._paced(_send, memoryview(data)[sent:])
            self._credit(size)
            sent += size

    def _paced(self, transfer: Callable[..., Any], *arguments: object) -> Any:
        silent_since = started = monotonic()
        while started - silent_since < self._max_silence:
            if self._behind > _GRACE_SECONDS and (self._thread_is_wanted() or self._pace() is not None):
                break
            try:
                with suppress(BlockingIOError):
                    return transfer(self, *arguments)
            finally:
                now = monotonic()
                self._behind, started = self._behind + now - started, now
        raise TimeoutError

    def _credit(self, size: int) -> None:
        """Nothing is saved up, or a fast start would pay for a long stall."""
        self._behind = max(self._behind - size / max(self._pace() or 0, _SLOWEST_PACE), 0)
