"""Every setting, in one table. Each is read from the variable MERGEBOOK_<NAME>."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta

from mergebook.errors import Invalid

MIB = 1 << 20
GIB = 1 << 30

Positive = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(ge=0.1, le=86400)]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "mergebook")


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    # Storage and access
    data_dir: Path = msgspec.field(default_factory=_default_data_dir)
    database_url: str = ""
    database_timeout: Seconds = 10
    admin_key: str = ""

    # Serving
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8000
    workers: Positive = min(usable_cores(), 8)
    threads: Positive = 64
    memory_budget_bytes: Positive = 512 * MIB
    client_timeout: Seconds = 30
    drain_timeout: Seconds = 25
    log_level: Literal["info", "warning", "error"] = "info"

    # Training
    trainers: Annotated[int, Meta(ge=0)] = 1
    max_jobs: Positive = 16
    max_uploads: Positive = 4
    job_lease: Annotated[float, Meta(ge=1)] = 15
    job_attempts: Positive = 3

    # Limits on a request
    # Kernels count a request's bytes in 32 bits, and normalizing can make a text several times longer.
    max_body_bytes: Annotated[int, Meta(ge=1, le=512 * MIB)] = 128 * MIB
    max_corpus_bytes: Positive = 256 * GIB
    max_distinct_pieces: Positive = 50_000_000

    @classmethod
    def from_env(cls, **overrides: object) -> Self:
        """An empty variable, like an override of None, leaves the default."""
        values: dict[str, object] = {}
        for field in msgspec.structs.fields(cls):
            value = overrides.get(field.name)
            if value is None:
                value = os.environ.get(variable(field.name), "").strip() or None
            if value is not None:
                try:
                    values[field.name] = msgspec.convert(value, field.type, strict=False, dec_hook=_to_path)
                except msgspec.ValidationError as error:
                    raise Invalid(f"{variable(field.name)} cannot be {value!r}: {error}.") from None
        return cls(**values)  # type: ignore[arg-type]


def variable(name: str) -> str:
    return f"MERGEBOOK_{name.upper()}"


def _to_path(_: type, value: str) -> Path:
    return Path(value).expanduser()
