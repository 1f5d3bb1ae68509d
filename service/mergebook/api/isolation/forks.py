"""Makes processes for a worker. A process with threads cannot fork safely, so one that has none does it instead."""

import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection as Channel
from typing import NoReturn

import psutil

from mergebook.telemetry import logs

_NICENESS = 5  # Short requests go first when cores are short.
_BUFFER_BYTES = 1 << 20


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
        for end in (ours, theirs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        with theirs, self._lock:
            socket.send_fds(self._orders, [b"!"], [theirs.fileno()])
        channel = Channel(ours.detach())
        return psutil.Process(channel.recv()), channel

    def _fork_on_order(self, orders: socket.socket) -> None:
        # These processes end with their worker, which may yet need them while it drains. None is left a zombie.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        while descriptors := socket.recv_fds(orders, 1, 1)[1]:
            with socket.socket(fileno=descriptors[0]) as end, suppress(OSError):
                if os.fork() == 0:
                    orders.close()
                    _exit_after(lambda: self._be_helper(Channel(end.detach())))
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
