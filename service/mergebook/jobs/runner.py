"""A trainer's life: claim a job, train while renewing its lease, publish."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from mergebook.answers.models import ModelRecord
from mergebook.errors import Problem, TooLarge, Unavailable
from mergebook.store import Store
from mergebook.store.backends.faults import PASSING_FAULTS
from mergebook.store.leases import Lease, LeaseLost
from mergebook.store.records import Draft
from mergebook.telemetry import logs
from mergebook.training.options import TrainOptions
from mergebook.training.tally import Tally
from mergebook.training.trainer import train

Result = TypeVar("Result")

# A job submitted on this machine wakes a trainer at once. This is for one submitted elsewhere.
_POLL_SECONDS = 0.2
_RENEW_SECONDS = 0.3
_RETRY_SECONDS = 1


class Order(msgspec.Struct):
    """What a job asks for, apart from its tally. It is stored, so a later version must still read it."""

    options: TrainOptions
    # The whole record, so that the job depends on no alias, sharing or deletion that comes later.
    base: ModelRecord | None
    description: str


class _Stopping(Exception):
    pass


def run_jobs(store: Store, trainer: str, stop: threading.Event) -> None:
    signal = store.database.jobs_changed
    while not stop.is_set():
        seen = signal.stamp()
        try:
            if lease := store.leases.claim(trainer):
                _Attempt(store, lease, stop).run()
            else:
                signal.wait(seen, _POLL_SECONDS)
        except Unavailable:
            stop.wait(_RETRY_SECONDS)


class _Attempt:
    def __init__(self, store: Store, lease: Lease, stop: threading.Event) -> None:
        self._store = store
        self._lease = lease
        self._stop = stop
        self._progress = 0.0
        self._lost = False
        self._ended = threading.Event()

    def run(self) -> None:
        job = self._lease.job_id
        logs.info("job_started", job=job, attempt=self._lease.attempts)
        renewer = threading.Thread(target=self._keep_lease)
        renewer.start()
        try:
            self._settle()
        except LeaseLost:
            logs.info("job_cancelled_or_taken_over", job=job)
        finally:
            self._ended.set()
            renewer.join()

    def _settle(self) -> None:
        leases, lease, started = self._store.leases, self._lease, time.monotonic()
        try:
            draft = self._train()
            model_id = self._patiently(lambda: leases.publish(lease, draft))
            logs.info("job_done", job=lease.job_id, model=model_id, seconds=round(time.monotonic() - started, 3))
        except _Stopping:
            leases.hand_back(lease)
            logs.info("job_handed_back", job=lease.job_id)
        except LeaseLost:
            raise
        except Exception as error:
            problem = _as_problem(error)
            leases.fail(lease, problem)
            logs.failure("job_failed", error, job=lease.job_id, code=problem.code)

    def _train(self) -> Draft:
        order = msgspec.json.decode(self._lease.order, type=Order)
        tally = Tally.from_bytes(self._patiently(lambda: self._store.leases.tally(self._lease)))
        parent = order.base
        base = self._patiently(lambda: self._store.versions.definition(parent)) if parent else None
        trained = train(tally, order.options, base, self._note_progress)
        return Draft(
            trained,
            trained.merge_counts,
            description=order.description,
            parent=parent.model_id if parent else None,
            training=trained.summary,
        )

    def _note_progress(self, progress: float) -> None:
        self._progress = float(progress)
        if self._lost:
            raise LeaseLost
        if self._stop.is_set():
            raise _Stopping

    def _keep_lease(self) -> None:
        while not self._lost and not self._ended.wait(_RENEW_SECONDS):
            try:
                with suppress(Unavailable):  # The work goes on; the lease may yet outlast the fault.
                    self._store.leases.renew(self._lease, self._progress)
            except LeaseLost:
                self._lost = True

    def _patiently(self, action: Callable[[], Result]) -> Result:
        """A database that is away for a while should not cost a training."""
        while True:
            try:
                return action()
            except Unavailable as problem:
                if problem.code not in PASSING_FAULTS:
                    raise
            if self._stop.wait(_RETRY_SECONDS):
                raise _Stopping


def _as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, MemoryError):
        return TooLarge("The trainer ran out of memory. Give it more, or train on a smaller corpus.", "out_of_memory")
    return Problem("The training failed unexpectedly. The server's log names the place, under the job's id.")
