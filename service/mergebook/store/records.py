"""What the store takes. What it gives is in `answers/`."""

from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from mergebook.answers.keys import KeyRole
from mergebook.answers.models import Source
from mergebook.kernels.arrays import Longs
from mergebook.tokenizer.definition import Definition


class Caller(Struct, frozen=True, cache_hash=True):
    team: str
    role: KeyRole | Literal["admin"]
    name: str  # Shown as the author of what the caller does.
    key_id: str = ""
    expires: float | None = None  # In seconds since 1970.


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
    number: int | None = None  # The version that a copy has on the server that it comes from.


class Filters(Struct, kw_only=True):
    """Which rows of the usage or the audit log to give. An empty filter lets all through."""

    model: str = ""
    team: str = ""
    since: str = ""
    until: str = ""
    offset: int = 0
    limit: int = 100
