import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from sqlalchemy import event, select

from mergebook import registry as registry_module
from mergebook.errors import NotFound, Unauthorized, Unavailable
from mergebook.registry import Registry
from mergebook.registry.loaded import LoadedTokenizers
from mergebook.store import schema
from mergebook.store.records import ADMIN, Draft
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import Pipeline
from tests.support.stored import READER, STRANGER, WRITER, draft


@pytest.fixture
def registry(settings, monkeypatch):
    """Its view never grows old, so only a signal can end it."""
    monkeypatch.setattr(registry_module, "TRUSTED_SECONDS", 3600)
    registry = Registry(settings)
    yield registry
    registry.store.database.disconnect()


def test_a_repeated_look_up_makes_no_query(registry, store):
    key = store.keys.create(ADMIN, "search", "read").key
    store.versions.publish(WRITER, "docs", draft())
    first = registry.load(registry.authenticate(key), "docs")
    statements = []
    event.listen(registry.store.database.engine, "before_cursor_execute", lambda *call: statements.append(call))
    assert (registry.load(registry.authenticate(key), "docs"), registry.is_open(), statements) == (first, False, [])


def test_a_write_on_this_machine_is_seen_at_once(registry, store):
    store.versions.publish(WRITER, "docs", draft(1))
    store.catalog.share(WRITER, "docs", ["ads"])
    assert registry.resolve(STRANGER, "search/docs").version == 1
    store.versions.publish(WRITER, "docs", draft(2))
    assert registry.resolve(STRANGER, "search/docs").version == 2
    store.catalog.share(WRITER, "docs", [])
    assert registry.resolve(READER, "search/docs").version == 2
    with pytest.raises(NotFound):
        registry.resolve(STRANGER, "search/docs")


def test_keys_are_stored_hashed_and_revoking_the_last_does_not_open_the_server(registry, store):
    assert (registry.is_open(), registry.authenticate(None)) == (True, ADMIN)
    created = store.keys.create(ADMIN, "search", "write")
    assert registry.authenticate(created.key).team == "search"
    with store.database.read() as connection:
        assert created.key not in repr(connection.execute(select(schema.keys)).all())
    store.keys.revoke(ADMIN, created.id)
    for key in (created.key, None, "", "\udc80"):
        with pytest.raises(Unauthorized):
            registry.authenticate(key)


def test_requests_do_not_queue_behind_a_database_that_hangs(registry, monkeypatch):
    hanging, released = threading.Event(), threading.Event()

    def generation():
        if not first_call:
            hanging.set()
            released.wait()
        raise Unavailable("away")

    monkeypatch.setattr(registry.store.database, "generation", generation)
    first_call = True
    with pytest.raises(Unavailable):
        registry.refresh()
    first_call = False
    with ThreadPoolExecutor() as pool:
        pool.submit(registry.refresh)
        hanging.wait()
        try:
            assert isinstance(pool.submit(registry.resolve, READER, "docs").exception(30), Unavailable)
        finally:
            released.set()


def by_words(byte):
    """A draft whose pieces are words, so that there is something to cache."""
    return Draft(Definition(draft(byte).definition.table.with_pipeline(Pipeline(splits=(r"\S+",)))))


def test_teams_share_tables_but_no_piece_cache(settings, store):
    record = store.versions.publish(WRITER, "docs", by_words(0))[0]
    tokenizers = Registry(settings).tokenizers
    for team, expected in [("a", (0, 1)), ("a", (1, 0)), ("b", (0, 1))]:
        tokenizers.get(record, team).encode("secret")
        counts = tokenizers.take_counts()
        assert (counts["piece_cache_hits"], counts["piece_cache_misses"]) == expected
    assert len({id(tokenizers.get(record, f"team{number}").model) for number in range(200)}) == 1
    assert tokenizers.nbytes < settings.memory_budget_bytes / 4


def test_a_load_holds_up_no_other_model(store):
    slow, quick = (store.versions.publish(WRITER, f"m{number}", draft(number))[0] for number in range(2))
    reading, released = threading.Event(), threading.Event()

    def read(record):
        if record is slow:
            reading.set()
            released.wait()
        return store.versions.definition(record)

    tokenizers = LoadedTokenizers(read, 1 << 30)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(tokenizers.get, slow, team) for team in "abc"]
        reading.wait()
        try:
            pool.submit(tokenizers.get, quick, "a").result(120)
        finally:
            released.set()
    assert len({future.result() for future in waiting}) == 3
    assert tokenizers.take_counts()["model_loads"] == 2


def test_every_spelling_of_a_version_shares_one_record(settings, store):
    store.versions.publish(WRITER, "docs", draft(0))
    registry = Registry(settings)
    assert len({id(registry.resolve(READER, spelling)) for spelling in ("docs", "docs@1", "docs@001")}) == 1


def test_busy_caches_share_the_budget_and_push_none_out(store):
    record, budget = store.versions.publish(WRITER, "m", by_words(0))[0], 16 << 20
    words = [f"w{number}" for number in range(100_000)]
    tokenizers = LoadedTokenizers(store.versions.definition, budget)
    expected = TokenizerCore(store.versions.definition(record)).encode_batch(words).ids.tolist()

    def use(team):
        tokenizer = tokenizers.get(record, team)
        assert tokenizer.encode_batch(words).ids.tolist() == expected
        tokenizers.keep_to_budget()
        return tokenizer

    *_, settled, later = ([use(team) for team in "abcdef"] for _ in range(4))
    assert later == settled
    assert budget / 4 < tokenizers.nbytes <= budget


def test_caches_are_dropped_before_any_model_is_unloaded(settings, store):
    records = [store.versions.publish(WRITER, f"m{number}", by_words(number))[0] for number in range(3)]

    def use(budget):
        tokenizers = Registry(replace(settings, memory_budget_bytes=budget)).tokenizers
        loaded = [tokenizers.get(record, "a") for record in records]
        empty = tokenizers.nbytes
        for tokenizer in loaded:
            tokenizer.encode_batch([f"w{number}" for number in range(20_000)])
        grown = tokenizers.nbytes
        tokenizers.keep_to_budget()
        return tokenizers, loaded, empty, grown

    _, _, empty, grown = use(1 << 40)
    assert grown > empty
    tokenizers, loaded, _, _ = use(grown - 100_000)
    assert len(tokenizers) == 3
    assert [tokenizers.get(record, "a") in loaded for record in records[::-1]] == [True, True, False]
    tokenizers, loaded, _, _ = use(1)
    assert (len(tokenizers), tokenizers.get(records[2], "a")) == (1, loaded[2])
    assert tokenizers.get(records[0], "a").encode("a\0").tolist() == [256]
