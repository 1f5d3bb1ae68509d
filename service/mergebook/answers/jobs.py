"""Answers about trainings."""

from typing import Literal

from msgspec import Struct

JobState = Literal["queued", "running", "done", "failed", "cancelled"]


class JobRecord(Struct):
    job_id: str
    name: str
    state: JobState
    progress: float
    model_id: str | None
    error: str | None
    error_code: str | None
    error_status: int | None
    new_version: bool | None
    attempts: int
    created_at: str
    created_by: str
    finished_at: str | None


class JobPage(Struct):
    total: int
    jobs: list[JobRecord]


class JobAccepted(Struct):
    job_id: str
