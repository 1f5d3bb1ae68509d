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
