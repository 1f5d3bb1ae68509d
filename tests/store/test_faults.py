import sqlite3
import zlib

import pytest
from alembic.script import ScriptDirectory
from msgspec.structs import replace
from sqlalchemy import delete, event, update

from mergebook.errors import Invalid, Unavailable
from mergebook.settings import Settings
from mergebook.store import Store, schema
from mergebook.store.migrate import NEWEST_REVISION
from tests.support.server import ROOT
from tests.support.stored import READER, WRITER, draft

OTHER_TABLE = draft(2).definition.to_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        update(schema.blobs).values(data=b"junk"),
        update(schema.blobs).values(data=OTHER_TABLE, checksum=zlib.crc32(OTHER_TABLE)),
        delete(schema.blobs),
    ],
    ids=["junk", "another valid table", "missing"],
)
def test_a_damaged_table_is_never_loaded_and_a_second_import_mends_it(store, damage):
    record, _ = store.versions.publish(WRITER, "docs", draft(1))
    with store.database.write() as connection:
        connection.execute(damage)
    with pytest.raises(Unavailable, match="search/docs@1 is damaged"):
        store.versions.definition(record)
    assert store.versions.publish(WRITER, "docs", draft(1)) == (record, False)
    assert store.versions.definition(record).fingerprint == record.fingerprint


def test_a_locked_database_refuses_writes_and_still_reads(store, settings):
    impatient = Store(replace(settings, database_timeout=0.1))
    record, _ = store.versions.publish(WRITER, "docs", draft(1))
    with store.database.change_registry():
        with pytest.raises(Unavailable) as raised:
            impatient.versions.publish(WRITER, "docs", draft(2))
        assert (raised.value.code, impatient.versions.find(READER, "docs")) == ("database_locked", record)
    assert impatient.versions.publish(WRITER, "docs", draft(2))[0].version == 2


def test_a_full_database_stores_nothing_and_loses_nothing(tmp_path):
    store = Store(Settings(data_dir=tmp_path))
    record, _ = store.versions.publish(WRITER, "docs", draft(1))
    store.database.disconnect()
    event.listen(store.database.engine, "connect", lambda raw, _: raw.execute("PRAGMA max_page_count = 1").close())
    with pytest.raises(Unavailable) as raised:
        store.versions.publish(WRITER, "docs", draft(2, description="x" * 100_000))
    assert raised.value.code == "disk_full"
    assert store.catalog.describe(READER, "docs").versions == [record]
    assert store.versions.definition(record).fingerprint == record.fingerprint


def test_a_file_that_is_no_database(tmp_path):
    (tmp_path / "registry.db").write_bytes(b"junk" * 1000)
    with pytest.raises(Unavailable, match="damaged"):
        Store(Settings(data_dir=tmp_path))


@pytest.mark.parametrize("url", ["secret", "sqlite://", "mysql://user:secret@127.0.0.1/db"])
def test_an_unusable_url_is_refused_without_quoting_it(tmp_path, url):
    with pytest.raises(Invalid, match="MERGEBOOK_DATABASE_URL") as raised:
        Store(Settings(data_dir=tmp_path, database_url=url))
    assert "secret" not in raised.value.detail


def test_no_migration_is_left_out():
    assert ScriptDirectory(ROOT / "migrations").get_current_head() == NEWEST_REVISION


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Invalid, match=r"needs 3\.35"):
        Store(Settings(data_dir=tmp_path))
