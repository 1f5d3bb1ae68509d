"""Immutable versions: publishing, finding, loading, hiding and restoring."""

from contextlib import suppress

import msgspec
import numpy as np
from sqlalchemy import Connection, func, insert, select, update

from mergebook.answers.models import ModelRecord
from mergebook.errors import Conflict, Gone, Invalid, NotFound, Unavailable
from mergebook.kernels.arrays import Longs
from mergebook.store import access, blobs
from mergebook.store.database import Database
from mergebook.store.names import MAX_VERSION, Name, parse_model_id
from mergebook.store.records import Caller, Draft
from mergebook.store.schema import aliases, models, storable, timestamp, versions
from mergebook.telemetry import logs
from mergebook.tokenizer.definition import Definition

RECORD_COLUMNS = (versions.c.record, versions.c.deleted)


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def publish(self, caller: Caller, name: str, draft: Draft) -> tuple[ModelRecord, bool]:
        """The record, and whether it is new: a draft that equals the newest version gives that version."""
        parsed = access.writable_name(caller, name)
        with self._database.change_registry() as connection:
            return add_version(connection, parsed, draft, caller.name)

    def find(self, caller: Caller, model_id: str) -> ModelRecord:
        name, revision = parse_model_id(model_id, caller.team)
        with self._database.read() as connection:
            return live_version(connection, access.find_model(connection, caller, name), name, revision)

    def definition(self, record: ModelRecord) -> Definition:
        with suppress(Invalid):
            definition = Definition.from_bytes(self._read(record, _table_blob(record)) or b"")
            if definition.fingerprint == record.fingerprint:
                return definition
        raise _damaged(record)

    def merge_counts(self, record: ModelRecord) -> Longs | None:
        data = self._read(record, _counts_blob(record))
        return None if data is None else np.frombuffer(data, "<i8").astype(np.int64)

    def delete(self, caller: Caller, model_id: str) -> ModelRecord:
        return self._set_deleted(caller, model_id, True)

    def restore(self, caller: Caller, model_id: str) -> ModelRecord:
        return self._set_deleted(caller, model_id, False)

    def _set_deleted(self, caller: Caller, model_id: str, deleted: bool) -> ModelRecord:
        name, revision = parse_model_id(model_id, caller.team)
        with self._database.change_registry() as connection:
            model = access.find_model(connection, caller, name, write=True)
            if revision is None:  # A retry would otherwise hide one more version each time.
                raise Invalid(f"Name the version to {'delete' if deleted else 'restore'}, as in {name}@1.")
            record = _any_version(connection, model, name, revision)
            pointing = select(aliases.c.alias).where(aliases.c.model == model, aliases.c.version == record.version)
            if deleted and (alias := connection.scalar(pointing)):
                raise Conflict(f"The alias {alias} points at {record.model_id}. Move or remove it first.", "aliased")
            row = (versions.c.model == model) & (versions.c.version == record.version)
            connection.execute(update(versions).where(row).values(deleted=deleted))
        return msgspec.structs.replace(record, deleted=deleted)

    def _read(self, record: ModelRecord, blob: str) -> bytes | None:
        try:
            with self._database.read() as connection:
                return blobs.get(connection, blob)
        except blobs.DamagedBlob:
            raise _damaged(record) from None


def add_version(connection: Connection, name: Name, draft: Draft, author: str) -> tuple[ModelRecord, bool]:
    """Call inside `change_registry`, which keeps two writers from taking one number."""
    model = connection.scalar(select(models.c.id).where(models.c.team == name.team, models.c.name == name.name))
    if model is None:
        model = connection.execute(insert(models).values(name._asdict()).returning(models.c.id)).scalar_one()
    record = _newest(connection, model)
    is_new = record is None or record.fingerprint != draft.definition.fingerprint
    if record is None or is_new:
        highest = connection.scalar(select(func.max(versions.c.version)).where(versions.c.model == model))
        record = _record_of(draft, name, (highest or 0) + 1, author)
        connection.execute(
            insert(versions).values(
                model=model,
                version=record.version,
                fingerprint=record.fingerprint,
                search_text=search_form(f"{name} {record.description}"),
                record=msgspec.json.encode(record),
                deleted=False,
            )
        )
        if draft.merge_counts is not None:
            blobs.put(connection, _counts_blob(record), draft.merge_counts.astype("<i8").tobytes())
    # Versions with one fingerprint share a table. Writing it every time lets a second import mend a damaged one.
    blobs.put(connection, _table_blob(record), draft.definition.to_bytes())
    return record, is_new


def live_version(connection: Connection, model: int, name: Name, revision: int | str | None) -> ModelRecord:
    record = _newest(connection, model) if revision is None else _any_version(connection, model, name, revision)
    if record is None:
        raise Gone(f"Every version of {name} is deleted. POST /models/{name}@<version>/restore brings one back.")
    if record.deleted:
        raise Gone(f"{record.model_id} is deleted. POST /models/{record.model_id}/restore brings it back.")
    return record


def alias_target(connection: Connection, model: int, alias: str) -> int | None:
    query = select(aliases.c.version).where(aliases.c.model == model, aliases.c.alias == alias)
    version: int | None = connection.scalar(query)
    return version


def read_record(stored: bytes, deleted: bool) -> ModelRecord:
    try:
        return msgspec.structs.replace(msgspec.json.decode(stored, type=ModelRecord), deleted=deleted)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Unavailable("A stored model record is damaged. Restore a backup.", "model_damaged") from None


def search_form(text: str) -> str:
    """Case is folded here, because SQLite folds only ASCII."""
    return storable(text).casefold()


def _newest(connection: Connection, model: int) -> ModelRecord | None:
    query = select(*RECORD_COLUMNS).where(versions.c.model == model, ~versions.c.deleted)
    row = connection.execute(query.order_by(versions.c.version.desc()).limit(1)).first()
    return read_record(*row) if row else None


def _any_version(connection: Connection, model: int, name: Name, revision: int | str) -> ModelRecord:
    version = alias_target(connection, model, revision) if isinstance(revision, str) else revision
    if version is not None and 1 <= version <= MAX_VERSION:
        query = select(*RECORD_COLUMNS).where(versions.c.model == model, versions.c.version == version)
        if row := connection.execute(query).first():
            return read_record(*row)
    kind = "alias" if isinstance(revision, str) else "version"
    raise NotFound(f"{name} has no {kind} {revision}. GET /models/{name} lists those that it has.", "version_not_found")


def _record_of(draft: Draft, name: Name, version: int, author: str) -> ModelRecord:
    table = draft.definition.table
    return ModelRecord(
        model_id=f"{name}@{version}",
        team=name.team,
        name=name.name,
        version=version,
        vocab_size=table.vocab_size,
        merge_count=table.merge_count,
        special_tokens=table.special_tokens,
        patterns=list(table.pipeline.patterns),
        lossless=draft.definition.lossless,
        fingerprint=draft.definition.fingerprint,
        description=draft.description,
        parent=draft.parent,
        source=draft.source,
        format=draft.format,
        training=draft.training,
        created_at=timestamp(),
        created_by=author,
        deleted=False,
    )


def _table_blob(record: ModelRecord) -> str:
    return f"table/{record.fingerprint}"


def _counts_blob(record: ModelRecord) -> str:
    return f"counts/{record.model_id}"


def _damaged(record: ModelRecord) -> Unavailable:
    logs.error("model_damaged", model=record.model_id)
    return Unavailable(
        f"The stored data of {record.model_id} is damaged, so it is not used. Restore a backup, or import or train "
        "the same model again.",
        "model_damaged",
    )
