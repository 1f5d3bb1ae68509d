"""Alembic migrations, installed as `service.migrations` and applied at start."""
