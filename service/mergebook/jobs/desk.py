"""Takes training jobs in, and waits for them. A request that waits and one that does not run the same job."""

import math
import time
from contextlib import suppress

import msgspec

from mergebook.answers.jobs import JobRecord
from mergebook.answers.models import ModelRecord
from mergebook.cancellation import checkpoint
from mergebook.errors import Busy, Conflict, Unavailable, problem_of
from mergebook.jobs.runner import Order
from mergebook.registry import Registry
from mergebook.store.records import Caller
from mergebook.training.options import TrainOptions
from mergebook.training.tally import Tally

# A trainer on this machine wakes a waiter at once. This is for one elsewhere.
_POLL_SECONDS = 0.1


class Jobs:
    def __init__(self, registry: Registry) -> None:
        self._store = registry.store
        self._patience = registry.settings.queue_timeout
        self._wait_until = math.inf

    def admit(self, caller: Caller, name: str) -> None:
        """Call before reading a corpus, so that a refusal comes before the upload and not after it."""
        self._wait_for_room(caller, name, time.monotonic() + self._patience)

    def submit(
        self,
        caller: Caller,
        name: str,
        tally: Tally,
        options: TrainOptions,
        base: ModelRecord | None = None,
        description: str = "",
    ) -> JobRecord:
        # `options` may be a whole request, whose text must not be stored.
        bare = TrainOptions(**{field: getattr(options, field) for field in TrainOptions.__struct_fields__})
        order = msgspec.json.encode(Order(bare, base, description))
        counts, deadline = tally.to_bytes(), time.monotonic() + self._patience
        while True:
            try:
                return self._store.jobs.add(caller, name, order, counts)
            except Busy:
                self._wait_for_room(caller, name, deadline)

    def wait(self, caller: Caller, job_id: str) -> tuple[ModelRecord, bool]:
        """The job's model, and whether it is a new version. A job whose client leaves while it waits is cancelled."""
        try:
            job = self._wait_for_end(caller, job_id)
        except Unavailable as problem:
            advice = f"The training itself is stored and goes on: follow it at /jobs/{job_id}."
            raise Unavailable(f"{problem.detail} {advice}", problem.code) from None
        if job.model_id:
            return self._store.versions.find(caller, job.model_id), bool(job.new_version)
        if job.error and job.error_status:
            raise problem_of(job.error_status, job.error, job.error_code)
        raise Conflict(f"Job {job_id} was cancelled, and stored nothing.", "job_cancelled")

    def stop_waiting(self, after_seconds: float) -> None:
        self._wait_until = time.monotonic() + after_seconds

    def _wait_for_end(self, caller: Caller, job_id: str) -> JobRecord:
        signal = self._store.database.jobs_changed
        while time.monotonic() < self._wait_until:
            seen = signal.stamp()
            job = self._store.jobs.get(caller, job_id)
            if job.finished_at:
                return job
            signal.wait(seen, _POLL_SECONDS)
            self._cancel_if_unwanted(caller, job_id)
        raise Unavailable("The server is stopping.", "stopping")

    def _cancel_if_unwanted(self, caller: Caller, job_id: str) -> None:
        try:
            checkpoint()
        except Exception:
            with suppress(Conflict):
                self._store.jobs.cancel(caller, job_id)
            raise

    def _wait_for_room(self, caller: Caller, name: str, deadline: float) -> None:
        team = self._store.access.writable_name(caller, name).team
        signal = self._store.database.jobs_changed
        while True:
            seen = signal.stamp()
            try:
                return self._store.jobs.require_room(team)
            except Busy:
                if time.monotonic() > min(deadline, self._wait_until):
                    raise
            signal.wait(seen, _POLL_SECONDS)
            checkpoint()
