"""Brings the schema up to date at start. Any number of processes and machines may try at once."""

import fcntl
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import func, select

from mergebook.errors import Unavailable
from mergebook.store.database import Database, faults_as_unavailable

_ADVISORY_LOCK = int.from_bytes(b"mergebk")


def migrate(database: Database) -> None:
    with (database.run_folder / "migration").open("a") as lock:
        # Switching to WAL fails at once if another process is at it, whatever the busy timeout.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if database.is_sqlite:
            with faults_as_unavailable(), database.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with database.write() as connection:
            if not database.is_sqlite:
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
                connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", _scripts_folder().replace("%", "%%"))
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise Unavailable(f"A newer Mergebook has migrated this database ({error}). Upgrade.") from None


def _scripts_folder() -> str:
    """Inside the package once installed; beside it in a checkout."""
    if find_spec("mergebook.migrations"):
        return str(files("mergebook.migrations"))
    return str(Path(__file__).parents[3] / "migrations")
