"""Team keys. Only a key's hash is stored.

A restored database has forgotten the latest revocations, so each machine also notes them in its data folder.
"""

import hashlib
import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import asdict
from sqlalchemy import insert, select, update

from mergebook.answers.keys import KeyList, KeyRecord, KeyRole, NewKey
from mergebook.errors import Invalid, NotFound
from mergebook.store import audit
from mergebook.store.database import Database
from mergebook.store.names import check_word
from mergebook.store.paging import page_of
from mergebook.store.records import ADMIN, Caller
from mergebook.store.schema import keys, storable
from mergebook.store.times import parse_time, timestamp


def digest(key: str) -> bytes:
    """A key holds 256 random bits, so a fast hash with no salt is enough."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


class Keys:
    def __init__(self, database: Database, notes: Path) -> None:
        self._database = database
        self._notes = notes  # An empty file for each revoked key, named by its id.

    def create(
        self, caller: Caller, team: str, role: KeyRole, description: str = "", expires_at: str | None = None
    ) -> NewKey:
        key = f"mb_{secrets.token_urlsafe(32)}"
        record = KeyRecord(
            id=secrets.token_hex(8),
            team=check_word(team, "team"),
            role=role,
            description=storable(description),
            created_at=timestamp(),
            expires_at=None if expires_at is None else parse_time(expires_at, "expires_at"),
        )
        if record.expires_at and record.expires_at <= record.created_at:
            raise Invalid(f"`expires_at` is {record.expires_at}, which has passed. Choose a later time.")
        with self._database.change_registry() as connection:
            connection.execute(insert(keys).values(**asdict(record), digest=digest(key)))
            audit.record(
                connection, caller.name, "create_key", record.id, team, role=role, expires_at=record.expires_at
            )
        return NewKey(**asdict(record), key=key)

    def all(self) -> list[KeyRecord]:
        return self.page().keys

    def page(self, offset: int = 0, limit: int | None = None) -> KeyList:
        """Oldest first, so that a new key does not shift the pages."""
        query = select(*keys.c[KeyRecord.__struct_fields__]).order_by(keys.c.created_at, keys.c.id)
        with self._database.read() as connection:
            total, rows = page_of(connection, query, offset, limit)
        return KeyList([KeyRecord(**row._asdict()) for row in rows], total)

    def revoke(self, caller: Caller, key_id: str) -> None:
        """The row stays, so that revoking the last key does not open the server."""
        this_key = keys.c.id == storable(key_id)
        with self._database.change_registry() as connection:
            key = connection.execute(select(keys).where(this_key)).first()
            if key is None:
                raise NotFound("There is no key with this id. GET /keys lists them.", "key_not_found")
            if not key.revoked_at:
                connection.execute(update(keys).where(this_key).values(revoked_at=timestamp()))
                audit.record(connection, caller.name, "revoke_key", key.id, key.team)
        self._note({key.id})

    def revoke_again(self, key_ids: Iterable[str] = ()) -> None:
        """Revokes those of these keys, and of the noted ones, that a restore has brought back."""
        revoked = self._note(set(key_ids))
        for key in self.all():
            if key.id in revoked and not key.revoked_at:
                self.revoke(ADMIN, key.id)

    def callers(self) -> dict[bytes, Caller | None]:
        """By digest. None stands for a revoked key."""
        with self._database.read() as connection:
            rows = connection.execute(select(keys)).all()
        revoked = self._note({key.id for key in rows if key.revoked_at})
        callers: dict[bytes, Caller | None] = {}
        for key in rows:
            expires = key.expires_at and datetime.fromisoformat(key.expires_at).timestamp()
            caller = Caller(key.team, key.role, f"{key.team}:{key.id}", key.id, expires)
            callers[key.digest] = None if key.id in revoked else caller
        return callers

    def _note(self, revoked: set[str]) -> set[str]:
        """Gives these ids, and all that were noted before."""
        noted = {file.name for file in self._notes.glob("*")}
        with suppress(OSError):  # A full disk must not stop reads.
            for key_id in revoked - noted:
                self._notes.mkdir(exist_ok=True)
                (self._notes / key_id).touch()
        return revoked | noted
