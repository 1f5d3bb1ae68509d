"""Opens a copy of a registry that an earlier version wrote, in either database."""

import shutil
import sqlite3
from contextlib import closing, contextmanager

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine

from mergebook.registry import Registry
from mergebook.settings import Settings
from tests.support.database import fresh_database
from tests.support.server import ROOT


@contextmanager
def opened(folder, kind, data_dir):
    file = shutil.copy(folder / "registry.sqlite", data_dir / "registry.db")
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")  # As it was in use. It is kept as a backup, which is one file.
    with fresh_database(kind) as url:
        if url:
            fill_postgres(url, file)
        registry = Registry(Settings(data_dir=data_dir, database_url=url))
        with closing(registry.store):
            yield registry


def fill_postgres(url, file):
    """With the same rows, in the schema that the file has."""
    source, target, tables = create_engine(f"sqlite:///{file}"), create_engine(url), MetaData()
    tables.reflect(source)
    with source.connect() as reading, target.begin() as writing:
        config = Config(attributes={"connection": writing})
        config.set_main_option("script_location", str(ROOT / "migrations"))
        command.upgrade(config, reading.scalar(tables.tables["alembic_version"].select()))
        for table in tables.sorted_tables:
            rows = reading.execute(table.select()).mappings().all()
            if rows and table.name not in ("alembic_version", "generation"):
                writing.execute(table.insert(), rows)
                if "id" in table.c and isinstance(rows[0]["id"], int):
                    writing.exec_driver_sql(f"SELECT setval('{table.name}_id_seq', max(id)) FROM {table.name}")
    source.dispose()
    target.dispose()
