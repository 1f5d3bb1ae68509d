"""Team keys. Only a key's hash is stored."""

import hashlib
import secrets

import msgspec
from sqlalchemy import func, insert, select, update

from mergebook.answers.keys import KeyRecord, KeyRole, NewKey
from mergebook.errors import NotFound
from mergebook.store.database import Database
from mergebook.store.names import check_word
from mergebook.store.records import Caller
from mergebook.store.schema import keys, storable, timestamp


def digest(key: str) -> bytes:
    """A key holds 256 random bits, so a fast hash with no salt is enough."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, team: str, role: KeyRole, description: str = "") -> NewKey:
        key = f"mb_{secrets.token_urlsafe(32)}"
        record = KeyRecord(
            id=secrets.token_hex(8),
            team=check_word(team, "team"),
            role=role,
            description=storable(description),
            created_at=timestamp(),
        )
        fields = msgspec.structs.asdict(record)
        with self._database.change_registry() as connection:
            connection.execute(insert(keys).values(**fields, digest=digest(key)))
        return NewKey(**fields, key=key)

    def all(self) -> list[KeyRecord]:
        query = select(*keys.c[KeyRecord.__struct_fields__]).order_by(keys.c.created_at)
        with self._database.read() as connection:
            return [KeyRecord(**row._asdict()) for row in connection.execute(query)]

    def revoke(self, key_id: str) -> None:
        """The row stays, so that revoking the last key does not open the server."""
        revoked_at = func.coalesce(keys.c.revoked_at, timestamp())
        statement = update(keys).where(keys.c.id == storable(key_id)).values(revoked_at=revoked_at)
        with self._database.change_registry() as connection:
            if not connection.execute(statement).rowcount:
                raise NotFound("There is no key with this id. GET /keys lists them.", "key_not_found")

    def callers(self) -> dict[bytes, Caller | None]:
        """By digest. None stands for a revoked key."""
        with self._database.read() as connection:
            return {
                row.digest: None if row.revoked_at else Caller(row.team, row.role, f"{row.team}:{row.id}")
                for row in connection.execute(select(keys))
            }
