"""Movable names for versions, with compare-and-swap and a history."""

from sqlalchemy import Connection, delete, insert

from mergebook.answers.models import AliasRecord
from mergebook.errors import Conflict, NotFound
from mergebook.store import access, audit
from mergebook.store.database import Section
from mergebook.store.lookup import alias_target, find_version, require_live
from mergebook.store.names import Name, check_alias, parse_name
from mergebook.store.records import Caller
from mergebook.store.schema import alias_moves, aliases
from mergebook.store.times import timestamp


class Aliases(Section):
    def set(self, caller: Caller, name: str, alias: str, version: int, expect: int | None = None) -> AliasRecord:
        """With `expect`, only if the alias points at that version now; 0 expects that it does not exist."""
        parsed = parse_name(name, caller.team)
        with self._database.change_registry() as connection:
            model = access.find_model(connection, caller, parsed, write=True)
            previous = alias_target(connection, model, check_alias(alias))
            record = require_live(find_version(connection, model, parsed, version))
            if expect is not None and expect != (previous or 0):
                found = f"points at version {previous}" if previous else "does not exist"
                raise Conflict(
                    f"The alias {alias} {found}, but `expect` is {expect}. Check the change and send it again.",
                    "alias_moved",
                )
            if previous != version:
                _move(connection, caller, model, parsed, alias, previous, version)
        return AliasRecord(alias, version, record.model_id, previous)

    def remove(self, caller: Caller, name: str, alias: str) -> None:
        parsed = parse_name(name, caller.team)
        with self._database.change_registry() as connection:
            model = access.find_model(connection, caller, parsed, write=True)
            previous = alias_target(connection, model, check_alias(alias))
            if previous is None:
                raise NotFound(f"{parsed} has no alias {alias}. GET /models/{parsed} lists them.", "version_not_found")
            _move(connection, caller, model, parsed, alias, previous, None)


def _move(
    connection: Connection, caller: Caller, model: int, name: Name, alias: str, old: int | None, new: int | None
) -> None:
    connection.execute(delete(aliases).where(aliases.c.model == model, aliases.c.alias == alias))
    row = {"model": model, "alias": alias, "version": new}
    if new is not None:
        connection.execute(insert(aliases).values(row))
    connection.execute(insert(alias_moves).values(**row, previous=old, moved_at=timestamp(), moved_by=caller.name))
    audit.record(connection, caller.name, "alias", f"{name}@{alias}", name.team, previous=old, version=new)
