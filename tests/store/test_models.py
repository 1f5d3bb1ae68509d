from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mergebook.errors import Conflict, Forbidden, Gone, Invalid, NotFound, Unavailable
from mergebook.store import Store, schema
from mergebook.store.names import check_alias, parse_model_id
from mergebook.store.records import ADMIN
from tests.support.stored import READER, STRANGER, WRITER, draft


def publish(store, *numbers, name="docs"):
    return [store.versions.publish(WRITER, name, draft(number))[0] for number in numbers]


def test_the_migration_gives_the_declared_schema(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_database_from_a_newer_version_is_refused(store, settings):
    with store.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Unavailable, match="newer Mergebook"):
        Store(settings)


def test_a_version_comes_back_as_it_was_stored(store):
    stored = draft(1, description="nul \0 and é", parent="search/old@2", training={"bytes": 1 << 40})
    record, is_new = store.versions.publish(WRITER, "docs", stored)
    assert (record.model_id, record.created_by, is_new) == ("search/docs@1", "search:w", True)
    assert store.versions.find(READER, "docs") == record
    assert store.versions.definition(record).to_bytes() == stored.definition.to_bytes()
    assert store.versions.merge_counts(record).tolist() == [1 << 40]


def test_only_a_repeat_of_the_newest_version_is_not_stored_again(store):
    assert [record.version for record in publish(store, 1, 1, 2, 1)] == [1, 1, 2, 3]


def test_concurrent_writers_get_distinct_versions(store):
    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(lambda number: publish(store, number)[0], range(16)))
    assert sorted(record.version for record in records) == list(range(1, 17))


def test_a_deleted_version_is_hidden_and_its_number_is_not_used_again(store):
    publish(store, 1, 2)
    assert store.retiring.delete(WRITER, "docs@2").deleted
    assert store.versions.find(READER, "docs").version == 1
    with pytest.raises(Gone):
        store.versions.find(READER, "docs@2")
    assert publish(store, 2)[0].version == 3
    store.retiring.restore(WRITER, "docs@2")
    assert store.versions.find(READER, "docs@v2").version == 2
    with pytest.raises(Invalid, match="Name the version"):
        store.retiring.delete(WRITER, "docs")


def test_whoever_still_holds_a_purged_versions_record_is_told_so(store):
    (record,) = publish(store, 1)
    store.retiring.delete(WRITER, "docs@1")
    store.retiring.purge(ADMIN, record.model_id)
    with pytest.raises(Gone, match="purged"):
        store.versions.definition(record)


def test_aliases_keep_a_history_and_guard_their_version(store):
    publish(store, 1, 2)
    store.aliases.set(WRITER, "docs", "prod", 1, expect=0)
    store.aliases.set(ADMIN, "search/docs", "prod", 2, expect=1)
    assert store.versions.find(READER, "docs@prod").version == 2
    with pytest.raises(Conflict, match="prod"):
        store.retiring.delete(WRITER, "docs@2")
    store.aliases.remove(WRITER, "docs", "prod")
    store.retiring.delete(WRITER, "docs@2")
    with pytest.raises(Gone):
        store.aliases.set(WRITER, "docs", "prod", 2)
    history = [(move.previous, move.version, move.moved_by) for move in store.catalog.describe(READER, "docs").history]
    assert history == [(2, None, "search:w"), (1, 2, "admin"), (None, 1, "search:w")]


def test_one_of_many_racing_swaps_wins(store):
    publish(store, *range(7))
    store.aliases.set(WRITER, "docs", "prod", 1)
    with ThreadPoolExecutor(6) as pool:
        swaps = [pool.submit(store.aliases.set, WRITER, "docs", "prod", version, 1) for version in range(2, 8)]
    (winner,) = (swap.result() for swap in swaps if not isinstance(swap.exception(), Conflict))
    assert store.versions.find(READER, "docs@prod").version == winner.version


def test_an_unshared_model_looks_like_one_that_does_not_exist(store):
    def answer():
        with pytest.raises(NotFound) as raised:
            store.versions.find(STRANGER, "search/docs@1")
        return raised.value.code, raised.value.detail, store.catalog.search(STRANGER).total

    absent = answer()
    publish(store, 1)
    assert answer() == absent


@pytest.mark.parametrize(("teams", "shown"), [(["ads", "maps"], ["ads"]), (["*"], ["*"])])
def test_sharing_lets_a_team_read_and_never_write(store, teams, shown):
    (record,) = publish(store, 1)
    store.catalog.share(WRITER, "docs", teams)
    assert store.versions.find(STRANGER, "search/docs") == record
    assert store.catalog.search(STRANGER).models[0].shared_with == shown
    for caller in (STRANGER, READER):
        for write, arguments in [
            (store.versions.publish, ("search/docs", draft(2))),
            (store.retiring.delete, ("search/docs@1",)),
            (store.aliases.set, ("search/docs", "prod", 1)),
            (store.catalog.share, ("search/docs", [])),
        ]:
            with pytest.raises(Forbidden):
                write(caller, *arguments)


def test_search_takes_its_text_literally_and_pages(store):
    for name, description in [("a", "100% Ärger"), ("b_b", ""), ("bxb", "")]:
        store.versions.publish(WRITER, name, draft(description=description))

    def found(q="", **page):
        return [model.name for model in store.catalog.search(READER, q, **page).models]

    assert [found(q) for q in ("%", "b_b", "äRGER", "\0", "' OR 1=1")] == [["a"], ["b_b"], ["a"], [], []]
    assert (found(offset=1, limit=1), found(offset=2**70)) == (["b_b"], [])


@pytest.mark.parametrize("revision", ["0", "2", "9" * 30, "nope"])
def test_an_absent_revision_is_not_found(store, revision):
    publish(store, 1)
    with pytest.raises(NotFound):
        store.versions.find(READER, f"docs@{revision}")


@pytest.mark.parametrize("text", ["", "/a", "a/b/c", "a@", "a@1@2", "-a", "a.", "a--b", "a..b", "a.git", "é", "a\n"])
def test_bad_model_ids(text):
    with pytest.raises(Invalid):
        parse_model_id(text, "local")


@pytest.mark.parametrize("alias", ["latest", "main", "7", "v7", "a" * 40, "a b"])
def test_reserved_aliases(alias):
    with pytest.raises(Invalid):
        check_alias(alias)
