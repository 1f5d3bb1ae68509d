"""A client's socket, which waits for a slow client only while no other request needs the thread."""

import socket
import struct
from collections.abc import Callable
from time import monotonic
from typing import Any

# While requests queue for a thread, a client may fall this far behind this pace.
_GRACE_SECONDS = 2
_BYTES_PER_SECOND = 32 << 10
# Set in the kernel, because Python's own timeout costs a system call for each read and write.
_WAKE_UP = struct.pack("ll", 0, 250_000)

_send, _recv = socket.socket.send, socket.socket.recv


class ClientSocket(socket.socket):
    def __init__(self, accepted: socket.socket, max_silence: float) -> None:
        super().__init__(accepted.family, accepted.type, accepted.proto, accepted.detach())
        self.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, _WAKE_UP)
        self.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, _WAKE_UP)
        self._max_silence = max_silence

    def start_turn(self, is_crowded: Callable[[], bool]) -> None:
        """Call before a thread reads or writes. `is_crowded` says whether requests are queuing for that thread."""
        self._is_crowded = is_crowded
        self._behind = 0.0

    def recv_ready(self, size: int) -> bytes:
        """Raises BlockingIOError rather than wait."""
        return _recv(self, size, socket.MSG_DONTWAIT)

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        data: bytes = self._paced(_recv, size)
        self._credit(len(data))
        return data

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        try:
            sent = _send(self, data)
        except BlockingIOError:
            sent = 0
        while sent < len(data):
            size = self._paced(_send, memoryview(data)[sent:])
            self._credit(size)
            sent += size

    def _paced(self, transfer: Callable[[socket.socket, Any], Any], argument: object) -> Any:
        silent_since = started = monotonic()
        while started - silent_since < self._max_silence:
            if self._behind > _GRACE_SECONDS and self._is_crowded():
                break
            try:
                return transfer(self, argument)
            except BlockingIOError:
                if not self.getblocking():
                    raise
            finally:
                now = monotonic()
                self._behind, started = self._behind + now - started, now
        raise TimeoutError

    def _credit(self, size: int) -> None:
        """Nothing is saved up, or a fast start would pay for a long stall."""
        self._behind = max(self._behind - size / _BYTES_PER_SECOND, 0)
