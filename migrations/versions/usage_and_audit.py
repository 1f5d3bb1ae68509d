"""Usage, the audit log, keys that expire, purged versions, and the floor for version numbers after a restore."""

import json
from collections.abc import Iterator

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, Text, false, text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("generation", Column("version_floor", Integer, nullable=False, server_default="0"))
    op.add_column("versions", Column("purged", Boolean, nullable=False, server_default=false()))
    op.add_column("versions", Column("last_used_at", Text))
    op.add_column("keys", Column("expires_at", Text))
    op.add_column("keys", Column("last_used_at", Text))
    op.create_table(
        "usage",
        Column("day", Text, primary_key=True),
        Column("team", Text, primary_key=True),
        Column("owner", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("requests", BigInteger, nullable=False),
        Column("tokens", BigInteger, nullable=False),
        Column("last_used_at", Text, nullable=False),
    )
    op.create_table(
        "usage_writers",
        Column("writer", Text, primary_key=True),
        Column("sequence", BigInteger, nullable=False),
        Column("day", Text, nullable=False, index=True),
    )
    events = op.create_table(
        "events",
        Column("id", Integer, primary_key=True),
        Column("time", Text, nullable=False),
        Column("actor", Text, nullable=False),
        Column("action", Text, nullable=False),
        Column("target", Text, nullable=False),
        Column("subject", Text, nullable=False),
        Column("team", Text),
        Column("details", Text, nullable=False),
    )
    op.create_index("live_versions", "versions", ["model", "deleted", "version"])
    op.create_index("jobs_by_time", "jobs", ["created_at"])
    op.create_index("usage_by_team", "usage", ["team", "day"])
    op.create_index("usage_by_owner", "usage", ["owner", "day"])
    op.create_index("usage_by_model", "usage", ["owner", "name", "day", "team"])
    op.create_index("events_by_time", "events", ["time", "id"])
    for column in ("team", "subject", "actor", "action"):
        op.create_index(f"events_by_{column}", "events", [column, "time", "id"])
    op.bulk_insert(events, list(_known_history()))
    _forbid_edits()


def _known_history() -> Iterator[dict[str, object]]:
    """The first release noted who published, who moved an alias, and when keys changed. It noted nothing else."""
    query = op.get_bind().execute
    for (stored,) in query(text("SELECT record FROM versions")).all():
        try:
            record = json.loads(stored)
            details = {"source": record["source"], "fingerprint": record["fingerprint"]}
            event = _event(
                record["created_at"], record["created_by"], "publish", record["model_id"], record["team"], details
            )
        except (ValueError, KeyError):
            continue  # One damaged record must not keep the whole registry shut.
        yield event
    for move in query(text("SELECT * FROM alias_moves JOIN models ON models.id = alias_moves.model")).all():
        target, details = f"{move.team}/{move.name}@{move.alias}", {"previous": move.previous, "version": move.version}
        yield _event(move.moved_at, move.moved_by, "alias", target, move.team, details)
    for key in query(text("SELECT * FROM keys")).all():
        yield _event(key.created_at, "admin", "create_key", key.id, key.team, {"role": key.role, "expires_at": None})
        if key.revoked_at:
            yield _event(key.revoked_at, "admin", "revoke_key", key.id, key.team, {})


def _event(time: str, actor: str, action: str, target: str, team: str, details: object) -> dict[str, object]:
    about = {"target": target, "subject": target.partition("@")[0], "team": team}
    return {"time": time, "actor": actor, "action": action, **about, "details": json.dumps(details)}


def _forbid_edits() -> None:
    refusal = "'An audit event cannot be changed.'"
    if op.get_bind().dialect.name == "sqlite":
        for edit in ("update", "delete"):
            op.execute(f"CREATE TRIGGER no_{edit} BEFORE {edit} ON events BEGIN SELECT RAISE(ABORT, {refusal}); END")
    else:
        body = f"BEGIN RAISE integrity_constraint_violation USING MESSAGE = {refusal}; END"
        op.execute(f"CREATE FUNCTION refuse_edit() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$")
        op.execute(
            "CREATE TRIGGER no_edit BEFORE UPDATE OR DELETE OR TRUNCATE ON events EXECUTE FUNCTION refuse_edit()"
        )
