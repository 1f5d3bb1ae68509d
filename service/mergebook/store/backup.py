"""A consistent copy of a live SQLite registry."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from mergebook.errors import Conflict, Invalid, NotFound, Unavailable
from mergebook.settings import Settings
from mergebook.store.database import database_url


def back_up(settings: Settings, target: Path) -> None:
    """The copy gets its name only once it is whole and checked."""
    url = database_url(settings)
    if url.get_backend_name() != "sqlite":
        raise Invalid("This command copies SQLite registries. Back up PostgreSQL with pg_dump.")
    source = Path(url.database or "")
    if not source.is_file():
        raise NotFound(f"There is no registry at {source}. Set MERGEBOOK_DATA_DIR or MERGEBOOK_DATABASE_URL.")
    if target.exists():
        raise Conflict(f"{target} already exists. Remove it, or choose another name.")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            copy = Path(folder, "copy")
            copy.touch(0o600)
            with closing(sqlite3.connect(source, timeout=settings.database_timeout)) as live:
                live.execute("VACUUM INTO ?", [str(copy)])
            with closing(sqlite3.connect(copy)) as copied:
                if copied.execute("PRAGMA quick_check").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("the copy fails SQLite's check")
            with copy.open("rb") as file:
                os.fsync(file.fileno())
            copy.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise Unavailable(f"Cannot copy {source} to {target}: {getattr(error, 'strerror', error)}.") from None
