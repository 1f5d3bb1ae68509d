"""Transactions, on SQLite or PostgreSQL. A failure of the database leaves here as `Unavailable`."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import URL, ColumnElement, Connection, Double, literal_column, select, update

from mergebook.errors import Invalid, Unavailable
from mergebook.settings import Settings
from mergebook.store.backends import Backend
from mergebook.store.backends.faults import faults_as_unavailable
from mergebook.store.backends.sqlite import Sqlite
from mergebook.store.backends.urls import database_url
from mergebook.store.schema import generation
from mergebook.store.signals import Signal


class Database:
    def __init__(self, settings: Settings) -> None:
        url = database_url(settings)
        self.backend = _backend(url, settings.database_timeout)
        self.engine = self.backend.engine
        self.run_folder = settings.data_dir / "run" / hashlib.sha256(str(url).encode()).hexdigest()[:16]
        try:
            self.run_folder.mkdir(parents=True, exist_ok=True)
            self.registry_changed = Signal(self.run_folder / "registry")
            self.jobs_changed = Signal(self.run_folder / "jobs")
        except OSError as error:
            raise Unavailable(
                f"Cannot write to {settings.data_dir}: {error.strerror}. Set MERGEBOOK_DATA_DIR to a writable folder."
            ) from None

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction(writes=False)

    def write(self) -> AbstractContextManager[Connection]:
        return self._transaction(writes=True)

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
        return literal_column(self.backend.clock_sql, Double)

    def disconnect(self) -> None:
        """Call before a fork: a connection must not cross one. Later calls connect again."""
        self.engine.dispose()

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[Connection]:
        with faults_as_unavailable(), self.engine.begin() as connection:
            self.backend.begin(connection, writes)
            yield connection


class Section:
    """The queries of one subject, such as aliases."""

    def __init__(self, database: Database) -> None:
        self._database = database


def _backend(url: URL, timeout: float) -> Backend:
    if url.get_backend_name() == "sqlite":
        return Sqlite(url, timeout)
    try:
        from mergebook.store.backends.postgres import Postgres
    except ImportError:
        raise Invalid("PostgreSQL needs its driver. Install Mergebook with the 'postgres' extra.") from None
    return Postgres(url, timeout)
