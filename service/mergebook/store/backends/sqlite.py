"""SQLite: one file in WAL mode, for the processes of one machine."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, Table, create_engine, event
from sqlalchemy.dialects.sqlite import Insert

from mergebook.errors import Invalid
from mergebook.store.backends.faults import LOCKED, fault

_OLDEST_VERSION = (3, 35)  # The first with RETURNING.
_PRAGMAS = ("synchronous=FULL", "foreign_keys=ON", f"journal_size_limit={64 << 20}")


class Sqlite:
    clock_sql = "(julianday('now') * 86400)"

    def __init__(self, url: URL, timeout: float) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            raise Invalid(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Mergebook needs 3.35 or later. "
                "Use a newer Python, or PostgreSQL."
            )
        # With no isolation level the driver begins no transactions of its own.
        arguments = {"timeout": timeout, "isolation_level": None}
        self.engine = create_engine(url, connect_args=arguments, hide_parameters=True, max_overflow=-1)
        event.listen(self.engine, "connect", _configure)

    def begin(self, connection: Connection, writes: bool) -> None:
        # SQLite cannot wait for the write lock once a transaction has read, so a writer takes it first.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            # A registry with another mode is a backup, and must show it until that has been dealt with.
            if not connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar():
                _use_wal(connection)
            self.begin(connection, writes=True)
            yield connection
            connection.commit()
            _use_wal(connection)

    def upsert(self, table: Table) -> Insert:
        return Insert(table)

    def scrub(self, tables: list[Table]) -> None:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            was_blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if was_blocked:
            raise fault(LOCKED)


def _use_wal(connection: Connection) -> None:
    """Without it, the registry would be taken for a backup at each start and each new version."""
    if connection.exec_driver_sql("PRAGMA journal_mode=WAL").scalar() != "wal":
        raise Invalid(
            "SQLite cannot use WAL mode here. Keep the registry on a local disk, with no `vfs` or `nolock` in "
            "MERGEBOOK_DATABASE_URL, or use PostgreSQL."
        )


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
