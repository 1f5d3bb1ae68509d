"""PostgreSQL, for any number of machines.

Nothing is kept in a session, neither settings nor prepared statements, so PgBouncer may hand each transaction another.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, exc, func, select
from sqlalchemy.dialects.postgresql import Insert

from mergebook.errors import Invalid, Unavailable
from mergebook.store.backends.faults import LOCKED, fault
from mergebook.store.backends.postgres_hosts import Hosts, patiently
from mergebook.store.schema import metadata

_MIGRATION_LOCK = int.from_bytes(b"mergebk")
_ABANDONED_SECONDS = 60  # A machine that vanishes inside a transaction must not keep the registry locked.


class Postgres:
    clock_sql = "date_part('epoch', clock_timestamp())"

    def __init__(self, url: URL, timeout: float) -> None:
        self._timeout = timeout
        try:
            self.engine = create_engine(
                url,
                isolation_level="READ COMMITTED",  # A writer that has waited for the lock must see what it waited for.
                hide_parameters=True,
                pool_pre_ping=True,
                pool_timeout=timeout,
                pool_size=2,
            )
        except exc.ArgumentError:
            raise Invalid("The hosts and ports in MERGEBOOK_DATABASE_URL do not pair up.") from None
        hosts = Hosts(timeout)

        @event.listens_for(self.engine, "do_connect")
        def connect(_dialect: object, _record: object, _arguments: object, parameters: dict[str, Any]) -> object:
            return hosts.connect(parameters)

    def begin(self, connection: Connection, writes: bool) -> None:
        connection.exec_driver_sql(
            f"SET LOCAL lock_timeout = {int(self._timeout * 1000)};"
            f"SET LOCAL idle_in_transaction_session_timeout = {_ABANDONED_SECONDS * 1000}"
        )

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with patiently(), self.engine.begin() as connection:
            self.begin(connection, writes=True)
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            yield connection
            _require_privileges(connection)

    def upsert(self, table: Table) -> Insert:
        return Insert(table)

    def scrub(self, tables: list[Table]) -> None:
        with patiently():
            self._outlast_running_transactions()
            for table in tables:
                # As VACUUM FULL, but inside a transaction, where the lock's timeout holds.
                with self.engine.begin() as connection:
                    self.begin(connection, writes=True)
                    connection.exec_driver_sql(f"CLUSTER {table.name} USING {table.name}_pkey")

    def _outlast_running_transactions(self) -> None:
        """A rewrite keeps each deleted row that a transaction which is older than the deletion could still read."""
        older = """
            SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND usesysid IS NOT NULL
            AND (age(backend_xid) > age(%(now)s::xid)
                 OR datname = current_database() AND age(backend_xmin) > age(%(now)s::xid))
        """
        with self.engine.begin() as connection:
            now = connection.exec_driver_sql("SELECT mod(txid_current(), 4294967296)::text").scalar()
        deadline = time.monotonic() + self._timeout
        while time.monotonic() < deadline:
            with self.engine.begin() as connection:
                if not connection.exec_driver_sql(older, {"now": now}).scalar():
                    return
            time.sleep(0.05)
        raise fault(LOCKED)


def _require_privileges(connection: Connection) -> None:
    for privilege in ("SELECT", "INSERT", "UPDATE", "DELETE"):
        held = connection.execute(select(*(func.has_table_privilege(name, privilege) for name in metadata.tables)))
        for name, is_held in zip(metadata.tables, held.one(), strict=True):
            if not is_held:
                raise Unavailable(
                    f"The database's user lacks the privilege {privilege} on the table {name}. "
                    "Connect as the owner of the tables.",
                    "database_forbidden",
                )
