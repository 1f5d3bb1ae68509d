"""gunicorn's threaded worker, changed so that idle and stalled clients hold no thread.

The stock worker gives a connection a thread at once and reads the request there. This one reads in the event loop,
and takes a thread only when the head, and a small body, have arrived.
"""

import io
import re
import select
import selectors
import socket
import struct
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from gunicorn.workers.gthread import STOP_KEEPALIVE_LINGER, ThreadWorker

from service.settings import Settings

_GATHERED_BYTES = 64 << 10
_LINGER_MS = 2
_CONTENT_LENGTH = re.compile(rb"\r\ncontent-length:[ \t]*([0-9]{1,18})")


def has_arrived(request: bytes, max_body_bytes: int) -> bool:
    """Whether to stop gathering. Only a guess at the framing: gunicorn's parser still decides what the bytes mean."""
    if len(request) >= _GATHERED_BYTES:
        return True
    head_size = request.find(b"\r\n\r\n")
    if head_size < 0:
        return False
    head = request[:head_size].lower()
    length = _CONTENT_LENGTH.search(head)
    if not length or len(request) >= head_size + 4 + int(length[1]):
        return True
    # These two are answered before their body comes: with a refusal, or with "100 Continue".
    return int(length[1]) > max_body_bytes or b"\r\nexpect:" in head


def _gather(conn: Any) -> tuple[bytes, bool]:
    """Without waiting: what there is of the next request, and whether the client has stopped sending."""
    buffer, ended = conn.parser.unreader.buf, False
    with suppress(BlockingIOError):
        buffer.seek(0, io.SEEK_END)
        ended = not buffer.write(conn.sock.recv(_GATHERED_BYTES, socket.MSG_DONTWAIT))
    return buffer.getvalue(), ended


class GatheringWorker(ThreadWorker):  # type: ignore[misc]
    nr_conns: int
    _busy = 0  # Connections that have a thread, or wait for one.

    def run(self) -> None:
        self._settings: Settings = self.app.settings
        monitor = self.wsgi.extensions["monitor"]
        monitor.start()
        try:
            super().run()
        finally:
            self.wsgi.extensions["jobs"].stop_waiting(0)
            monitor.flush()

    def enqueue_req(self, conn: Any) -> None:
        """Called for a new connection, and whenever one is readable."""
        try:
            if not conn.initialized:
                conn.init()
                self._limit_stalls(conn.sock)
            request, ended = _gather(conn)
        except OSError:
            self._drop(conn)
            return
        if ended and not request:
            self._drop(conn)
        elif ended or has_arrived(request, self._settings.max_body_bytes):
            self._busy += 1
            super().enqueue_req(conn)
        else:
            conn.timeout = time.monotonic() + self._settings.client_timeout
            self.pending_conns.append(conn)
            self.poller.register(conn.sock, selectors.EVENT_READ, partial(self.on_pending_socket_readable, conn))

    def handle(self, conn: Any) -> bool:
        keep_alive: bool = super().handle(conn)
        while keep_alive and self._next_request_follows(conn):
            keep_alive = super().handle(conn)
        if not keep_alive:
            # This waits for the client to close too. The stock worker does it in the event loop, stalling everyone.
            conn.close(graceful=True)
        return keep_alive

    def _next_request_follows(self, conn: Any) -> bool:
        """Passing a connection to the event loop and back costs more than a short request, so wait a moment for one."""
        if not self.alive or 2 * self._busy > self._settings.threads or conn.sock.gettimeout():
            return False
        readable = select.poll()
        readable.register(conn.sock, select.POLLIN)
        with suppress(OSError):
            return bool(readable.poll(_LINGER_MS)) and has_arrived(_gather(conn)[0], self._settings.max_body_bytes)
        return False

    def finish_request(self, conn: Any, outcome: Future[bool]) -> None:
        self._busy -= 1
        if outcome.exception() is None and outcome.result():
            if conn.sock.gettimeout():  # Under a timeout, the event loop's `recv` would wait.
                conn.sock.setblocking(False)
            super().finish_request(conn, outcome)
        else:
            self._drop(conn)

    def murder_pending(self) -> None:
        if not self.alive:
            for conn in self.pending_conns:
                conn.timeout = min(conn.timeout, time.monotonic() + STOP_KEEPALIVE_LINGER)
        super().murder_pending()

    def handle_exit(self, *signal_and_frame: object) -> None:
        # A long training would outlast the drain. Its client is told where to follow it.
        self.app.callable.extensions["jobs"].stop_waiting(self.app.settings.drain_timeout / 2)
        super().handle_exit(*signal_and_frame)

    def _limit_stalls(self, client: socket.socket) -> None:
        """In the kernel, because Python's own timeout costs a system call for each read and write."""
        timeval = struct.pack("ll", *divmod(int(self._settings.client_timeout * 1e6), 1_000_000))
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeval)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeval)

    def _drop(self, conn: Any) -> None:
        self.nr_conns -= 1
        conn.close()
