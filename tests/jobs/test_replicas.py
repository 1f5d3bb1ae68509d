"""Two replicas and two workers that share nothing but PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import sleep

import pytest
from sqlalchemy import make_url

from tests.support.database import administer, fresh_database
from tests.support.faults import encode, ended, held, prelude, submit, train, versions
from tests.support.server import Server, Worker, eventually


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("replicas")


@pytest.fixture(scope="module")
def cluster(folder):
    """All four start at once, on an empty database."""
    with fresh_database("postgres") as url:
        processes = [Server(folder / name, database_url=url, trainers=0, admin_key="admin-key") for name in "ab"]
        processes += [Worker(folder / name, prelude(folder), database_url=url) for name in "cd"]
        try:
            for process in [process.launch() for process in processes]:
                process.wait_until_ready()
            yield processes
        finally:
            for process in processes:
                process.kill()


@contextmanager
def database_away(server):
    name = make_url(server.settings["database_url"]).database
    administer(
        f"ALTER DATABASE {name} ALLOW_CONNECTIONS false",
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'",
    )
    try:
        yield
    finally:
        administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def test_each_job_runs_once_and_gets_a_version_of_its_own(cluster):
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(lambda n: train(cluster[n % 2], "raced", text="abcdef"[n] * 9), range(6)))
    assert sorted(response.json()["version"] for response in responses) == [1, 2, 3, 4, 5, 6]
    started = [entry["job"] for worker in cluster[2:] for entry in worker.logged("job_started")]
    assert len(started) == len(set(started)) >= 6


def test_one_replica_serves_what_the_other_stored_and_heeds_a_revocation_within_a_second(cluster):
    first, second = cluster[:2]
    assert train(first, "search/docs").status_code == 201
    key = first.request("POST", "/keys", json={"team": "search", "role": "read"}).json()
    sleep(1)
    assert encode(second, "docs", key=key["key"]).json()["ids"] == [258, 100, 258, 97, 99]
    assert first.request("DELETE", f"/keys/{key['id']}").ok
    sleep(1)
    assert encode(second, "docs", key=key["key"]).status_code == 401


def test_the_database_goes_away_during_a_training_and_comes_back(cluster, folder):
    server = cluster[0]
    scraper = server.request("POST", "/keys", json={"team": "ops", "role": "metrics"}).json()["key"]
    assert train(server, "before").ok
    with held(folder, "publishing") as reached:
        job_id = submit(server, "during")
        reached()
        with database_away(server):
            eventually(lambda: encode(server, "before").status_code == 503)
            refused = train(server, "refused")
            assert (refused.json()["code"], "Retry-After" in refused.headers) == ("database_unavailable", True)
            assert [server.request("GET", path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
            assert "mergebook_database_up 0.0" in server.request("GET", "/metrics", key=scraper).text
    eventually(lambda: encode(server, "before").ok)
    assert (ended(server, job_id)["state"], versions(server, "during")) == ("done", [1])
