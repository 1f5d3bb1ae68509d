"""The trainers' side of the job queue.

A trainer holds a job by a lease that it keeps renewing. If it dies, the lease runs out and another takes over. Every
write names the holder, so one that was only slow changes nothing once it has been replaced.
"""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, String, bindparam, func, select, update

from mergebook.errors import Problem, Unavailable
from mergebook.store import blobs
from mergebook.store.database import Database
from mergebook.store.jobs import finish, tally_blob
from mergebook.store.names import parse_name
from mergebook.store.records import Draft
from mergebook.store.schema import jobs, storable
from mergebook.store.times import days_ago
from mergebook.store.versions import add_version


class Lease(NamedTuple):
    job_id: str
    trainer: str
    attempts: int
    team: str
    name: str
    created_by: str
    order: bytes


class LeaseLost(Exception):
    """The job was cancelled, or another trainer has it."""


class Leases:
    def __init__(self, database: Database, seconds: float, max_attempts: int) -> None:
        self._database = database
        self._seconds = seconds
        self._max_attempts = max_attempts
        # Built once, since that takes longer than running them.
        asker, lease_ends = bindparam("asker", type_=String), database.clock() + seconds
        self._next_job = _first_in_turn((jobs.c.state == "queued") | self._abandoned(asker))
        chosen = self._next_job.with_for_update(skip_locked=True).correlate(None).scalar_subquery()
        self._claim = (
            update(jobs)
            .where(jobs.c.job_id == chosen)
            .values(state="running", trainer=asker, progress=0, attempts=jobs.c.attempts + 1, lease_ends=lease_ends)
            .returning(*jobs.c[Lease._fields])
        )

    def claim(self, trainer: str) -> Lease | None:
        """A job that nobody works on. A trainer that asks has no job, so any in its name was abandoned."""
        values = {"asker": trainer, "since": days_ago(1)}
        with self._database.read() as connection:  # An idle trainer takes no write lock.
            if connection.scalar(self._next_job, values) is None:
                return None
        reason = (
            f"The trainer died on each of {self._max_attempts} attempts, most likely for lack of memory. Give it "
            "more, or train on a smaller corpus."
        )
        with self._database.write() as connection:
            exhausted = self._abandoned(trainer) & (jobs.c.attempts >= self._max_attempts)
            finish(connection, exhausted, "failed", **_outcome(Unavailable(reason, "trainer_died")))
            row = connection.execute(self._claim, values).first()
        return Lease(*row) if row else None

    def tally(self, lease: Lease) -> bytes:
        try:
            with self._database.read() as connection:
                data = blobs.get(connection, tally_blob(lease.job_id))
        except blobs.DamagedBlob:
            data = None
        if data is None:
            raise Unavailable("The job's stored piece counts are damaged. Send the corpus again.", "tally_damaged")
        return data

    def renew(self, lease: Lease, progress: float) -> None:
        self._update(lease, progress=progress, lease_ends=self._database.clock() + self._seconds)

    def hand_back(self, lease: Lease) -> None:
        """An orderly stop does not count as an attempt."""
        self._update(lease, state="queued", trainer=None, progress=0, attempts=lease.attempts - 1)
        self._database.jobs_changed.send()

    def publish(self, lease: Lease, draft: Draft) -> str:
        """The version and the job's end are one transaction, so a job publishes exactly once."""
        with self._database.change_registry() as connection:
            record, is_new = add_version(connection, parse_name(lease.name, lease.team), draft, lease.created_by)
            if not finish(connection, _held(lease), "done", progress=1, model_id=record.model_id, new_version=is_new):
                raise LeaseLost
        self._database.jobs_changed.send()
        return record.model_id

    def fail(self, lease: Lease, problem: Problem) -> None:
        with self._database.write() as connection:
            if not finish(connection, _held(lease), "failed", **_outcome(problem)):
                raise LeaseLost
        self._database.jobs_changed.send()

    def _update(self, lease: Lease, **values: object) -> None:
        with self._database.write() as connection:
            if not connection.execute(update(jobs).where(_held(lease)).values(values)).rowcount:
                raise LeaseLost

    def _abandoned(self, asker: ColumnElement[str] | str) -> ColumnElement[bool]:
        is_lapsed = jobs.c.lease_ends < self._database.clock()
        return (jobs.c.state == "running") & (is_lapsed | (jobs.c.trainer == asker))


def _first_in_turn(free: ColumnElement[bool]) -> Select[str]:
    """Teams take turns: first the one with the fewest jobs running, then the one that has waited longest for an end."""
    others = jobs.alias()
    of_team = (others.c.team == jobs.c.team) & (others.c.created_at > bindparam("since"))
    running = select(func.count()).where(of_team, others.c.state == "running", others.c.job_id != jobs.c.job_id)
    last_end = select(func.max(others.c.finished_at)).where(of_team)
    turn = running.scalar_subquery(), last_end.scalar_subquery().nulls_first(), jobs.c.created_at
    return select(jobs.c.job_id).where(free).order_by(*turn).limit(1)


def _held(lease: Lease) -> ColumnElement[bool]:
    return (jobs.c.job_id == lease.job_id) & (jobs.c.state == "running") & (jobs.c.trainer == lease.trainer)


def _outcome(problem: Problem) -> dict[str, object]:
    return {"error": storable(problem.detail), "error_code": problem.code, "error_status": problem.status}
