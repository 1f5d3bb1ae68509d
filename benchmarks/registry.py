"""The registry's promises: first pages at scale, the cost of counting usage, and the answer to a hung database.

PostgreSQL is measured too where its server is installed.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec
from sqlalchemy import Connection, Table

from benchmarks.measure import Row, best, require_equal, seconds
from benchmarks.servers import MODEL, Endpoint, mergebook
from mergebook.registry.meter import Meter
from mergebook.settings import Settings
from mergebook.store import Store, schema
from mergebook.store.records import ADMIN, Filters
from mergebook.store.times import day_of, days_ago, timestamp
from tests.support.api import ADMIN_KEY
from tests.support.faults import encode, train
from tests.support.postgres import own_postgres, program
from tests.support.server import Server
from tests.support.stored import READER, WRITER, draft

TEAMS, VERSIONS, EVENTS, USAGE_DAYS = 200, 10_000, 1_000_000, 100
VERSIONS_OF_A_NAME = 2
PAGES = {
    "admin": ["/models", "/models?q=number+7", "/keys", "/jobs", "/usage", "/audit", "/audit?action=purge"],
    "team": ["/models", "/models/t0/m0", "/jobs", "/usage", "/usage?model=m0", "/audit", "/audit?model=m0"],
}


def run() -> Iterator[Row]:
    yield from first_pages()
    yield from counting()
    yield from hang()


def first_pages() -> Iterator[Row]:
    with ExitStack() as stack:
        urls = {"SQLite": ""}
        if program("initdb"):
            urls["PostgreSQL"] = stack.enter_context(own_postgres()).url("postgres")
        for database, url in urls.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            with closing(Store(Settings(data_dir=folder / "data", database_url=url))) as store:
                keys = {"admin": ADMIN_KEY, "team": fill(store)}
            with Server(folder, database_url=url, admin_key=ADMIN_KEY) as server:
                for who, paths in PAGES.items():
                    for path in paths:
                        times = [seconds(partial(_get, server, path, keys[who])) for _ in range(3)]
                        yield Row(f"`GET {path}`", f"{who}, {database}", "limit", 1000 * sorted(times)[1], 100, "ms", 1)


def fill(store: Store) -> str:
    """Gives a key of the team t0, whose model every team uses every day. Half of all models are shared."""
    keys = [store.keys.create(ADMIN, f"t{team}", "write").key for team in range(TEAMS)]
    sample, _ = store.versions.publish(WRITER, "sample", draft())
    sample = msgspec.structs.replace(sample, special_tokens={f"<|reserved_{id_}|>": id_ for id_ in range(64)})
    names = {10 + number: (f"t{number % TEAMS}", f"m{number}") for number in range(VERSIONS // VERSIONS_OF_A_NAME)}

    def versions() -> Iterator[tuple[object, ...]]:
        for model, (team, name) in names.items():
            for version in range(1, VERSIONS_OF_A_NAME + 1):
                identity = {"model_id": f"{team}/{name}@{version}", "team": team, "name": name, "version": version}
                record = msgspec.json.encode(msgspec.structs.replace(sample, **identity, parent="t0/m0@1"))
                yield model, version, sample.fingerprint, f"{team}/{name} number {model}", record, False, False, None

    def usage() -> Iterator[tuple[object, ...]]:
        for moment in map(days_ago, range(USAGE_DAYS)):
            for team, name in names.values():
                yield day_of(moment), team, team, name, 2, 1000, 10**6, moment
            yield from ((day_of(moment), f"t{team}", "t0", "m0", 1, 1000, 10**6, moment) for team in range(TEAMS))

    def events() -> Iterator[tuple[object, ...]]:
        started = time.time() - EVENTS
        for number in range(EVENTS):
            team, name = names[10 + number % len(names)]
            action, model = "alias" if number else "purge", f"{team}/{name}"
            yield 1000 + number, timestamp(started + number), f"{team}:key", action, f"{model}@prod", model, team, "{}"

    def jobs() -> Iterator[tuple[object, ...]]:
        for number, (team, name) in enumerate(list(names.values()) * VERSIONS_OF_A_NAME):
            yield f"{number:024x}", team, name, "done", b"", 1, 1, *[None] * 7, timestamp(), "admin", timestamp()

    with store.database.backend.migrating() as connection:  # It may take its time.
        _insert(connection, schema.models, ((model, *name) for model, name in names.items()))
        _insert(connection, schema.shares, ((model, "*") for model in list(names)[::2]))
        for rows in (versions, usage, events, jobs):
            _insert(connection, schema.metadata.tables[rows.__name__], rows())
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")  # As autovacuum would have by now.
    return keys[0]


def _insert(connection: Connection, table: Table, rows: Iterator[tuple[object, ...]]) -> None:
    if connection.dialect.name == "postgresql":
        with connection.connection.cursor().copy(f"COPY {table.name} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        return
    while batch := list(islice(rows, 50_000)):
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({','.join('?' * len(table.c))})", batch)


def _get(server: Server, path: str, key: str) -> None:
    answer = server.request("GET", path, key)
    require_equal(answer.status_code, 200, path)
    require_equal(any(type(value) is list and value for value in answer.json().values()), True, f"{path} is empty")


def counting(requests: int = 5000) -> Iterator[Row]:
    """What the meter does for one request, as a share of the shortest encode."""
    with mergebook() as (server, key), tempfile.TemporaryDirectory() as folder:
        endpoint = Endpoint(server.port, "/encode", key)
        encodes = [endpoint.request(msgspec.json.encode({"model_id": MODEL, "text": "Hello, world"}))] * requests
        store, now = Store(Settings(data_dir=Path(folder))), time.time()
        meter = Meter(store.usage)

        def count() -> None:
            meter.count((now, READER, {"search/docs@1": 3}) for _ in range(requests))

        encoding, metering = best(partial(seconds, partial(endpoint.send_all, encodes)), partial(seconds, count))
        meter.save()
        (row,) = store.usage.page(READER, Filters()).usage
        require_equal((row.requests % requests, row.tokens), (0, 3 * row.requests), "the counted usage")
    yield Row("Counting usage", "a 12-byte encode", "limit", 100 * metering / encoding, 2, "%", 1)


def hang() -> Iterator[Row]:
    if not program("initdb"):
        return
    with own_postgres() as postgres, ExitStack() as stack:
        ports = {"direct": postgres.port}
        if program("pgbouncer"):
            ports["PgBouncer"] = stack.enter_context(postgres.behind_pgbouncer())
        for way, port in ports.items():
            url = postgres.url("postgres", port=port)
            with tempfile.TemporaryDirectory() as folder, Server(folder, database_url=url) as server:
                train(server, "demo").raise_for_status()
                with postgres.hung():
                    slowest = max(seconds(partial(_refused, server, turn)) for turn in range(30))
            yield Row("503 from a hung database", f"the slowest, {way}", "limit", slowest, 2, "s", 1)


def _refused(server: Server, turn: int) -> None:
    time.sleep(0.1)  # Spreads the requests over several rounds of probing. It is counted against us.
    answer = encode(server, "demo") if turn % 2 else server.request("GET", "/models")
    require_equal(answer.status_code, 503, "the answer while the database hangs")
