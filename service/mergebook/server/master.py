"""The first process of `mergebook serve`. It prepares everything once, then forks workers and trainers."""

import ipaddress
import logging
import math
import os
import resource
import signal
import socket
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger

from mergebook.api import create_app
from mergebook.errors import Invalid, Unavailable
from mergebook.jobs.supervisor import Supervisor
from mergebook.server import allocator
from mergebook.server.head import MAX_REQUEST_LINE
from mergebook.server.warmup import warm_up
from mergebook.server.worker import LoopWorker
from mergebook.settings import Settings
from mergebook.telemetry import logs, metrics

_MAX_OPEN_FILES = 8192
# For small files that workers write all the time: a real disk can stall or fill up.
_MEMORY_DISK = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


@metrics.shared_by_workers(_MEMORY_DISK)
def serve(settings: Settings) -> None:
    listener = _bind(settings)
    address, port = listener.getsockname()[:2]
    app = create_app(settings)
    registry = app.services.registry
    if registry.is_open() and not ipaddress.ip_address(address).is_loopback:
        raise Invalid(
            f"With no key, anyone who can reach {settings.host} could use and change every model. Set "
            "MERGEBOOK_ADMIN_KEY to a long random value, such as one from `openssl rand -hex 32`, or listen on "
            "127.0.0.1."
        )
    allocator.keep_freed_memory()
    with logs.printed_as("starting"), allocator.kept_for_good():
        warm_up()
    url = f"http://[{address}]:{port}" if listener.family == socket.AF_INET6 else f"http://{address}:{port}"
    url += settings.path_prefix.rstrip("/")
    banner = f"Mergebook is listening on {url} ({'no key needed' if registry.is_open() else 'keys needed'})."
    options = _options(settings) | {
        "bind": f"fd://{listener.detach()}",
        "when_ready": lambda _: print(banner, flush=True),
    }
    registry.store.database.disconnect()
    _Master(_Application(app, settings, options), Supervisor(registry.store, settings.trainers)).run()


def _bind(settings: Settings) -> socket.socket:
    """Early, so that a port in use is reported before the kernels compile. gunicorn starts the listening."""
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --host or --port."
        ) from None
    return listener


def _options(settings: Settings) -> dict[str, object]:
    return {
        "workers": settings.worker_count,
        "worker_class": LoopWorker,
        "worker_connections": _raise_file_limit() // 2,
        "logger_class": _Logger,
        "preload_app": True,
        "timeout": 120,
        "graceful_timeout": math.ceil(settings.drain_timeout),
        "limit_request_line": MAX_REQUEST_LINE,
        "forwarder_headers": "",  # Or a client on loopback could send names with underscores.
        "control_socket_disable": True,
        "worker_tmp_dir": _MEMORY_DISK,
        "child_exit": lambda _, worker: metrics.forget_worker(worker.pid),
    }


def _raise_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return wanted


class _Application(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: object, settings: Settings, options: dict[str, object]) -> None:
        self.settings = settings
        self._app = app
        self._options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> object:
        return self._app


class _Master(Arbiter):  # type: ignore[misc]
    def __init__(self, application: _Application, supervisor: Supervisor) -> None:
        super().__init__(application)
        self._supervisor = supervisor
        self._outlives_terminal = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN  # Under nohup.

    def manage_workers(self) -> None:
        self._supervisor.maintain(after_fork=lambda: [listener.close() for listener in self.LISTENERS])
        super().manage_workers()

    def handle_hup(self) -> None:
        """A closed terminal stops the server, as SIGTERM does. gunicorn would reload, with no file to reread."""
        if not self._outlives_terminal:
            self.handle_term()

    def stop(self, graceful: bool = True) -> None:
        """Trainers stop last, since a request that is being drained may be waiting for one."""
        super().stop(graceful)
        self._supervisor.stop()


class _Logger(Logger):  # type: ignore[misc]
    """Passes gunicorn's messages on to our handler. The monitor logs requests."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True
        self.error_log.setLevel(logging.WARNING)

    def access(self, *_: object) -> None:
        pass
