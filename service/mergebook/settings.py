"""Every setting, in one table. Each is read from the variable MERGEBOOK_<NAME>."""

import math
import os
import re
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta

from mergebook.errors import Invalid

MIB = 1 << 20
GIB = 1 << 30

Positive = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(ge=0.1, le=86400)]

_CONTROL_GROUP = Path("/sys/fs/cgroup")
_MOST_WORKERS = 8  # Unless more are asked for.
_IDLE_WORKER_BYTES = 256 * MIB

PATH_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)*/?", re.ASCII)
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]+)?")


def team_share(whole: int) -> int:
    """How much one team may have of what all teams share: three quarters, so that there is always some for another."""
    return max(3 * whole // 4, 1)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    match _container_limit("cpu.max") or _container_limit("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        case [quota, period]:
            return min(cores, math.ceil(quota / period))
    return cores


def _container_limit(*files: str) -> list[int]:
    """The numbers in files of the control group. Empty if it sets no limit, which it writes as `max` or -1."""
    return _numbers_in(_CONTROL_GROUP, files)


@cache  # Each batch asks for the cores, and reading takes longer than a small batch does.
def _numbers_in(folder: Path, files: tuple[str, ...]) -> list[int]:
    try:
        words = [word for file in files for word in (folder / file).read_text().split()]
    except OSError:
        return []
    return list(map(int, words)) if all(map(str.isdigit, words)) else []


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
    path_prefix: str = ""
    allowed_origins: str = ""
    workers: Positive | None = None
    threads: Positive = 64
    memory_budget_bytes: Positive = 512 * MIB
    request_budget_bytes: Annotated[int, Meta(ge=256 * MIB)] = 1 * GIB
    queue_timeout: Seconds = 20
    client_timeout: Seconds = 30
    drain_timeout: Seconds = 25
    log_level: Literal["info", "warning", "error"] = "info"

    # Training
    trainers: Annotated[int, Meta(ge=0)] = 1
    max_jobs: Positive = 32
    max_uploads: Positive = 4
    job_lease: Annotated[float, Meta(ge=1)] = 15
    job_attempts: Positive = 3

    # Limits on a request
    # Kernels count a request's bytes in 32 bits, and normalizing can make a text several times longer.
    max_body_bytes: Annotated[int, Meta(ge=1, le=512 * MIB)] = 128 * MIB
    max_corpus_bytes: Positive = 256 * GIB
    max_distinct_pieces: Positive = 50_000_000

    def __post_init__(self) -> None:
        if not PATH_PREFIX.fullmatch(self.path_prefix):
            raise Invalid(f"MERGEBOOK_PATH_PREFIX cannot be {self.path_prefix!r}. Give a path, such as /tokenizers.")
        for origin in self.origins:
            if not _ORIGIN.fullmatch(origin):
                raise Invalid(
                    f"MERGEBOOK_ALLOWED_ORIGINS cannot hold {origin!r}. Name each site, with no path and no wildcard, "
                    "as in https://app.example.com,http://localhost:5173."
                )

    @property
    def worker_count(self) -> int:
        """By default, as many as have a core each, and room for their budgets."""
        each = _IDLE_WORKER_BYTES + self.memory_budget_bytes + self.request_budget_bytes
        limits = _container_limit("memory.max") or _container_limit("memory/memory.limit_in_bytes")
        memory = min([*limits, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")])
        return self.workers or max(min(usable_cores(), memory // each, _MOST_WORKERS), 1)

    @property
    def origins(self) -> frozenset[str]:
        """As browsers write them: in lower case, and with no default port."""
        origins = (origin.rstrip("/") for origin in self.allowed_origins.lower().replace(",", " ").split())
        return frozenset(origin.removesuffix(":443" if origin.startswith("https:") else ":80") for origin in origins)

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
