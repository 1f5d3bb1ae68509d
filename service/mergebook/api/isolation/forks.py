"""Makes processes for a worker. A process with threads cannot fork safely, so one that has none does it instead."""

import os
import pickle
import select
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import psutil

from mergebook.telemetry import logs

_NICENESS = 5  # Short requests go first when cores are short.
_SIZE_BYTES = 8
_BUFFER_BYTES = 1 << 20


class Channel:
    """Messages between a worker and a helper. Raises EOFError or OSError once the other end has gone."""

    def __init__(self, end: socket.socket) -> None:
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self._end = end
        self._poll = select.poll()
        self._poll.register(end, select.POLLIN)

    def send(self, value: object) -> None:
        self.send_bytes(pickle.dumps(value))

    def receive(self) -> Any:
        return pickle.loads(self.receive_bytes())

    def send_bytes(self, data: bytes) -> None:
        self._end.sendall(len(data).to_bytes(_SIZE_BYTES))
        self._end.sendall(data)

    def receive_bytes(self) -> bytes:
        return self._exactly(int.from_bytes(self._exactly(_SIZE_BYTES)))

    def has_message(self, within_seconds: float) -> bool:
        return bool(self._poll.poll(1000 * within_seconds))

    def close(self) -> None:
        self._end.close()

    def _exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            part = self._end.recv(size - len(data), socket.MSG_WAITALL)
            if not part:
                raise EOFError
            data += part
        return data


class Forks:
    """Each new process runs `work`, and ends."""

    def __init__(self, work: Callable[[Channel], None]) -> None:
        self._work = work
        self._lock = threading.Lock()
        self.pid = 0  # Of the process that forks, once started.

    def start(self, after_fork: Callable[[], object]) -> None:
        self._orders, theirs = socket.socketpair()
        if pid := os.fork():
            self.pid = pid
            theirs.close()
        else:
            self._orders.close()
            after_fork()
            _exit_after(lambda: self._fork_on_order(theirs))

    def is_running(self) -> bool:
        return os.waitpid(self.pid, os.WNOHANG) == (0, 0)

    def fork(self) -> tuple[psutil.Process, Channel]:
        ours, theirs = socket.socketpair()
        with theirs, self._lock:
            socket.send_fds(self._orders, [b"!"], [theirs.fileno()])
        channel = Channel(ours)
        return psutil.Process(channel.receive()), channel

    def _fork_on_order(self, orders: socket.socket) -> None:
        # These processes end with their worker, which may yet need them while it drains. None is left a zombie.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        while descriptors := socket.recv_fds(orders, 1, 1)[1]:
            with socket.socket(fileno=descriptors[0]) as end, suppress(OSError):
                if os.fork() == 0:
                    orders.close()
                    _exit_after(lambda: self._be_helper(Channel(end)))
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                child.kill()

    def _be_helper(self, channel: Channel) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.nice(_NICENESS)
        with suppress(EOFError, ConnectionError):
            channel.send(os.getpid())
            self._work(channel)


def _exit_after(work: Callable[[], None]) -> NoReturn:
    try:
        work()
    except BaseException as error:
        logs.failure("helper_failed", error)
    finally:
        os._exit(0)
