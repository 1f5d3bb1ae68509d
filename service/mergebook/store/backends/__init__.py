"""All that differs between SQLite and PostgreSQL."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, Table


class Backend(Protocol):
    engine: Engine
    clock_sql: str

    def begin(self, connection: Connection, writes: bool) -> None:
        """Runs first in each transaction."""

    def migrating(self) -> AbstractContextManager[Connection]:
        """A transaction that may take long, and that no other migration overlaps."""

    def upsert(self, table: Table) -> Any:
        """An insert that has `on_conflict_do_update`."""

    def scrub(self, tables: list[Table]) -> None:
        """Rewrites the files of the tables, so that no byte of a deleted row is left in them."""
