"""Connections and transactions, on SQLite or PostgreSQL. A failure of the database leaves here as `Unavailable`."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    create_engine,
    event,
    exc,
    literal_column,
    make_url,
    select,
    update,
)

from mergebook.errors import Invalid, Unavailable
from mergebook.settings import Settings
from mergebook.store.schema import generation
from mergebook.store.signals import Signal
from mergebook.telemetry import logs

_FULL = ("disk_full", "The database's disk is full or failing. Nothing was stored. Free some space and retry.")
_LOCKED = ("database_locked", "Another process has kept the database locked. Nothing was stored. Retry shortly.")
_DAMAGED = ("database_damaged", "The database file is damaged. Restore it from a backup.")
_READ_ONLY = ("database_read_only", "The database is read-only. Nothing was stored. Give the server write access.")
_UNREACHABLE = ("database_unavailable", "The database cannot be reached. Retry shortly.")
PASSING_FAULTS = {_LOCKED[0], _UNREACHABLE[0]}
# By SQLite's error name or PostgreSQL's SQLSTATE.
_FAULTS = {
    "SQLITE_FULL": _FULL,
    "SQLITE_IOERR": _FULL,
    "53100": _FULL,
    "SQLITE_BUSY": _LOCKED,
    "55P03": _LOCKED,
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "SQLITE_READONLY": _READ_ONLY,
    "25006": _READ_ONLY,
}


class Database:
    def __init__(self, settings: Settings) -> None:
        self.url = database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = (_sqlite_engine if self.is_sqlite else _postgres_engine)(self.url, settings.database_timeout)
        self.run_folder = settings.data_dir / "run" / hashlib.sha256(str(self.url).encode()).hexdigest()[:16]
        try:
            self.run_folder.mkdir(parents=True, exist_ok=True)
            self.registry_changed = Signal(self.run_folder / "registry")
            self.jobs_changed = Signal(self.run_folder / "jobs")
        except OSError as error:
            raise Unavailable(
                f"Cannot write to {settings.data_dir}: {error.strerror}. Set MERGEBOOK_DATA_DIR to a writable folder."
            ) from None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        # SQLite cannot wait for the write lock once a transaction has read, so take it first.
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def change_registry(self) -> Iterator[Connection]:
        """A write that no other such write overlaps, and that every cached look-up gives way to."""
        with self.write() as connection:
            connection.execute(update(generation).values(value=generation.c.value + 1))
            yield connection
        self.registry_changed.send()

    def generation(self) -> int:
        with self.read() as connection:
            return int(connection.execute(select(generation.c.value)).scalar_one())

    def ping(self) -> None:
        self.generation()

    def clock(self) -> ColumnElement[float]:
        """The database's own time in seconds, which machines with skewed clocks can agree on."""
        sql = "(julianday('now') * 86400)" if self.is_sqlite else "date_part('epoch', clock_timestamp())"
        return literal_column(sql, Double)

    def disconnect(self) -> None:
        """Call before a fork: a connection must not cross one. Later calls connect again."""
        self.engine.dispose()

    @contextmanager
    def _transaction(self, sqlite_begin: str) -> Iterator[Connection]:
        with faults_as_unavailable(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql(sqlite_begin)
            yield connection


@contextmanager
def faults_as_unavailable() -> Iterator[None]:
    try:
        yield
    except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
        raise  # Our own mistakes, which a retry would not cure.
    except (exc.DBAPIError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", None)
        name = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
        code, detail = _FAULTS.get("_".join(name.split("_")[:2]), _UNREACHABLE)
        logs.warning(code, cause=name or type(cause or error).__name__)
        raise Unavailable(detail, code) from error


def database_url(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "registry.db"))
    advice = "Set MERGEBOOK_DATABASE_URL to sqlite:////path/to/file.db or postgresql://user:password@host/database."
    try:
        url = make_url(settings.database_url)
    except (exc.ArgumentError, ValueError):
        raise Invalid(f"The database URL cannot be read. {advice}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise Invalid(f"The database must be a SQLite file or PostgreSQL. {advice}")
    return url


def _sqlite_engine(url: URL, timeout: float) -> Engine:
    # With no isolation level the driver begins no transactions of its own.
    arguments = {"timeout": timeout, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in ("synchronous=FULL", "foreign_keys=ON", f"journal_size_limit={64 << 20}"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres_engine(url: URL, timeout: float) -> Engine:
    milliseconds = int(timeout * 1000)
    arguments = {"connect_timeout": math.ceil(timeout), "tcp_user_timeout": milliseconds, "keepalives_idle": 10}
    try:
        engine = create_engine(
            url, connect_args=arguments, hide_parameters=True, pool_pre_ping=True, pool_timeout=timeout, pool_size=2
        )
    except ImportError:
        raise Invalid("PostgreSQL needs its driver. Install Mergebook with the 'postgres' extra.") from None

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute(f"SET lock_timeout = {milliseconds}")
        # A machine that vanishes inside a transaction must not keep the registry locked.
        connection.execute("SET idle_in_transaction_session_timeout = '60s'")
        connection.commit()

    return engine
