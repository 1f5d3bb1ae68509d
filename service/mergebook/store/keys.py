"""Team keys. Only a key's hash is stored."""

import hashlib
import secrets
from datetime import datetime

from msgspec.structs import asdict
from sqlalchemy import insert, select, update

from mergebook.answers.keys import KeyRecord, KeyRole, NewKey
from mergebook.errors import Invalid, NotFound
from mergebook.store import audit
from mergebook.store.database import Database
from mergebook.store.names import check_word
from mergebook.store.records import Caller
from mergebook.store.schema import keys, storable
from mergebook.store.times import parse_time, timestamp


def digest(key: str) -> bytes:
    """A key holds 256 random bits, so a fast hash with no salt is enough."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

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
            details: dict[str, object] = {"role": role, "expires_at": record.expires_at}
            audit.record(connection, caller.name, "create_key", record.id, team, details)
        return NewKey(**asdict(record), key=key)

    def all(self) -> list[KeyRecord]:
        query = select(*keys.c[KeyRecord.__struct_fields__]).order_by(keys.c.created_at)
        with self._database.read() as connection:
            return [KeyRecord(**row._asdict()) for row in connection.execute(query)]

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

    def callers(self) -> dict[bytes, Caller | None]:
        """By digest. None stands for a revoked key."""
        with self._database.read() as connection:
            rows = connection.execute(select(keys)).all()
        callers: dict[bytes, Caller | None] = {}
        for key in rows:
            expires = key.expires_at and datetime.fromisoformat(key.expires_at).timestamp()
            caller = Caller(key.team, key.role, f"{key.team}:{key.id}", key.id, expires)
            callers[key.digest] = None if key.revoked_at else caller
        return callers
