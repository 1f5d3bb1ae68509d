"""Alembic migrations, installed as `mergebook.migrations` and applied at start."""
