"""The end of a version: deleting hides it, restoring brings it back, and purging erases it."""

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, select, update

from mergebook.answers.models import ModelRecord, PurgedRecord
from mergebook.errors import Conflict, Invalid, Unavailable
from mergebook.store import access, audit, blobs
from mergebook.store.backends.faults import faults_as_unavailable
from mergebook.store.database import Section
from mergebook.store.lookup import RECORD_COLUMNS, find_version, read_record, require_live
from mergebook.store.names import Name, parse_model_id
from mergebook.store.records import Caller
from mergebook.store.schema import aliases, jobs, versions
from mergebook.store.schema import blobs as blobs_table
from mergebook.store.usage import teams_using
from mergebook.store.versions import counts_blob, table_blob, update_version

IN_USE_DAYS = 7


class Retiring(Section):
    def delete(self, caller: Caller, model_id: str, force: bool = False) -> ModelRecord:
        with self._database.change_registry() as connection:
            model, record = _named_version(connection, caller, model_id, "delete")
            if record.deleted:
                return record
            pointing = select(aliases.c.alias).where(aliases.c.model == model, aliases.c.version == record.version)
            if alias := connection.scalar(pointing):
                raise Conflict(f"The alias {alias} points at {record.model_id}. Move or remove it first.", "aliased")
            users = teams_using(connection, Name(record.team, record.name), record.version, IN_USE_DAYS)
            others = sorted(users - {record.team, caller.team})
            if others and not force:
                raise Conflict(
                    f"In the last {IN_USE_DAYS} days {record.model_id} was used by: {', '.join(others)}. "
                    "Move them to another version, or set `force` to delete it anyway.",
                    "in_use",
                )
            update_version(connection, model, record, deleted=True)
            details = {"used_by": others} if others else {}
            audit.record(connection, caller.name, "delete", record.model_id, record.team, **details)
        return replace(record, deleted=True)

    def restore(self, caller: Caller, model_id: str) -> ModelRecord:
        with self._database.change_registry() as connection:
            model, record = _named_version(connection, caller, model_id, "restore")
            restored = require_live(replace(record, deleted=False))
            if record.deleted:
                update_version(connection, model, record, deleted=False)
                audit.record(connection, caller.name, "restore", record.model_id, record.team)
        return restored

    def purge(self, caller: Caller, model_id: str) -> PurgedRecord:
        """Erases all of a deleted version that can hold text. Its row stays, and keeps its number taken."""
        with self._database.change_registry() as connection:
            model, record = _named_version(connection, caller, model_id, "purge")
            if not record.deleted:
                raise Conflict(f"Only a deleted version can be purged. Delete {record.model_id} first.", "not_deleted")
            husk = _without_text(record)
            if not record.purged:
                update_version(connection, model, record, purged=True, record=msgspec.json.encode(husk), search_text="")
                audit.record(connection, caller.name, "purge", record.model_id, record.team)
            relatives = _relatives(connection, record)
            blobs.remove(connection, counts_blob(record))
            if all(other.fingerprint != record.fingerprint for other in relatives):
                blobs.remove(connection, table_blob(record))
            # 1.0.0 kept the orders of ended jobs, which hold special tokens and descriptions.
            ended = jobs.c.finished_at.is_not(None) & (jobs.c.order != b"")
            connection.execute(update(jobs).where(ended).values(order=b""))
        self._scrub(record)
        return PurgedRecord(**asdict(husk), remains_in=sorted(other.model_id for other in relatives))

    def _scrub(self, record: ModelRecord) -> None:
        try:
            with faults_as_unavailable():
                self._database.backend.scrub([blobs_table, versions, jobs])
        except Unavailable as problem:
            raise Unavailable(
                f"{record.model_id} is purged, but its bytes are still in the database's files, which could not be "
                f"rewritten ({problem.code}). Purge it again to finish.",
                problem.code,
            ) from None


def _named_version(connection: Connection, caller: Caller, model_id: str, verb: str) -> tuple[int, ModelRecord]:
    name, revision = parse_model_id(model_id, caller.team)
    model = access.find_model(connection, caller, name, write=True)
    if revision is None:  # A retry would otherwise act on one more version each time.
        raise Invalid(f"Name the version to {verb}, as in {name}@1.")
    return model, find_version(connection, model, name, revision)


def _without_text(record: ModelRecord) -> ModelRecord:
    """Keeps the fields that it names, so that one which is added later is erased by default."""
    kept = ("model_id", "team", "name", "version", "vocab_size", "merge_count", "lossless", "fingerprint", "parent")
    kept_too = ("kind", "source", "format", "created_at", "created_by", "last_used_at", "deleted")
    fields = {name: getattr(record, name) for name in kept + kept_too}
    return ModelRecord(**fields, special_tokens={}, patterns=[], description="", training=None, purged=True)


def _relatives(connection: Connection, purged: ModelRecord) -> list[ModelRecord]:
    """The unpurged versions that hold its tokens too: those it took them from, their equals, and what derives."""
    records = [read_record(*row) for row in connection.execute(select(*RECORD_COLUMNS))]
    fingerprints = {record.model_id: record.fingerprint for record in records}
    links = [(fingerprints[child.parent], child.fingerprint, child.source) for child in records if child.parent]
    found = {purged.fingerprint}
    # A training's new tokens are not its base's.
    while parents := {parent for parent, child, source in links if child in found and source != "trained"} - found:
        found |= parents
    while children := {child for parent, child, _ in links if parent in found} - found:
        found |= children
    return [record for record in records if record.fingerprint in found and not record.purged]
