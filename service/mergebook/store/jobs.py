"""Training jobs as their owners see them. `leases` is the trainers' side."""

import secrets

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from mergebook.answers.jobs import JobPage, JobRecord, JobState
from mergebook.errors import Busy, Conflict, NotFound
from mergebook.settings import team_share
from mergebook.store import access, blobs
from mergebook.store.database import Database
from mergebook.store.paging import page_of
from mergebook.store.records import Caller
from mergebook.store.schema import generation, jobs, storable
from mergebook.store.times import timestamp

UNFINISHED = jobs.c.state.in_(["queued", "running"])

_RECORDS = select(*jobs.c[JobRecord.__struct_fields__])


class JobQueue:
    def __init__(self, database: Database, max_jobs: int) -> None:
        self._database = database
        self._max_jobs = max_jobs

    def require_room(self, team: str) -> None:
        with self._database.read() as connection:
            self._require_room(connection, team)

    def add(self, caller: Caller, name: str, order: bytes, tally: bytes) -> JobRecord:
        parsed = access.writable_name(caller, name)
        job_id = secrets.token_hex(12)
        with self._database.write() as connection:
            blobs.put(connection, tally_blob(job_id), tally)
            # Replicas queue here, after the slow part, so that together they keep to the limit.
            connection.execute(select(generation).with_for_update())
            self._require_room(connection, parsed.team)
            statement = insert(jobs).values(
                job_id=job_id,
                team=parsed.team,
                name=str(parsed),
                state="queued",
                order=order,
                progress=0,
                attempts=0,
                created_at=timestamp(),
                created_by=caller.name,
            )
            record = JobRecord(*connection.execute(statement.returning(*_RECORDS.selected_columns)).one())
        self._database.jobs_changed.send()
        return record

    def get(self, caller: Caller, job_id: str) -> JobRecord:
        with self._database.read() as connection:
            return _find(connection, caller, job_id)

    def page(self, caller: Caller, offset: int = 0, limit: int = 100, state: JobState | None = None) -> JobPage:
        query = _RECORDS.where(access.own_rows(caller, jobs.c.team)).order_by(jobs.c.created_at.desc())
        with self._database.read() as connection:
            total, rows = page_of(connection, query.where(jobs.c.state == state) if state else query, offset, limit)
        return JobPage(total, [JobRecord(*row) for row in rows])

    def cancel(self, caller: Caller, job_id: str) -> JobRecord:
        with self._database.write() as connection:
            access.writable_name(caller, _find(connection, caller, job_id).name)
            finish(connection, (jobs.c.job_id == job_id) & UNFINISHED, "cancelled")
            record = _find(connection, caller, job_id)
        if record.state != "cancelled":
            raise Conflict(f"Job {job_id} has already ended as {record.state}.", "job_finished")
        self._database.jobs_changed.send()
        return record

    def count_by_state(self) -> dict[str, int]:
        with self._database.read() as connection:
            rows = connection.execute(select(jobs.c.state, func.count()).group_by(jobs.c.state))
            return {row[0]: row[1] for row in rows}

    def _require_room(self, connection: Connection, team: str) -> None:
        teams = connection.scalars(select(jobs.c.team).where(UNFINISHED)).all()
        if len(teams) >= self._max_jobs or teams.count(team) >= team_share(self._max_jobs):
            raise Busy(
                f"Too many trainings are queued or running: a server takes {self._max_jobs}, and from one team "
                f"{team_share(self._max_jobs)}. Retry when one has ended, or raise MERGEBOOK_MAX_JOBS.",
                "too_many_trainings",
            )


def finish(connection: Connection, which: ColumnElement[bool], state: JobState, **outcome: object) -> bool:
    """Ends the chosen jobs and drops their tallies and orders. False if there were none."""
    outcome |= {"state": state, "finished_at": timestamp(), "trainer": None, "order": b""}
    statement = update(jobs).where(which).values(outcome)
    ended = connection.scalars(statement.returning(jobs.c.job_id)).all()
    for job_id in ended:
        blobs.remove(connection, tally_blob(job_id))
    return bool(ended)


def tally_blob(job_id: str) -> str:
    return f"tally/{job_id}"


def _find(connection: Connection, caller: Caller, job_id: str) -> JobRecord:
    query = _RECORDS.where(jobs.c.job_id == storable(job_id), access.own_rows(caller, jobs.c.team))
    row = connection.execute(query).first()
    if row is None:
        raise NotFound("There is no job with this id. GET /jobs lists yours.", "job_not_found")
    return JobRecord(*row)
