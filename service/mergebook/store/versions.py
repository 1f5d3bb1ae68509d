"""Immutable versions: publishing, finding and loading them."""

from contextlib import suppress

import msgspec
import numpy as np
from sqlalchemy import Connection, insert, select, update

from mergebook.answers.history import Action
from mergebook.answers.models import ModelRecord
from mergebook.errors import Invalid, Unavailable
from mergebook.kernels.arrays import Longs
from mergebook.store import access, audit, blobs, numbering
from mergebook.store.database import Section
from mergebook.store.facts import facts_of
from mergebook.store.lookup import find_version, newest, require_live
from mergebook.store.names import Name, parse_model_id
from mergebook.store.records import ADMIN, Caller, Draft
from mergebook.store.schema import models, storable, versions
from mergebook.store.times import timestamp
from mergebook.telemetry import logs
from mergebook.tokenizer.definition import Definition


class Versions(Section):
    def publish(self, caller: Caller, name: str, draft: Draft) -> tuple[ModelRecord, bool]:
        """The record, and whether it is new: a draft that equals the newest version gives that version."""
        parsed = access.writable_name(caller, name)
        with self._database.change_registry() as connection:
            return add_version(connection, parsed, draft, caller.name)

    def find(self, caller: Caller, model_id: str) -> ModelRecord:
        name, revision = parse_model_id(model_id, caller.team)
        with self._database.read() as connection:
            model = access.find_model(connection, caller, name)
            return require_live(find_version(connection, model, name, revision))

    def definition(self, record: ModelRecord) -> Definition:
        with suppress(Invalid):
            definition = Definition.from_bytes(self._read(record, table_blob(record)) or b"")
            if definition.fingerprint == record.fingerprint:
                return definition
        self.find(ADMIN, record.model_id)  # A queued job's base may have been purged, which is no damage.
        raise _damaged(record)

    def merge_counts(self, record: ModelRecord) -> Longs | None:
        data = self._read(record, counts_blob(record))
        return None if data is None else np.frombuffer(data, "<i8").astype(np.int64)

    def _read(self, record: ModelRecord, blob: str) -> bytes | None:
        try:
            with self._database.read() as connection:
                return blobs.get(connection, blob)
        except blobs.DamagedBlob:
            raise _damaged(record) from None


def add_version(connection: Connection, name: Name, draft: Draft, author: str) -> tuple[ModelRecord, bool]:
    """Call inside `change_registry`, which keeps two writers from taking one number."""
    numbering.notice_restore(connection)
    model = connection.scalar(select(models.c.id).where(models.c.team == name.team, models.c.name == name.name))
    if model is None:
        model = connection.execute(insert(models).values(name._asdict()).returning(models.c.id)).scalar_one()
    free_number = draft.number if draft.number and numbering.is_free(connection, model, draft.number) else None
    equal = None if free_number else _equal_version(connection, model, draft)
    if equal:
        record = _describe(connection, model, equal, draft.description, author)
    else:
        record = _record_of(draft, name, free_number or numbering.next_number(connection, model), author)
        _insert(connection, model, record, draft)
    # Versions with one fingerprint share a table. Writing it every time lets a second import mend a damaged one.
    blobs.put(connection, table_blob(record), draft.definition.to_bytes())
    return record, equal is None


def update_version(connection: Connection, model: int, record: ModelRecord, /, **values: object) -> None:
    row = (versions.c.model == model) & (versions.c.version == record.version)
    connection.execute(update(versions).where(row).values(values))


def search_form(text: str) -> str:
    """Case is folded here, because SQLite folds only ASCII."""
    return storable(text).casefold()


def _equal_version(connection: Connection, model: int, draft: Draft) -> ModelRecord | None:
    """The version that the draft repeats: the newest, or for a copy any that an earlier copy may have made."""
    fingerprint = draft.definition.fingerprint
    if draft.number is None:
        record = newest(connection, model, ~versions.c.deleted)
        return record if record and record.fingerprint == fingerprint else None
    is_equal = versions.c.fingerprint == fingerprint
    if record := newest(connection, model, is_equal, versions.c.version == draft.number):
        return require_live(record)
    return newest(connection, model, is_equal, ~versions.c.deleted)


def _describe(connection: Connection, model: int, record: ModelRecord, description: str, author: str) -> ModelRecord:
    if description in ("", record.description):
        return record
    described = msgspec.structs.replace(record, description=description)
    update_version(connection, model, record, **_stored(described))
    audit.record(connection, author, "amend", record.model_id, record.team, changed="description")
    return described


def _insert(connection: Connection, model: int, record: ModelRecord, draft: Draft) -> None:
    identity = {"model": model, "version": record.version, "fingerprint": record.fingerprint}
    connection.execute(insert(versions).values(**identity, **_stored(record), deleted=False))
    if draft.merge_counts is not None:
        blobs.put(connection, counts_blob(record), draft.merge_counts.astype("<i8").tobytes())
    action: Action = "amend" if record.source == "amended" and not draft.number else "publish"
    details = {"source": "copied" if draft.number else record.source, "fingerprint": record.fingerprint}
    audit.record(connection, record.created_by, action, record.model_id, record.team, **details)


def _stored(record: ModelRecord) -> dict[str, object]:
    search_text = search_form(f"{record.team}/{record.name} {record.description}")
    return {"record": msgspec.json.encode(record), "search_text": search_text}


def _record_of(draft: Draft, name: Name, version: int, author: str) -> ModelRecord:
    return ModelRecord(
        model_id=f"{name}@{version}",
        team=name.team,
        name=name.name,
        version=version,
        **facts_of(draft.definition),
        description=draft.description,
        parent=draft.parent,
        source=draft.source,
        format=draft.format,
        training=draft.training,
        created_at=timestamp(),
        created_by=author,
        deleted=False,
    )


def table_blob(record: ModelRecord) -> str:
    return f"table/{record.fingerprint}"


def counts_blob(record: ModelRecord) -> str:
    return f"counts/{record.model_id}"


def _damaged(record: ModelRecord) -> Unavailable:
    logs.error("model_damaged", model=record.model_id)
    return Unavailable(
        f"The stored data of {record.model_id} is damaged, so it is not used. Restore a backup, or import or train "
        "the same model again.",
        "model_damaged",
    )
