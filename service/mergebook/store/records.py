"""What the store takes and gives. The records are also the API's answers."""

from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from mergebook.kernels.arrays import Longs
from mergebook.tokenizer.definition import Definition

KeyRole = Literal["read", "write", "metrics"]
Source = Literal["trained", "imported", "shrunk"]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]


class Caller(Struct, frozen=True, cache_hash=True):
    team: str
    role: KeyRole | Literal["admin"]
    name: str  # Shown as the author of what the caller does.


ADMIN = Caller("local", "admin", "admin")


@dataclass(frozen=True)
class Draft:
    """A model that has no version yet."""

    definition: Definition
    merge_counts: Longs | None = None
    description: str = ""
    parent: str | None = None
    source: Source = "trained"
    format: str | None = None
    training: dict[str, Any] | None = None


class ModelRecord(Struct, frozen=True, kw_only=True):
    """One immutable version."""

    model_id: str
    team: str
    name: str
    version: int
    vocab_size: int
    merge_count: int
    special_tokens: dict[str, int]
    patterns: list[str]
    lossless: bool
    fingerprint: str
    description: str
    parent: str | None
    source: Source
    format: str | None
    training: dict[str, Any] | None
    created_at: str
    created_by: str
    deleted: bool


class ModelSummary(ModelRecord, frozen=True, kw_only=True):
    """The newest version of a model, and what belongs to its name."""

    aliases: dict[str, int]
    shared_with: list[str]
    version_count: int


class ModelPage(Struct):
    total: int
    models: list[ModelSummary]


class Sharing(Struct):
    teams: list[str]


class AliasRecord(Struct):
    alias: str
    version: int
    model_id: str
    previous: int | None


class AliasMove(Struct):
    """`previous` is null where the alias was made, and `version` where it was removed."""

    alias: str
    previous: int | None
    version: int | None
    moved_at: str
    moved_by: str


class ModelDetail(Struct):
    team: str
    name: str
    versions: list[ModelRecord]
    aliases: dict[str, int]
    sharing: Sharing
    history: list[AliasMove]


class KeyRecord(Struct, kw_only=True):
    id: str
    team: str
    role: KeyRole
    description: str
    created_at: str
    revoked_at: str | None = None


class NewKey(KeyRecord, kw_only=True):
    """The only time that `key` is shown."""

    key: str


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
