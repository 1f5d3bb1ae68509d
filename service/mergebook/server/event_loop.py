"""A worker's event loop. It gathers requests from all connections, and answers the short ones itself.

Handing a request to another thread costs more than a short encode, and threads that compete for the GIL halve the
rate. So the thread that runs the loop, the leader, answers in place. Any request may turn out slow, so the main thread
keeps watch: when an answer takes more than a tick, it leaves that thread to its request and starts a new leader.
Only the leader touches the selector, the lanes and the connections' marks.
"""

import selectors
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from time import monotonic
from wsgiref.types import WSGIApplication

from mergebook.errors import Problem
from mergebook.server.connection import Connection
from mergebook.server.lanes import Lane, Lanes
from mergebook.settings import Settings

_TICK_SECONDS = 0.005
# Two slow requests at once may be the start of a burst. Then each request gets a thread for this long.
_WARY_SECONDS = 0.05
_SWEEP_SECONDS = 0.25
_KEEP_ALIVE_SECONDS = 75  # Longer than the usual 60 of a load balancer, which should be the one to close.
_LAST_CALL_SECONDS = 2  # When stopping, for a request that a client may already be sending.
_MAX_UNFINISHED_BYTES = 32 << 20  # Of all requests that are being gathered.
_ACCEPTED_AT_ONCE = 32


class EventLoop:
    def __init__(
        self,
        app: WSGIApplication,
        listener: socket.socket,
        connect: Callable[[socket.socket, tuple[str, int]], Connection],
        settings: Settings,
        max_connections: int,
    ) -> None:
        self._app, self._listener, self._connect = app, listener, connect
        self._client_timeout, self._max_connections = settings.client_timeout, max_connections
        self._lanes = Lanes(settings.threads)
        self._connections: dict[Connection, None] = {}  # The one that has been silent longest comes first.
        self._threads = ThreadPoolExecutor(max_connections + 1)
        self._answered_elsewhere: deque[tuple[Lane, Connection]] = deque()
        self._bell, self._ringer = socket.socketpair()
        self._selector = selectors.DefaultSelector()
        for source, when_readable in {listener: self._accept, self._bell: self._take_back}.items():
            source.setblocking(False)
            self._selector.register(source, selectors.EVENT_READ, when_readable)
        self._ringer.setblocking(False)

        # Holds the request that the leader is answering. Whoever pops it, leader or watch, decides who leads on.
        self._in_place: dict[int, Connection] = {}
        self._serial = 0
        self._is_active = threading.Event()
        self._slow: Connection | None = None
        self._slow_at = self._wary_until = self._sweep_at = 0.0
        self.is_stopping = False
        self._leader = self._threads.submit(self._lead)

    @property
    def is_drained(self) -> bool:
        return self._listener.fileno() < 0 and not self._connections

    def keep_watch(self, seconds: float) -> None:
        """Runs on the main thread."""
        until = monotonic() + seconds
        while monotonic() < until:
            serial = self._serial
            time.sleep(_TICK_SECONDS)
            if slow := self._in_place.pop(serial, None):
                self._replace_leader(slow)
            elif serial == self._serial:
                self._is_active.clear()
                if not self._in_place:
                    self._is_active.wait(seconds)
        if self._leader.done():
            self._leader.result()  # A loop that has failed must take the worker with it.

    def _replace_leader(self, slow: Connection) -> None:
        now = monotonic()
        if self._slow and now < self._slow_at + 2 * _WARY_SECONDS:
            self._wary_until = now + _WARY_SECONDS
        self._slow, self._slow_at = slow, now
        self._leader = self._threads.submit(self._lead)

    def _lead(self) -> None:
        turns = self._lanes.turns
        while True:
            for key, _ in self._selector.select(0 if turns else _SWEEP_SECONDS):
                key.data()
            now = monotonic()
            if now >= self._sweep_at:
                self._sweep(now)
            while turns and monotonic() < now + _TICK_SECONDS:
                lane, connection = self._lanes.start_next()
                if now < self._wary_until or (lane.streams and not connection.has_quick_body()):
                    self._threads.submit(self._answer_elsewhere, lane, connection)
                elif not self._answer_in_place(lane, connection):
                    return

    def _answer_in_place(self, lane: Lane, connection: Connection) -> bool:
        """Whether this thread still leads."""
        serial = self._serial = self._serial + 1
        self._in_place[serial] = connection
        if not self._is_active.is_set():
            self._is_active.set()
        connection.answer(self._app, lane.is_crowded, not self.is_stopping)
        if self._in_place.pop(serial, None):
            self._finish(lane, connection)
            return True
        self._hand_back(lane, connection)
        return False

    def _answer_elsewhere(self, lane: Lane, connection: Connection) -> None:
        connection.answer(self._app, lane.is_crowded, not self.is_stopping)
        self._hand_back(lane, connection)

    def _hand_back(self, lane: Lane, connection: Connection) -> None:
        self._answered_elsewhere.append((lane, connection))
        with suppress(BlockingIOError):
            self._ringer.send(b"!")

    def _take_back(self) -> None:
        self._bell.recv(4096)
        while self._answered_elsewhere:
            self._finish(*self._answered_elsewhere.popleft())

    def _finish(self, lane: Lane, connection: Connection) -> None:
        self._lanes.finish(lane)
        if connection is self._slow:
            self._slow = None
        connection.is_busy = False
        self._await(connection, self._client_timeout if connection.is_closing else _KEEP_ALIVE_SECONDS)
        if connection.received or connection.has_ended:
            self._advance(connection)

    def _accept(self) -> None:
        # One at a time shares a burst among the workers, but a busy loop comes round too seldom for that.
        for _ in range(_ACCEPTED_AT_ONCE if self._lanes.turns or self._slow else 1):
            try:
                connection = self._connect(*self._listener.accept())
            except OSError:
                return
            self._await(connection, self._client_timeout)
            if len(self._connections) > self._max_connections:
                self._close(next(other for other in self._connections if not other.is_busy))

    def _receive(self, connection: Connection) -> None:
        if connection.is_busy or not connection.is_watched:
            self._unwatch(connection)  # Only now, since most connections are silent until they have their answer.
            return
        connection.receive()
        self._advance(connection)

    def _advance(self, connection: Connection) -> None:
        try:
            if not connection.is_closing and (lane_name := connection.next_request()):
                self._lanes.add(lane_name, connection)
                connection.is_busy = True
                return
        except Problem as problem:
            connection.refuse(problem)
        if connection.has_ended:
            self._close(connection)
        elif not connection.is_closing:
            self._await(connection, self._client_timeout)

    def _sweep(self, now: float) -> None:
        """Closes what has been silent for too long and, if unfinished requests take too much memory, the stalest."""
        self._sweep_at = now + _SWEEP_SECONDS
        if self.is_stopping and self._listener.fileno() >= 0:
            self._selector.unregister(self._listener)
            self._listener.close()
        idle = [connection for connection in self._connections if not connection.is_busy]
        unfinished_bytes = 0
        for connection in reversed(idle):
            unfinished_bytes += len(connection.received)
            if self.is_stopping:
                connection.deadline = min(connection.deadline, now + _LAST_CALL_SECONDS)
            if connection.deadline <= now or (connection.received and unfinished_bytes > _MAX_UNFINISHED_BYTES):
                self._close(connection)

    def _await(self, connection: Connection, seconds: float) -> None:
        connection.deadline = monotonic() + seconds
        self._connections[connection] = self._connections.pop(connection, None)
        if not connection.is_watched:
            connection.is_watched = True
            self._selector.register(connection.client, selectors.EVENT_READ, partial(self._receive, connection))

    def _unwatch(self, connection: Connection) -> None:
        if connection.is_watched:
            connection.is_watched = False
            self._selector.unregister(connection.client)

    def _close(self, connection: Connection) -> None:
        self._unwatch(connection)
        del self._connections[connection]
        connection.client.close()
