"""The tables, as the migrations leave them. Times are RFC 3339 text in UTC, since SQLite drops time zones."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

# One row. Every write to the registry raises it: that queues the writers, and tells replicas to look again.
generation = Table("generation", metadata, Column("value", BigInteger, nullable=False))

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
)

blobs = Table(
    "blobs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("checksum", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL in text, and both databases refuse a lone surrogate."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
