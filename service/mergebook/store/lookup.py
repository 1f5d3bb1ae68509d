"""From a model and a revision to the record of a version."""

import msgspec
from sqlalchemy import ColumnElement, Connection, select

from mergebook.answers.models import ModelRecord
from mergebook.errors import Gone, NotFound, Unavailable
from mergebook.store.names import MAX_VERSION, Name, Revision
from mergebook.store.schema import aliases, versions

# What `read_record` takes: the record as it was published, and what has changed since.
RECORD_COLUMNS = (versions.c.record, versions.c.deleted, versions.c.purged, versions.c.last_used_at)

_decode = msgspec.json.Decoder(ModelRecord).decode


def read_record(stored: bytes, deleted: bool, purged: bool, last_used_at: str | None) -> ModelRecord:
    try:
        return msgspec.structs.replace(_decode(stored), deleted=deleted, purged=purged, last_used_at=last_used_at)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Unavailable("A stored model record is damaged. Restore a backup.", "model_damaged") from None


def find_version(connection: Connection, model: int, name: Name, revision: Revision) -> ModelRecord:
    """A version that is named by its number may be a deleted one."""
    if revision is None:
        if record := newest(connection, model, ~versions.c.deleted):
            return record
        raise Gone(f"Every version of {name} is deleted. POST /models/{name}@<version>/restore brings one back.")
    version = alias_target(connection, model, revision) if isinstance(revision, str) else revision
    if version and version <= MAX_VERSION and (record := newest(connection, model, versions.c.version == version)):
        return record
    kind = "alias" if isinstance(revision, str) else "version"
    raise NotFound(f"{name} has no {kind} {revision}. GET /models/{name} lists those that it has.", "version_not_found")


def require_live(record: ModelRecord) -> ModelRecord:
    if record.purged:
        raise Gone(f"{record.model_id} is purged, and cannot be brought back.", "purged")
    if record.deleted:
        raise Gone(f"{record.model_id} is deleted. POST /models/{record.model_id}/restore brings it back.")
    return record


def newest(connection: Connection, model: int, *conditions: ColumnElement[bool]) -> ModelRecord | None:
    query = select(*RECORD_COLUMNS).where(versions.c.model == model, *conditions)
    row = connection.execute(query.order_by(versions.c.version.desc()).limit(1)).first()
    return read_record(*row) if row else None


def alias_target(connection: Connection, model: int, alias: str) -> int | None:
    query = select(aliases.c.version).where(aliases.c.model == model, aliases.c.alias == alias)
    version: int | None = connection.scalar(query)
    return version
