"""One client's connection: gathers a request without waiting, gives it to the application, and writes the answer."""

import socket
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from typing import Any
from wsgiref.handlers import format_date_time
from wsgiref.types import WSGIApplication

from mergebook.api.http.body import SHORT_BYTES
from mergebook.api.http.replies import STATUS_LINES, problem_reply
from mergebook.errors import Problem
from mergebook.server.body_stream import BodyStream
from mergebook.server.client_socket import ClientSocket
from mergebook.server.head import MAX_HEAD_BYTES, Head, HeadReader
from mergebook.telemetry import logs

_QUICK_BYTES = 4 * SHORT_BYTES  # Up to here, a change of threads or one more system call is a large part of the work.


class Connection:
    def __init__(self, client: ClientSocket, heads: HeadReader) -> None:
        self.client = client
        self.received = b""
        self.has_ended = False  # The client sends no more.
        self.is_closing = False  # We answer no more.
        self.head: Head | None = None
        self._heads = heads
        self._length = 0
        # The event loop's marks.
        self.deadline = 0.0
        self.is_busy = self.is_watched = False

    def receive(self) -> None:
        try:
            data = self.client.recv_ready(SHORT_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self.has_ended = not data
        if not self.is_closing:
            self.received += data

    def next_request(self) -> tuple[str, bool] | None:
        """Once a request can start: its key, and whether its body is yet to stream in. Raises if it is not HTTP."""
        head = self.head or self._take_head()
        if not head:
            return None
        if head.is_chunked:
            return head.key, True
        if len(self.received) >= self._length:
            return head.key, False
        return (head.key, True) if self._length > SHORT_BYTES or head.expects_continue or self.has_ended else None

    def has_quick_body(self) -> bool:
        """Whether a body that streams in is of a moderate size, and has all reached this machine."""
        if not self.head or self.head.is_chunked or self._length > _QUICK_BYTES:
            return False
        return len(self.received) + self.client.bytes_ready() >= self._length

    def _take_head(self) -> Head | None:
        received = self.received.lstrip(b"\r\n")
        end = received.find(b"\r\n\r\n", 0, MAX_HEAD_BYTES)
        if end < 0 and len(received) < MAX_HEAD_BYTES:
            self.received = received
            return None
        size = MAX_HEAD_BYTES if end < 0 else end + 4
        self.head, self._length = self._heads.read(received[:size])
        self.received = received[size:]
        return self.head

    def answer(self, app: WSGIApplication, thread_is_wanted: Callable[[], bool], may_stay: bool) -> None:
        try:
            self._answer(app, thread_is_wanted, may_stay)
        except Exception as error:
            if not isinstance(error, OSError):
                logs.failure("answer_failed", error)
            self.is_closing = self.has_ended = True

    def _answer(self, app: WSGIApplication, thread_is_wanted: Callable[[], bool], may_stay: bool) -> None:
        head, length, received, client = self.head, self._length, self.received, self.client
        assert head
        client.start_request(thread_is_wanted, head.takes_interim_answers)
        stream = BodyStream(client, head, length, received) if head.is_chunked or len(received) < length else None
        self.head, self.received = None, received[length:]
        environ = head.environ.copy()
        environ["wsgi.input"] = stream or BytesIO(received[:length])
        environ["CONTENT_LENGTH"] = str(length)
        started: list[Any] = []

        def start_response(status: str, headers: list[tuple[str, str]], _: object = None) -> Any:
            started[:] = status, headers

        blocks = app(environ, start_response)
        try:
            if stream:
                self.received = stream.what_follows()
            stays = may_stay and head.keeps_alive and not client.owes_body
            self._send(started[0], started[1], blocks, stays)
        finally:
            if close := getattr(blocks, "close", None):
                close()

    def refuse(self, problem: Problem) -> None:
        """For the event loop, which must not wait."""
        reply = problem_reply(problem)
        head = _head(STATUS_LINES[reply.status], reply.all_headers(), stays=False)
        with suppress(OSError):
            self.client.send(head + reply.body, socket.MSG_DONTWAIT)
        self._stop_answering()

    def _send(self, status: str, headers: list[tuple[str, str]], blocks: Iterable[bytes], stays: bool) -> None:
        unsent = _head(status, headers, stays)
        for block in blocks:
            if len(block) <= _QUICK_BYTES:
                self.client.sendall(unsent + block)
            else:
                self.client.sendall(unsent)
                self.client.sendall(block)
            unsent = b""
        if unsent:
            self.client.sendall(unsent)
        if not stays:
            self._stop_answering()

    def _stop_answering(self) -> None:
        """Closing with bytes unread would reset the connection, and a client still sending would lose its answer."""
        self.is_closing, self.head, self.received = True, None, b""
        with suppress(OSError):
            self.client.shutdown(socket.SHUT_WR)


def _head(status: str, headers: list[tuple[str, str]], stays: bool) -> bytes:
    lines = "\r\n".join(map(": ".join, headers))
    if not lines.count("\n") == lines.count("\r") == len(headers) - 1:
        raise ValueError("A header holds a line break.")
    connection = "keep-alive" if stays else "close"
    date = _date(int(time.time()))
    return f"HTTP/1.1 {status}\r\nDate: {date}\r\nConnection: {connection}\r\n{lines}\r\n\r\n".encode("latin-1")


_date = lru_cache(maxsize=1)(format_date_time)
