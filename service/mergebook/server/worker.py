"""A process that answers requests. gunicorn starts, watches and stops it, and `event_loop` does its work."""

import math
import os
import signal
import socket
import sys
import time

from gunicorn.workers.base import Worker

from mergebook.api.app import App
from mergebook.server import allocator
from mergebook.server.client_socket import ClientSocket
from mergebook.server.connection import Connection
from mergebook.server.event_loop import EventLoop
from mergebook.server.head import HeadReader
from mergebook.settings import Settings
from mergebook.telemetry import logs

_ROUND_SECONDS = 0.1
_CALM_SECONDS = 0.5  # Without large requests, before their memory goes back to the system.
# How long a thread may keep the GIL from one that wants it. The loop needs it after each system call.
_SWITCH_SECONDS = 0.0002


class LoopWorker(Worker):  # type: ignore[misc]
    alive: bool

    def run(self) -> None:
        app: App = self.wsgi
        self._settings: Settings = self.app.settings
        self._listener: socket.socket = self.sockets[0].sock
        self._address = self._listener.getsockname()
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # The master gets it too, and decides.
        app.forks.start(after_fork=self._listener.close)  # Before any thread.
        sys.setswitchinterval(_SWITCH_SECONDS)
        app.services.monitor.start()
        try:
            self._serve(app)
        except Exception as error:
            logs.failure("worker_failed", error)
        finally:
            try:
                app.services.monitor.save_usage()
            finally:
                os._exit(0)  # Python would wait for the loop's threads.

    def _serve(self, app: App) -> None:
        loop = EventLoop(app.wsgi_app, self._listener, self._connect, self._settings, self.cfg.worker_connections)
        while self.alive and self.ppid == os.getppid() and app.forks.is_running():
            self.notify()
            loop.keep_watch(_ROUND_SECONDS)
            if time.monotonic() > app.budget.large.idle_since + _CALM_SECONDS:
                app.budget.large.idle_since = math.inf
                allocator.give_back_freed_memory()
        loop.is_stopping = True
        # A long training would outlast the drain. Its client is told where to follow it.
        app.services.jobs.stop_waiting(self._settings.drain_timeout / 2)
        deadline = time.monotonic() + self._settings.drain_timeout
        while not loop.is_drained and time.monotonic() < deadline:
            self.notify()
            loop.keep_watch(_ROUND_SECONDS)

    def _connect(self, accepted: socket.socket, peer: tuple[str, int]) -> Connection:
        client = ClientSocket(accepted, self._settings.client_timeout)
        environ = {
            "SCRIPT_NAME": "",
            "SERVER_NAME": self._address[0],
            "SERVER_PORT": str(self._address[1]),
            "REMOTE_ADDR": peer[0],
            "mergebook.client": client,
        }
        return Connection(client, HeadReader(self.cfg, peer, environ))
