"""The tables, as the migrations leave them."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

metadata = MetaData()

# One row. Every write to the registry raises `value`: that queues the writers, and tells replicas to look again.
generation = Table(
    "generation",
    metadata,
    Column("value", BigInteger, nullable=False),
    Column("version_floor", Integer, nullable=False, server_default="0"),  # See `numbering`.
)

# One row. See `backends.origin`.
origin = Table("origin", metadata, Column("birthplace", Text), Column("timeline", BigInteger, nullable=False))

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("team", Text, nullable=False),
    Column("name", Text, nullable=False),
    UniqueConstraint("team", "name"),
)

# Rows are hidden and never removed, so a number is never used again.
versions = Table(
    "versions",
    metadata,
    Column("model", ForeignKey("models.id"), primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("search_text", Text, nullable=False),
    Column("record", LargeBinary, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("purged", Boolean, nullable=False, server_default=false()),
    Column("last_used_at", Text),
    Index("live_versions", "model", "deleted", "version"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("model", ForeignKey("models.id"), primary_key=True),
    Column("alias", Text, primary_key=True),
    Column("version", Integer, nullable=False),
)

alias_moves = Table(
    "alias_moves",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("model", ForeignKey("models.id"), nullable=False, index=True),
    Column("alias", Text, nullable=False),
    Column("previous", Integer),
    Column("version", Integer),
    Column("moved_at", Text, nullable=False),
    Column("moved_by", Text, nullable=False),
)

shares = Table(
    "shares",
    metadata,
    Column("model", ForeignKey("models.id"), primary_key=True),
    Column("team", Text, primary_key=True),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("team", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("created_at", Text, nullable=False),
    Column("revoked_at", Text),
    Column("expires_at", Text),
    Column("last_used_at", Text),
)

jobs = Table(
    "jobs",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("team", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("order", LargeBinary, nullable=False),
    Column("progress", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("trainer", Text),
    Column("lease_ends", Double),
    Column("model_id", Text),
    Column("new_version", Boolean),
    Column("error", Text),
    Column("error_code", Text),
    Column("error_status", Integer),
    Column("created_at", Text, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("finished_at", Text),
    Index("jobs_by_time", "created_at"),
)

blobs = Table(
    "blobs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("checksum", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# `team` used version `version` of the model `owner`/`name`.
usage = Table(
    "usage",
    metadata,
    Column("day", Text, primary_key=True),
    Column("team", Text, primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("requests", BigInteger, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("last_used_at", Text, nullable=False),
    Index("usage_by_team", "team", "day"),
    Index("usage_by_owner", "owner", "day"),
    Index("usage_by_model", "owner", "name", "day", "team"),
)

# The last batch of usage that each process has added.
usage_writers = Table(
    "usage_writers",
    metadata,
    Column("writer", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    Column("day", Text, nullable=False, index=True),
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("subject", Text, nullable=False),  # The target without its version or alias.
    Column("team", Text),
    Column("details", Text, nullable=False),
    Index("events_by_time", "time", "id"),
    *(Index(f"events_by_{column}", column, "time", "id") for column in ("team", "subject", "actor", "action")),
)


def storable(text: str) -> str:
    """PostgreSQL refuses NUL in text, and both databases refuse a lone surrogate."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
