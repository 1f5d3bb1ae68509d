"""Connections to PostgreSQL that give up on a host that hangs.

The kernel of a stopped server still accepts connections and acknowledges packets, so no TCP timeout notices it. Nor
does silence prove a hang, since a statement may be waiting for a lock. So when a host falls silent, we ask it
`SELECT 1` on a new connection. If that gets no answer either, the host is hung, and for a moment nobody tries it.
"""

import math
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import psycopg
from psycopg.errors import ConnectionTimeout

Result = TypeVar("Result")

# A hang is reported after these two together.
_QUIET_SECONDS = 0.3
_ANSWER_SECONDS = 1.1
_SHUNNED_SECONDS = 1
_HEAD_START_SECONDS = 0.25  # Of each host over the next.

_patient = ContextVar("patient", default=False)


@contextmanager
def patiently() -> Iterator[None]:
    """For work that may keep the server silent for long, and that no encode waits for."""
    token = _patient.set(True)
    try:
        yield
    finally:
        _patient.reset(token)


class Hosts:
    """The one or several hosts of a URL."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._hosts: list[_Host] = []

    def connect(self, parameters: dict[str, Any]) -> "_WatchedConnection":
        """To the first host that takes writes and answers."""
        self._hosts = self._hosts or [_Host(each, self._timeout) for each in _for_each_host(parameters)]
        return _connect([host for host in self._hosts if time.monotonic() > host.shunned_until])


def _for_each_host(parameters: dict[str, Any]) -> list[dict[str, Any]]:
    lists = {name: str(parameters[name]).split(",") for name in ("host", "hostaddr", "port") if name in parameters}
    count = max(map(len, lists.values()), default=1)
    shared = ({"target_session_attrs": "read-write"} if count > 1 else {}) | parameters
    return [shared | {name: values[at % len(values)] for name, values in lists.items()} for at in range(count)]


class _Host:
    def __init__(self, parameters: dict[str, Any], timeout: float) -> None:
        self.timeout = timeout
        self.heard_at = 0.0
        self.shunned_until = 0.0
        self._connect_seconds = 0.0
        self._parameters: dict[str, Any] = {
            "connect_timeout": math.ceil(timeout) + 2,  # Ends an attempt that nobody waits for any more.
            "keepalives_idle": 10,
            "client_encoding": "utf8",
            "prepare_threshold": None,
            **parameters,
        }

    @property
    def answer_seconds(self) -> float:
        """A host that is always slow to connect to gets that much longer."""
        return self.timeout if _patient.get() else _ANSWER_SECONDS + self._connect_seconds

    def start_connecting(self) -> "Future[_WatchedConnection]":
        """In a thread, because the driver's own timeout is 2 s at least and leaves out the look-up of the name."""
        attempt: Future[_WatchedConnection] = Future()

        def connect() -> None:
            try:
                connection = _WatchedConnection.connect(**self._parameters)
                connection.host = self
                attempt.set_result(connection)
            except Exception as error:
                attempt.set_exception(error)

        threading.Thread(target=connect, daemon=True).start()
        return attempt

    def note_connected(self, seconds: float) -> None:
        self._connect_seconds = seconds if seconds > _ANSWER_SECONDS / 2 else 0

    def shun(self) -> None:
        self.shunned_until = time.monotonic() + _SHUNNED_SECONDS

    def is_hung(self) -> bool:
        asked_at = time.monotonic()
        if asked_at - self.heard_at < _QUIET_SECONDS:
            return False
        deadline = asked_at + self.answer_seconds
        try:
            with closing(_connect([self])) as probe:
                probe.deadline = deadline
                probe.execute("SELECT 1")  # PgBouncer lets us in without asking the server.
        except ConnectionTimeout:
            if self.heard_at < asked_at:
                self.shun()
                return True
        except psycopg.Error:
            self.heard_at = time.monotonic()  # A refusal is an answer too.
        return False


def _connect(hosts: list[_Host]) -> "_WatchedConnection":
    started = time.monotonic()
    deadline = started + max((host.answer_seconds for host in hosts), default=0)
    untried, errors = list(hosts), []
    attempts: dict[Future[_WatchedConnection], _Host] = {}
    try:
        while (untried or attempts) and (seconds_left := deadline - time.monotonic()) > 0:
            if untried:
                host = untried.pop(0)
                attempts[host.start_connecting()] = host
            for attempt in wait(attempts, _HEAD_START_SECONDS if untried else seconds_left, FIRST_COMPLETED).done:
                host = attempts.pop(attempt)
                if (error := attempt.exception()) is None:
                    host.note_connected(time.monotonic() - started)
                    return attempt.result()
                errors.append(str(error))
        for host in attempts.values():
            host.shun()
        if attempts or not errors:
            raise ConnectionTimeout(" ".join([*errors, "the server does not answer"]))
        raise psycopg.OperationalError(" ".join(errors))
    finally:
        for attempt in attempts:
            attempt.add_done_callback(_close_unwanted)


def _close_unwanted(attempt: "Future[_WatchedConnection]") -> None:
    if not attempt.exception():
        attempt.result().close()


class _WatchedConnection(psycopg.Connection[Any]):
    host: _Host
    deadline: float | None = None  # Only a probe has one.

    def wait(self, gen: Generator[Any, Any, Result], *arguments: Any, **options: Any) -> Result:
        """The driver waits here for every answer of the server."""
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, exchange: Generator[Any, Any, Result]) -> Generator[Any, Any, Result]:
        """The driver sends in what the socket is ready for, which after a tenth of a second may be nothing."""
        heard_at, is_lost = time.monotonic(), False
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted
                if ready:
                    heard_at, is_lost = time.monotonic(), False
                    self.host.heard_at = heard_at
                elif is_lost:  # One turn after the verdict, since the answer may have come during the probe.
                    self.pgconn.finish()
                    raise ConnectionTimeout("the server does not answer")
                else:
                    is_lost = self._is_lost(silence=time.monotonic() - heard_at)
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: Result = end.value
            return result

    def _is_lost(self, silence: float) -> bool:
        if self.deadline:
            return time.monotonic() > self.deadline
        if silence < _QUIET_SECONDS:
            return False
        # The server ends a wait for a lock at the timeout, so by now this one connection is stuck.
        is_stuck = silence > self.host.timeout + _ANSWER_SECONDS and not _patient.get()
        return is_stuck or self.host.is_hung()
