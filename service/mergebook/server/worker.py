"""gunicorn's threaded worker, changed so that idle and stalled clients cannot starve the others.

The stock worker gives a connection a thread at once and reads the request there. This one reads in the event loop,
and takes a thread only when a short request is whole. A longer one streams in, on threads that short ones do not need.
"""

import io
import re
import select
import selectors
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from gunicorn.workers.gthread import STOP_KEEPALIVE_LINGER, ThreadWorker

from mergebook.server.bad_http import is_bad_http, refusal
from mergebook.server.client_socket import ClientSocket
from mergebook.settings import Settings
from mergebook.telemetry import logs

_GATHERED_BYTES = 64 << 10
_LINGER_MS = 2
_CONTENT_LENGTH = re.compile(rb"\r\ncontent-length:[ \t]*([0-9]{1,18})")


def _arrival(request: bytes) -> Literal["whole", "streaming", "partial"]:
    """Only a guess at the framing: gunicorn's parser still decides what the bytes mean."""
    head_size = request.find(b"\r\n\r\n")
    if head_size < 0:
        return "partial" if len(request) < _GATHERED_BYTES else "streaming"
    head = request[:head_size].lower()
    length = _CONTENT_LENGTH.search(head)
    if not length:
        return "streaming" if b"\r\ntransfer-encoding:" in head else "whole"
    size = head_size + 4 + int(length[1])
    if len(request) >= size:
        return "whole"
    # With `Expect`, the client waits for "100 Continue".
    return "streaming" if size > _GATHERED_BYTES or b"\r\nexpect:" in head else "partial"


def _gather(conn: Any) -> tuple[bytes, bool]:
    """Without waiting: what there is of the next request, and whether the client has stopped sending."""
    buffer, ended = conn.parser.unreader.buf, False
    if buffer.seek(0, io.SEEK_END) < _GATHERED_BYTES:
        with suppress(BlockingIOError):
            ended = not buffer.write(conn.sock.recv_ready(_GATHERED_BYTES))
    return buffer.getvalue(), ended


class _Lane:
    """Threads for one kind of request."""

    def __init__(self, pool: ThreadPoolExecutor, threads: int, takes: tuple[str, ...]) -> None:
        self.pool = pool
        self.threads = threads
        self.takes = takes
        self.busy = 0  # Connections that have a thread, or wait for one.

    def is_crowded(self) -> bool:
        return self.busy > self.threads


class GatheringWorker(ThreadWorker):  # type: ignore[misc]
    nr_conns: int

    def run(self) -> None:
        self._settings: Settings = self.app.settings
        self._short = _Lane(self.tpool, self._settings.threads, ("whole",))
        self._long = _Lane(self.get_thread_pool(), self._settings.threads, ("whole", "streaming"))
        monitor = self.wsgi.extensions["monitor"]
        monitor.start()
        try:
            super().run()
        finally:
            self._long.pool.shutdown(wait=False)
            self.wsgi.extensions["jobs"].stop_waiting(0)
            monitor.save_usage()

    def enqueue_req(self, conn: Any) -> None:
        """Called for a new connection, and whenever one is readable."""
        try:
            if not conn.initialized:
                conn.sock = ClientSocket(conn.sock, self._settings.client_timeout)
                conn.init()
            request, ended = _gather(conn)
        except OSError:
            self._drop(conn)
            return
        arrival = _arrival(request)
        if ended and not request:
            self._drop(conn)
        elif ended or arrival != "partial":
            lane = conn.lane = self._long if arrival == "streaming" else self._short
            lane.busy += 1
            conn.sock.start_turn(lane.is_crowded)
            lane.pool.submit(self.handle, conn).add_done_callback(
                partial(self.method_queue.defer, self.finish_request, conn)
            )
        else:
            self._watch(conn, self.on_pending_socket_readable)

    def handle(self, conn: Any) -> bool:
        keep_alive: bool = super().handle(conn)
        while keep_alive and self._next_request_follows(conn):
            keep_alive = super().handle(conn)
        if not keep_alive:
            conn.sock.shutdown(socket.SHUT_WR)
        return keep_alive

    def _next_request_follows(self, conn: Any) -> bool:
        """Passing a connection to the event loop and back costs more than a short request, so wait a moment for one."""
        lane = conn.lane
        if not self.alive or 2 * lane.busy > lane.threads or conn.sock.gettimeout():
            return False
        readable = select.poll()
        readable.register(conn.sock, select.POLLIN)
        with suppress(OSError):
            return bool(readable.poll(_LINGER_MS)) and _arrival(_gather(conn)[0]) in lane.takes
        return False

    def finish_request(self, conn: Any, outcome: Future[bool]) -> None:
        conn.lane.busy -= 1
        if outcome.exception():
            self._drop(conn)
            return
        if conn.sock.gettimeout():  # Under a timeout, the event loop's `recv` would wait.
            conn.sock.setblocking(False)
        if outcome.result():
            super().finish_request(conn, outcome)
        else:
            self._watch(conn, self._discard_until_closed)

    def _discard_until_closed(self, conn: Any, client: ClientSocket) -> None:
        """Closing with bytes unread would reset the connection, and the client could lose its answer."""
        with suppress(OSError):
            if client.recv_ready(_GATHERED_BYTES):
                return
        self.poller.unregister(client)
        self.pending_conns.remove(conn)
        self._drop(conn)

    def handle_error(self, request: object, client: ClientSocket, address: object, error: BaseException) -> None:
        if is_bad_http(error):
            logs.warning("bad_http", cause=type(error).__name__)
            client.sendall(refusal(error))
        else:
            super().handle_error(request, client, address, error)

    def murder_pending(self) -> None:
        if not self.alive:
            for conn in self.pending_conns:
                conn.timeout = min(conn.timeout, time.monotonic() + STOP_KEEPALIVE_LINGER)
        super().murder_pending()

    def handle_exit(self, *signal_and_frame: object) -> None:
        # A long training would outlast the drain. Its client is told where to follow it.
        self.app.callable.extensions["jobs"].stop_waiting(self.app.settings.drain_timeout / 2)
        super().handle_exit(*signal_and_frame)

    def _watch(self, conn: Any, when_readable: Callable[[Any, ClientSocket], None]) -> None:
        conn.timeout = time.monotonic() + self._settings.client_timeout
        self.pending_conns.append(conn)
        self.poller.register(conn.sock, selectors.EVENT_READ, partial(when_readable, conn))

    def _drop(self, conn: Any) -> None:
        self.nr_conns -= 1
        conn.close()
