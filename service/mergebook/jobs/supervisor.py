"""Trainers run in processes of their own, so that one can neither stall encoding nor take the server down with it."""

import os
import secrets
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

from mergebook.jobs.runner import run_jobs
from mergebook.store import Store
from mergebook.telemetry import logs

_RESPAWN_SECONDS = 1
_HAND_BACK_SECONDS = 5
_NICENESS = 5  # Encoding goes first when cores are short.
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}


@dataclass
class _Slot:
    # A replacement keeps the name, and so takes over the dead trainer's job without waiting for its lease.
    trainer: str = field(default_factory=lambda: secrets.token_hex(8))
    pid: int | None = None
    respawn_at: float = 0

    def is_running(self) -> bool:
        with suppress(ChildProcessError):  # gunicorn reaps every child, its own or not.
            if self.pid and os.waitpid(self.pid, os.WNOHANG) == (0, 0):
                return True
        self.pid = None
        return False


class Supervisor:
    def __init__(self, store: Store, trainers: int) -> None:
        self._store = store
        self._slots = [_Slot() for _ in range(trainers)]

    def maintain(self, after_fork: Callable[[], object] = lambda: None) -> None:
        """Starts the trainers that are missing. Call it about once a second."""
        for slot in self._slots:
            if not slot.is_running() and time.monotonic() >= slot.respawn_at:
                self._store.database.disconnect()
                parent = os.getpid()
                # Held back until the child has handlers of its own.
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
                slot.pid = os.fork()
                if slot.pid == 0:
                    after_fork()
                    self._be_trainer(slot.trainer, parent)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                slot.respawn_at = time.monotonic() + _RESPAWN_SECONDS
                logs.info("trainer_started", trainer_pid=slot.pid)

    def stop(self) -> None:
        self._signal(signal.SIGTERM)
        deadline = time.monotonic() + _HAND_BACK_SECONDS
        while any(slot.is_running() for slot in self._slots) and time.monotonic() < deadline:
            time.sleep(0.02)
        self._signal(signal.SIGKILL)

    def run_until_signalled(self) -> None:
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        stop = _stop_on_signals(_STOP_SIGNALS if under_nohup else {*_STOP_SIGNALS, signal.SIGHUP})
        while not stop.is_set():
            self.maintain()
            time.sleep(0.2)
        self.stop()

    def _signal(self, number: int) -> None:
        for slot in self._slots:
            if slot.is_running() and slot.pid:
                os.kill(slot.pid, number)

    def _be_trainer(self, trainer: str, parent: int) -> NoReturn:
        try:
            stop = _stop_on_signals(_STOP_SIGNALS)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)  # The parent gets it too, and decides.
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
            os.nice(_NICENESS)
            threading.Thread(target=_stop_when_orphaned, args=(parent, stop), daemon=True).start()
            run_jobs(self._store, trainer, stop)
        except BaseException as error:
            logs.failure("trainer_crashed", error)
            os._exit(1)
        os._exit(0)


def _stop_on_signals(numbers: set[signal.Signals]) -> threading.Event:
    stop = threading.Event()
    for number in numbers:
        # In a thread, because the handler may interrupt code that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def _stop_when_orphaned(parent: int, stop: threading.Event) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    stop.set()
