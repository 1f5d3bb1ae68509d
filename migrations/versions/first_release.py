"""The schema of the first release."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, Text, UniqueConstraint

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table("generation", Column("value", BigInteger, nullable=False))
    op.create_table(
        "models",
        Column("id", Integer, primary_key=True),
        Column("team", Text, nullable=False),
        Column("name", Text, nullable=False),
        UniqueConstraint("team", "name"),
    )
    op.create_table(
        "versions",
        Column("model", Integer, ForeignKey("models.id"), primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("fingerprint", Text, nullable=False),
        Column("search_text", Text, nullable=False),
        Column("record", LargeBinary, nullable=False),
        Column("deleted", Boolean, nullable=False),
    )
    op.create_table(
        "aliases",
        Column("model", Integer, ForeignKey("models.id"), primary_key=True),
        Column("alias", Text, primary_key=True),
        Column("version", Integer, nullable=False),
    )
    op.create_table(
        "alias_moves",
        Column("id", Integer, primary_key=True),
        Column("model", Integer, ForeignKey("models.id"), nullable=False, index=True),
        Column("alias", Text, nullable=False),
        Column("previous", Integer),
        Column("version", Integer),
        Column("moved_at", Text, nullable=False),
        Column("moved_by", Text, nullable=False),
    )
    op.create_table(
        "shares",
        Column("model", Integer, ForeignKey("models.id"), primary_key=True),
        Column("team", Text, primary_key=True),
    )
    op.create_table(
        "keys",
        Column("id", Text, primary_key=True),
        Column("digest", LargeBinary, nullable=False),
        Column("team", Text, nullable=False),
        Column("role", Text, nullable=False),
        Column("description", Text, nullable=False),
        Column("created_at", Text, nullable=False),
        Column("revoked_at", Text),
    )
    op.create_table(
        "jobs",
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
    op.create_table(
        "blobs",
        Column("name", Text, primary_key=True),
        Column("part", Integer, primary_key=True),
        Column("checksum", BigInteger, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
    op.execute("INSERT INTO generation (value) VALUES (0)")
