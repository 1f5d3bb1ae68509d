"""Gives out version numbers so that none ever means two models, even after a restore.

A restored backup cannot know which numbers, or even which names, were given out after it was taken. Only the clock
outlives a lost disk, so two rules rest on it:

1. No number is given out that is above the clock, read as seconds since 2025.
2. A restore raises the registry's floor to the clock, and no number up to the floor is given out again.
"""

import time
from datetime import UTC, datetime

from sqlalchemy import Connection, func, select, update

from mergebook.errors import Unavailable
from mergebook.store import audit
from mergebook.store.backends import origin
from mergebook.store.records import ADMIN
from mergebook.store.schema import generation, versions
from mergebook.telemetry import logs

_EPOCH = datetime(2025, 1, 1, tzinfo=UTC).timestamp()  # Numbers then fit 31 bits until 2093.
_LOWEST_READING = 1_000_000  # A registry that was never restored works whatever the clock says.
_MAX_WAIT_SECONDS = 5


def next_number(connection: Connection, model: int) -> int:
    highest = connection.scalar(select(func.max(versions.c.version)).where(versions.c.model == model)) or 0
    number = int(max(highest, floor(connection))) + 1
    while (early := number - _clock()) > 0:  # Only in the first seconds after a restore.
        if early > _MAX_WAIT_SECONDS:
            raise _clock_behind()
        time.sleep(early)
    return number


def is_free(connection: Connection, model: int, number: int) -> bool:
    taken = connection.scalar(select(func.count()).where(versions.c.model == model, versions.c.version == number))
    return not taken and floor(connection) < number <= _clock()


def retire_numbers(connection: Connection) -> None:
    """Call after a restore."""
    now = int(_clock())
    highest = connection.scalar(select(func.max(versions.c.version))) or 0
    if now <= _LOWEST_READING or now < max(highest, floor(connection)):
        raise _clock_behind()
    connection.execute(update(generation).values(version_floor=now))
    audit.record(connection, ADMIN.name, "restore_backup", "registry", team=None, version_floor=now)
    logs.info("registry_restored", version_floor=now)


def notice_restore(connection: Connection) -> None:
    """Call before choosing a number: a database can be restored, or fail over, under a running server."""
    if origin.adopt(connection):
        retire_numbers(connection)


def floor(connection: Connection) -> int:
    return int(connection.execute(select(generation.c.version_floor)).scalar_one())


def _clock() -> float:
    return max(time.time() - _EPOCH, _LOWEST_READING)


def _clock_behind() -> Unavailable:
    return Unavailable(
        "This machine's clock is behind, and version numbers after a restore rest on it. Set the clock.", "clock_behind"
    )
