"""PostgreSQL as it is really run: hung, behind PgBouncer, on several hosts, misconfigured, and restored."""

import secrets
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from click.testing import CliRunner

from mergebook.cli import main
from mergebook.errors import Unavailable
from mergebook.settings import Settings
from mergebook.store import Store
from mergebook.store.records import ADMIN, Filters
from tests.support.api import ADMIN_KEY
from tests.support.database import postgres_url
from tests.support.faults import encode, train
from tests.support.old_registries import fill_postgres
from tests.support.postgres import PASSWORD, free_port, own_postgres, program, stopped_postgres
from tests.support.server import Server, eventually
from tests.support.stored import READER, WRITER, draft

# Far below the servers' timeouts here, so that only noticing the hang passes. `make bench` holds it to 2 s.
PROMPT_SECONDS = 10


@pytest.fixture(scope="module")
def postgres():
    postgres_url()  # Skips with the other tests of PostgreSQL.
    if not program("initdb"):
        pytest.skip("PostgreSQL's server is not installed")
    with own_postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    name = f"test_{secrets.token_hex(6)}"
    postgres.run(f"CREATE DATABASE {name}")
    return name


@pytest.fixture(params=["direct", "pgbouncer"])
def url(request, postgres, database):
    if request.param == "direct":
        yield postgres.url(database)
        return
    if not program("pgbouncer"):
        pytest.skip("PgBouncer is not installed")
    with postgres.behind_pgbouncer() as port:
        yield postgres.url(database, port=port)


@pytest.fixture
def open_store(tmp_path):
    def open_store(url, **settings):
        store = Store(Settings(data_dir=tmp_path, database_url=url, **settings))
        stack.callback(store.database.disconnect)
        return store

    with ExitStack() as stack:
        yield open_store


def publish_at_once(store, count=12):
    with ThreadPoolExecutor(6) as pool:
        records = pool.map(lambda number: store.versions.publish(WRITER, "docs", draft(number))[0], range(count))
    assert sorted(record.version for record in records) == list(range(1, count + 1))


def test_a_hung_database_is_an_outage_that_ends_by_itself(postgres, url, tmp_path):
    with Server(tmp_path, database_url=url, database_timeout=120, admin_key=ADMIN_KEY) as server:

        def status(path):
            if path == "/encode":
                return encode(server, "demo", timeout=PROMPT_SECONDS).status_code
            return server.request("GET", path, timeout=PROMPT_SECONDS).status_code

        assert train(server, "demo").status_code == 201
        expected = {"/models": 503, "/readyz": 503, "/healthz": 200, "/metrics": 200}
        with postgres.hung(), ThreadPoolExecutor(80) as pool:
            for paths in (expected, expected | {"/encode": 503}):  # An encode works for the first second.
                assert list(pool.map(status, list(paths) * 20)) == list(paths.values()) * 20
            refusal = server.request("GET", "/readyz")
            assert (refusal.json()["code"], "Retry-After" in refusal.headers) == ("database_unavailable", True)
        eventually(lambda: status("/encode") == status("/readyz") == 200)
        assert eventually(lambda: train(server, "after").ok)


def test_a_long_wait_for_a_lock_is_not_taken_for_a_hang(url, open_store):
    holder, waiter = open_store(url), open_store(url, database_timeout=60)
    with ThreadPoolExecutor(1) as pool, holder.database.change_registry():
        publishing = pool.submit(waiter.versions.publish, WRITER, "docs", draft())
        time.sleep(2.5)
        assert not publishing.done()
    assert publishing.result()[0].version == 1


def test_one_stuck_connection_is_replaced(postgres, database, open_store):
    store = open_store(postgres.url(database), database_timeout=1)
    sessions = postgres.run(f"SELECT pid FROM pg_stat_activity WHERE datname = '{database}'")
    with postgres.hung(only={pid for (pid,) in sessions}):
        assert store.versions.publish(WRITER, "docs", draft())[0].version == 1


def test_nothing_rests_on_a_session_or_on_the_default_isolation(postgres, database, url, open_store):
    postgres.run(f"ALTER DATABASE {database} SET default_transaction_isolation = serializable")
    store, impatient = open_store(url), open_store(url, database_timeout=1)
    publish_at_once(store)
    with store.database.change_registry(), pytest.raises(Unavailable) as raised:
        impatient.versions.publish(WRITER, "docs", draft())
    assert raised.value.code == "database_locked"
    store.retiring.delete(WRITER, "docs@1")
    assert store.retiring.purge(ADMIN, "search/docs@1").purged
    with store.database.engine.connect() as connection:  # PgBouncer's next client gets a clean session.
        left = "SELECT current_setting('lock_timeout'), count(*) FROM pg_prepared_statements"
        assert connection.exec_driver_sql(left).one() == ("0", 0)


@pytest.mark.parametrize("spelling", ["{hosts}/{database}", "/{database}?{query}"])
def test_of_several_hosts_the_one_that_answers_is_used(postgres, database, open_store, spelling):
    hosts = [f"127.0.0.1:{port}" for port in (free_port(), postgres.port)]
    place = spelling.format(hosts=",".join(hosts), database=database, query="&".join(f"host={at}" for at in hosts))
    publish_at_once(open_store(f"postgresql://postgres:{PASSWORD}@{place}"))


def test_a_failover_leaves_a_hung_host_for_the_one_that_takes_writes(postgres, database, open_store):
    with own_postgres() as second:
        second.run(f"CREATE DATABASE {database}")
        open_store(second.url(database)).versions.publish(WRITER, "on-second", draft())
        postgres.run(f"ALTER DATABASE {database} SET default_transaction_read_only = on")
        hosts = f"127.0.0.1:{postgres.port},127.0.0.1:{second.port}"
        store = open_store(f"postgresql://postgres:{PASSWORD}@{hosts}/{database}", database_timeout=120)
        assert store.catalog.search(READER).total == 1
        postgres.run(f"ALTER DATABASE {database} RESET default_transaction_read_only")
        open_store(postgres.url(database))
        with second.hung():
            assert store.catalog.search(READER).total == 0


def test_the_cause_is_named_at_start(postgres, database, open_store):
    def cause(url):
        with pytest.raises(Unavailable) as raised:
            open_store(url, database_timeout=2)
        assert PASSWORD not in raised.value.detail
        return raised.value.detail

    guest = postgres.url(database, user=database)
    postgres.run(f"CREATE USER {database} PASSWORD '{PASSWORD}'")
    postgres.run("REVOKE CREATE ON SCHEMA public FROM PUBLIC", database=database)
    assert "password authentication failed" in cause(postgres.url(database, password=f"{PASSWORD}-wrong"))
    assert 'database "absent" does not exist' in cause(postgres.url("absent"))
    assert "Connection refused" in cause(postgres.url(database, port=free_port()))
    assert "permission denied for schema public" in cause(guest)
    open_store(postgres.url(database))
    assert "permission denied for table" in cause(guest)
    postgres.run(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {database}", database=database)
    assert "lacks the privilege INSERT" in cause(guest)
    with postgres.hung():
        assert "does not answer" in cause(postgres.url(database))


def publish(store, content, name="docs"):
    return store.versions.publish(WRITER, name, draft(content))[0].version


@pytest.mark.parametrize("restarted", [True, False])
def test_after_pg_restore_no_number_is_given_out_again_and_no_key_comes_back(
    postgres, database, url, open_store, restarted
):
    store, direct = open_store(url), postgres.url(database)
    given = {("docs", publish(store, 0))}
    key = store.keys.create(ADMIN, "search", "read")
    postgres.call("pg_dump", "--format=custom", "--file", "dump", direct)
    store.keys.revoke(ADMIN, key.id)
    for round_ in (1, 2, 3):
        for name in ("docs", "unseen"):
            version = publish(store, round_, name)
            assert (name, version) not in given
            given.add((name, version))
        postgres.call("pg_restore", "--clean", "--exit-on-error", "--dbname", direct, "dump")
        store = open_store(url) if restarted else store
        assert list(store.keys.callers().values()) == [None]
    assert publish(store, 4) + 1 == publish(open_store(url), 5)
    assert len(store.audit.page(ADMIN, Filters(), action="restore_backup").events) == 1


def test_a_dump_of_the_first_release_is_noticed_too(postgres, database, open_store):
    url = postgres.url(database)
    fill_postgres(url.replace("postgresql", "postgresql+psycopg"), Path(__file__).parent / "release_1/registry.sqlite")
    postgres.call("pg_dump", "--format=custom", "--file", "dump", url)
    postgres.call("pg_restore", "--clean", "--exit-on-error", "--dbname", url, "dump")
    assert publish(open_store(url), 0, "unseen") > 1_000_000


@pytest.mark.usefixtures("postgres")  # To skip with the others.
def test_upkeep_is_not_taken_for_a_restore_but_a_standby_that_was_behind_is(open_store, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    with stopped_postgres() as server:
        url = server.url("postgres")
        with server.serving():
            store = open_store(url)
            assert publish(store, 1) == 1
            server.run("VACUUM (FULL, FREEZE)")
            assert publish(store, 2) == 2
            server.call("pg_basebackup", "--checkpoint=fast", "--no-sync", "-R", "-D", "standby", "-d", url)
        with server.serving():  # After a crash.
            assert publish(store, 3) == 3
        with server.serving("standby", signal.SIGINT):
            assert open_store(url).versions.find(READER, "docs").version == 2
            server.run("SELECT pg_promote()")
            jumped = publish(store, 4)
            assert jumped > 1_000_000
        server.create("upgraded")
        programs = Path(program("initdb")).resolve().parent
        ports = "-p", str(server.port), "-P", str(server.port)
        server.call("pg_upgrade", "-U", "postgres", "-b", programs, "-d", "standby", "-D", "upgraded", "--link", *ports)
        with server.serving("upgraded"):
            assert publish(open_store(url), 5) == jumped + 1
            assert len(store.audit.page(ADMIN, Filters(), action="restore_backup").events) == 1


def test_a_service_that_hides_its_log_works_and_can_be_told_of_a_restore(postgres, database, open_store, tmp_path):
    postgres.run(f"CREATE USER {database} PASSWORD '{PASSWORD}'", f"ALTER DATABASE {database} OWNER TO {database}")
    postgres.run("REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn FROM PUBLIC", database=database)
    url = postgres.url(database, user=database)
    store = open_store(url)
    assert publish(store, 1) == 1
    variables = {"MERGEBOOK_DATABASE_URL": url, "MERGEBOOK_DATA_DIR": str(tmp_path)}
    assert CliRunner().invoke(main, ["restore", "--in-place"], env=variables).exit_code == 0
    assert publish(store, 2) > 1_000_000


def test_a_purge_leaves_no_bytes_in_the_files_of_the_tables(postgres, database, open_store):
    def files_hold(text):
        postgres.run("CHECKPOINT")
        ((folder,),) = postgres.run(f"SELECT oid FROM pg_database WHERE datname = '{database}'")
        return any(text in file.read_bytes() for file in (postgres.folder / f"data/base/{folder}").iterdir())

    store = open_store(postgres.url(database), database_timeout=1)
    postgres.run("ALTER TABLE blobs ALTER data SET STORAGE EXTERNAL", database=database)  # Not compressed.
    store.versions.publish(WRITER, "docs", draft(token=b"a-private-token", description="a-private-word"))
    store.retiring.delete(WRITER, "docs@1")
    with store.database.engine.connect().execution_options(isolation_level="REPEATABLE READ") as reader:
        reader.exec_driver_sql("SELECT 1")
        with pytest.raises(Unavailable, match="Purge it again"):
            store.retiring.purge(ADMIN, "search/docs@1")
    assert files_hold(b"a-private-token")
    store.retiring.purge(ADMIN, "search/docs@1")
    assert not files_hold(b"a-private-")
