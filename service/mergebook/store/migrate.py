"""Brings the schema up to date at start. Any number of processes and machines may try at once."""

import fcntl
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import Connection, inspect

from mergebook.errors import Unavailable
from mergebook.store import numbering
from mergebook.store.backends.faults import faults_at_start
from mergebook.store.database import Database

NEWEST_REVISION = "0004"


def migrate(database: Database) -> None:
    with (database.run_folder / "migration").open("a") as lock:
        # SQLite's switch to WAL fails at once if another process is at it, whatever the busy timeout.
        fcntl.flock(lock, fcntl.LOCK_EX)
        with faults_at_start(), database.backend.migrating() as connection:
            if _revision(connection) != NEWEST_REVISION:
                _upgrade(connection)
            numbering.notice_restore(connection)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _upgrade(connection: Connection) -> None:
    # Slow to import, and most starts have nothing to migrate.
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", _scripts_folder().replace("%", "%%"))
    try:
        command.upgrade(settings, NEWEST_REVISION)
    except util.CommandError as error:
        raise Unavailable(f"A newer Mergebook has migrated this database ({error}). Upgrade.") from None


def _scripts_folder() -> str:
    """Inside the package once installed; beside it in a checkout."""
    if find_spec("mergebook.migrations"):
        return str(files("mergebook.migrations"))
    return str(Path(__file__).parents[3] / "migrations")
