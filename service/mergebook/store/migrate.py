"""Brings the schema up to date at start. Any number of processes and machines may try at once."""

import fcntl
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from mergebook.errors import Unavailable
from mergebook.store import numbering
from mergebook.store.backends.faults import faults_at_start
from mergebook.store.database import Database


def migrate(database: Database) -> None:
    with (database.run_folder / "migration").open("a") as lock:
        # SQLite's switch to WAL fails at once if another process is at it, whatever the busy timeout.
        fcntl.flock(lock, fcntl.LOCK_EX)
        with faults_at_start(), database.backend.migrating() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", _scripts_folder().replace("%", "%%"))
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise Unavailable(f"A newer Mergebook has migrated this database ({error}). Upgrade.") from None
            numbering.notice_restore(connection)


def _scripts_folder() -> str:
    """Inside the package once installed; beside it in a checkout."""
    if find_spec("mergebook.migrations"):
        return str(files("mergebook.migrations"))
    return str(Path(__file__).parents[3] / "migrations")
