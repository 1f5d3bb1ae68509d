"""Backups of a SQLite registry, and the way back from a backup of either database."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mergebook.errors import Conflict, Invalid, NotFound, Unavailable
from mergebook.settings import Settings
from mergebook.store import Store, numbering
from mergebook.store.backends.urls import database_url


class Restored(NamedTuple):
    next_version: int
    live_keys: int
    replaced: Path | None  # The folder that now holds the registry that was there before.


def back_up(settings: Settings, target: Path) -> None:
    """Copies a live registry. The copy gets its name only once it is whole and checked."""
    source = _existing(_sqlite_file(settings, "Back up PostgreSQL with pg_dump."))
    if target.exists():
        raise Conflict(f"{target} already exists. Remove it, or choose another name.")
    with _checked_copy(source, target, settings.database_timeout) as copy:
        _put_in_place(copy, target)


def restore(settings: Settings, backup: Path) -> Restored:
    """Makes a backup the registry. One that is there already is set aside, and its revocations hold."""
    target = _sqlite_file(settings, "Restore PostgreSQL with pg_restore.")
    if not backup.is_file():
        raise NotFound(f"There is no file {backup}.")
    target.parent.mkdir(parents=True, exist_ok=True)
    revoked = _revoked_keys_of_idle(target)
    with _checked_copy(backup, target, settings.database_timeout) as copy:
        # Opening migrates the copy and retires its numbers, or fails while nothing has changed yet.
        Store(replace(settings, data_dir=copy.parent, database_url="")).close()
        replaced = _set_aside(target)
        _put_in_place(copy, target)
    with closing(Store(settings)) as store:
        store.keys.revoke_again(revoked)
        return _outcome(store, replaced)


def restore_in_place(settings: Settings) -> Restored:
    """Makes a database safe to use that was put back in a way that leaves no trace, as by a disk snapshot."""
    url = database_url(settings)
    if url.get_backend_name() == "sqlite":
        _existing(Path(url.database or ""))
    with closing(Store(settings)) as store:
        with store.database.change_registry() as connection:
            numbering.retire_numbers(connection)
        return _outcome(store)


def _outcome(store: Store, replaced: Path | None = None) -> Restored:
    with store.database.read() as connection:
        floor = numbering.floor(connection)
    return Restored(floor + 1, sum(map(bool, store.keys.callers().values())), replaced)


def _sqlite_file(settings: Settings, otherwise: str) -> Path:
    url = database_url(settings)
    if url.get_backend_name() != "sqlite":
        raise Invalid(f"This command copies SQLite registries. {otherwise}")
    return Path(url.database or "")


def _existing(registry: Path) -> Path:
    if not registry.is_file():
        raise NotFound(f"There is no registry at {registry}. Set MERGEBOOK_DATA_DIR or MERGEBOOK_DATABASE_URL.")
    return registry


@contextmanager
def _checked_copy(source: Path, target: Path, timeout: float) -> Iterator[Path]:
    """A copy of `source` in a scratch folder, from which it can be renamed to `target`."""
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            copy = Path(folder, "registry.db")
            copy.touch(0o600)
            with closing(sqlite3.connect(source, timeout=timeout)) as original:
                if not original.execute("SELECT 1 FROM sqlite_master WHERE name = 'alias_moves'").fetchone():
                    raise sqlite3.DatabaseError("it is not a Mergebook registry")
                original.execute("VACUUM INTO ?", [str(copy)])
            with closing(sqlite3.connect(copy)) as copied:
                if copied.execute("PRAGMA quick_check").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("the copy fails SQLite's check")
            yield copy
    except (OSError, sqlite3.Error) as error:
        raise Unavailable(f"Cannot copy {source} to {target}: {getattr(error, 'strerror', error)}.") from None


def _put_in_place(copy: Path, target: Path) -> None:
    with copy.open("rb") as file:
        os.fsync(file.fileno())
    copy.rename(target)


def _revoked_keys_of_idle(registry: Path) -> set[str]:
    """The ids of revoked keys, as far as the registry can still be read. One that is in use is refused."""
    if registry.exists():
        with closing(sqlite3.connect(registry, timeout=0)) as connection:
            try:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                return {row[0] for row in connection.execute("SELECT id FROM keys WHERE revoked_at NOTNULL")}
            except sqlite3.Error as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    raise Conflict(f"{registry} is in use. Stop every server and worker first.") from None
    return set()


def _set_aside(registry: Path) -> Path | None:
    """Its log goes too, or SQLite would replay that into the restored file."""
    files = [registry.with_name(registry.name + suffix) for suffix in ("", "-wal", "-shm")]
    if not any(file.exists() for file in files):
        return None
    folder = Path(tempfile.mkdtemp(prefix="replaced-", dir=registry.parent))
    for file in files:
        with suppress(FileNotFoundError):
            file.rename(folder / file.name)
    return folder
