"""The row by which a PostgreSQL database is told from a restored copy of it."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text, text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    origin = op.create_table("origin", Column("birthplace", Text), Column("timeline", BigInteger, nullable=False))
    op.bulk_insert(origin, [{"birthplace": "a dump" if _came_from_dump() else None, "timeline": 1}])


def _came_from_dump() -> bool:
    """The first migration makes `generation` before `aliases`, and a dump makes its tables in the order of names."""
    connection = op.get_bind()
    is_reversed = text("SELECT 'aliases'::regclass::oid < 'generation'::regclass::oid")
    return connection.dialect.name == "postgresql" and bool(connection.scalar(is_reversed))
