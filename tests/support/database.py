"""An empty database of either kind."""

import os
import secrets
from contextlib import contextmanager

import pytest
from sqlalchemy import create_engine, make_url

KINDS = ["sqlite", "postgres"]


def postgres_url():
    url = os.environ.get("MERGEBOOK_TEST_POSTGRES_URL")
    if not url:
        pytest.skip("MERGEBOOK_TEST_POSTGRES_URL is not set")
    return make_url(url).set(drivername="postgresql+psycopg")


def administer(*statements):
    engine = create_engine(postgres_url(), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
    engine.dispose()


@contextmanager
def fresh_database(kind):
    """Gives the value for `database_url`, which for SQLite is empty: the file lies in the data folder."""
    if kind == "sqlite":
        yield ""
        return
    name = f"mergebook_test_{secrets.token_hex(6)}"
    administer(f"CREATE DATABASE {name}")
    try:
        yield postgres_url().set(database=name).render_as_string(hide_password=False)
    finally:
        administer(f"DROP DATABASE {name} WITH (FORCE)")
