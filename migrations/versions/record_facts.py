"""Records show a version's roles, added tokens and pattern for tiktoken, and a `lossless` that is always true to it."""

import json

from alembic import op
from sqlalchemy import text

from mergebook.errors import Invalid
from mergebook.store import blobs
from mergebook.store.facts import facts_of
from mergebook.tokenizer.definition import Definition

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    connection = op.get_bind()
    for fingerprint in connection.scalars(text("SELECT DISTINCT fingerprint FROM versions WHERE NOT purged")).all():
        try:
            facts = facts_of(Definition.from_bytes(blobs.get(connection, f"table/{fingerprint}") or b""))
        except (Invalid, blobs.DamagedBlob):
            continue  # One damaged version must not keep the whole registry shut.
        if facts["fingerprint"] == fingerprint:
            _add_to_records(facts)


def _add_to_records(facts: dict[str, object]) -> None:
    query = op.get_bind().execute
    same = text("SELECT model, version, record FROM versions WHERE fingerprint = :fingerprint AND NOT purged")
    for model, version, stored in query(same, {"fingerprint": facts["fingerprint"]}).all():
        try:
            record = json.dumps(json.loads(bytes(stored)) | facts).encode()
        except (ValueError, TypeError):
            continue
        update = text("UPDATE versions SET record = :record WHERE model = :model AND version = :version")
        query(update, {"record": record, "model": model, "version": version})
