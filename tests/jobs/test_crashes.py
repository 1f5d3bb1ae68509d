"""Jobs on real processes that are killed or stopped."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.database import KINDS, fresh_database
from tests.support.faults import DEADLY_SIZE, encode, ended, held, job, prelude, submit, train, versions
from tests.support.server import Server, eventually


@pytest.fixture(scope="module", params=KINDS)
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    settings = {"job_lease": 1.5, "job_attempts": 2, "drain_timeout": 2, "max_jobs": 3, "queue_timeout": 0.5}
    with fresh_database(request.param) as url, Server(folder, prelude(folder), database_url=url, **settings) as server:
        yield server


def begin_upload(server):
    client = socket.create_connection(("127.0.0.1", server.port))
    head = "POST /train?name=cut&vocab_size=259 HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n"
    client.sendall(f"{head}Content-Length: 1000000\r\n\r\n".encode() + b"half a corpus " * 10_000)
    return client


def nothing_was_stored(server):
    jobs = server.request("GET", "/jobs").json()["jobs"]
    return server.request("GET", "/models/local/cut").status_code == 404 and all(j["name"] != "local/cut" for j in jobs)


def test_an_upload_that_the_client_drops_stores_nothing(server):
    with begin_upload(server) as client:
        client.shutdown(socket.SHUT_WR)
        assert client.recv(12) == b"HTTP/1.1 400"
    assert nothing_was_stored(server)


@pytest.mark.parametrize("stage", ["merging", "publishing"])
def test_a_job_survives_kill_9_of_everything_and_an_upload_does_not(server, stage):
    with held(server.folder, stage) as reached:
        job_id = submit(server, stage)
        reached()
        with begin_upload(server):
            assert server.request("GET", "/healthz").ok
            server.kill()
    server.start()
    record = ended(server, job_id)
    assert (record["state"], record["attempts"], record["new_version"]) == ("done", 2, True)
    assert versions(server, stage) == [1]
    assert encode(server, stage).json()["ids"] == [258, 100, 258, 97, 99]
    assert nothing_was_stored(server)


def test_a_killed_trainer_is_replaced_and_the_waiting_client_is_answered(server):
    with ThreadPoolExecutor() as pool, held(server.folder, "merging") as reached:
        waiting = pool.submit(train, server, "replaced")
        reached()
        os.kill(server.logged("trainer_started")[-1]["trainer_pid"], signal.SIGKILL)
        eventually(lambda: server.request("GET", "/jobs").json()["jobs"][0]["attempts"] == 2)
    assert waiting.result().status_code == 201


def test_a_job_that_keeps_killing_its_trainer_fails_with_a_reason(server):
    response = train(server, "deadly", vocab_size=DEADLY_SIZE)
    assert (response.status_code, response.json()["code"]) == (503, "trainer_died")
    assert train(server, "harmless").status_code == 201


def test_a_running_job_shows_progress_fills_the_queue_and_can_be_cancelled(server):
    assert train(server, "served").ok
    with held(server.folder, "merging"):
        running, queued = submit(server, "cancelled"), submit(server, "next")
        eventually(lambda: job(server, running)["progress"] == 0.5)
        refused = train(server, "third")
        assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
        assert encode(server, "served").ok
        assert server.request("DELETE", f"/jobs/{running}").ok
        eventually(lambda: job(server, queued)["state"] == "running")
    assert (ended(server, running)["state"], ended(server, queued)["state"]) == ("cancelled", "done")
    assert server.request("GET", "/models/local/cancelled").status_code == 404


def test_sigterm_hands_the_job_back_and_tells_its_client(server):
    with ThreadPoolExecutor() as pool, held(server.folder, "merging") as reached:
        waiting = pool.submit(train, server, "handed-back")
        reached()
        assert server.stop() == 0
    (job_id,) = (entry["job"] for entry in server.logged("job_handed_back"))
    assert waiting.result().status_code == 503
    assert f"/jobs/{job_id}" in waiting.result().json()["detail"]
    server.start()
    assert (ended(server, job_id)["state"], job(server, job_id)["attempts"]) == ("done", 1)
