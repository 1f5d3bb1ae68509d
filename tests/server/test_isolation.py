"""What one team's requests can do to a single worker. benchmarks/isolation.py has the peaks and the delays."""

import gzip
import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPResponse, IncompleteRead

import psutil
import pytest

from tests.support.faults import encode, held, prelude, train
from tests.support.server import Server, eventually

# Models whose names stand for work: it holds the GIL, runs until it is stopped, or takes ever more memory.
WORK = """
import ctypes, itertools
from mergebook.api.http.call import Call
from mergebook.cancellation import checkpoint, reserve

def model(call, model_id, real=Call.model):
    if model_id.startswith("large-"):
        reserve(100 << 20)
    if model_id == "large-gil":
        ctypes.PyDLL(None).sleep(600)
    if model_id == "large-greedy":
        hoard = [(b"a" * (4 << 20), time.sleep(0.002)) for _ in range(250)]
    while model_id == "endless":
        checkpoint()
        time.sleep(0.01)
    return real(call, model_id)

Call.model = model
"""
TEXT = "aaabdaaabac 🦊\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("isolation")
    settings = {"admin_key": "the-admin-key", "threads": 16, "request_budget_bytes": 256 << 20, "queue_timeout": 60}
    with Server(folder, prelude(folder) + WORK, **settings) as server:
        server.other = server.request("POST", "/keys", json={"team": "other", "role": "write"}).json()["key"]
        assert train(server, "demo").ok
        assert server.request("PUT", "/models/local/demo/sharing", json={"teams": ["*"]}).ok
        yield server


def sent(server, path="/encode", key="the-admin-key", length=None, media_type="application/json", **fields):
    client, body = socket.create_connection(("127.0.0.1", server.port), timeout=60), json.dumps(fields).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\nContent-Type: {media_type}\r\n"
    client.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)
    return client


def helpers(server):
    workers = psutil.Process(server.process.pid).children()
    return [helper for worker in workers for forker in worker.children() for helper in forker.children()]


def others_are_served(server):
    return encode(server, "local/demo", key=server.other, timeout=20).ok and server.request("GET", "/healthz").ok


def all_is_given_back(server):
    metrics = server.request("GET", "/metrics", key=server.settings["admin_key"]).text
    return "mergebook_request_bytes 0.0" in metrics and not helpers(server)


def left(server):
    return sum(entry["status"] == 499 for entry in server.logged("request"))


@pytest.mark.parametrize("how", ["plain", "chunked", "gzip"])
def test_a_helper_answers_as_the_worker_does(server, how):
    times = 400_000 if how != "gzip" else 220_000
    body = json.dumps({"model_id": "demo", "text": TEXT * times}).encode()
    data = {"plain": body, "chunked": iter([body]), "gzip": gzip.compress(body, 0)}[how]
    headers = {"Content-Type": "application/json"} | ({"Content-Encoding": "gzip"} if how == "gzip" else {})
    answer = server.request("POST", "/encode", data=data, headers=headers)
    ids = encode(server, "demo", TEXT).json()["ids"] * times
    assert answer.json()["ids"] == ids
    request_id = answer.headers["X-Request-Id"]
    (entry,) = eventually(lambda: [entry for entry in server.logged("request") if entry["request_id"] == request_id])
    assert (entry["model"], entry["tokens"]) == ("local/demo@1", len(ids))
    eventually(lambda: all_is_given_back(server))


def test_work_that_holds_the_gil_harms_nobody_and_stops_when_its_client_leaves(server):
    with sent(server, model_id="large-gil", text="a"):
        eventually(lambda: helpers(server))
        assert others_are_served(server)
    eventually(lambda: all_is_given_back(server))


def test_one_key_cannot_take_every_thread_and_its_work_stops_when_it_leaves(server):
    before = left(server)
    with ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(sent(server, model_id="endless", text="a"))
        assert others_are_served(server)
    eventually(lambda: left(server) == before + 40)


def test_a_client_that_has_only_stopped_sending_gets_its_answer(server):
    with held(server.folder, "merging") as reached:
        client = sent(server, "/train", name="patient", text="abab", vocab_size=257)
        client.shutdown(socket.SHUT_WR)
        reached()
        assert client.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
    with client:
        assert client.recv(12) == b"HTTP/1.1 201"


def test_a_training_whose_client_leaves_is_cancelled(server):
    with held(server.folder, "merging") as reached:
        with sent(server, "/train", name="unwanted", text="abab", vocab_size=257):
            reached()
        eventually(lambda: server.request("GET", "/jobs").json()["jobs"][0]["state"] == "cancelled")


def test_what_can_never_fit_is_refused_whether_or_not_its_size_tells(server):
    assert encode(server, "large-greedy").json()["code"] == "over_memory_budget"
    with sent(server, length=100 << 20) as client:
        assert client.recv(12) == b"HTTP/1.1 413"
    eventually(lambda: all_is_given_back(server))


def test_a_helper_that_is_killed_costs_only_its_request(server):
    with sent(server, model_id="large-gil", text="a") as client:
        os.kill(eventually(lambda: helpers(server))[0].pid, signal.SIGKILL)
        assert client.recv(12) == b"HTTP/1.1 503"
    assert others_are_served(server)


def test_an_answer_that_breaks_off_does_not_pass_for_a_whole_one(server):
    with sent(server, model_id="demo", text="🦊" * 1_500_000) as client, HTTPResponse(client) as answer:
        answer.begin()
        assert answer.status == 200
        os.kill(helpers(server)[0].pid, signal.SIGKILL)
        with pytest.raises(IncompleteRead):
            answer.read()
    eventually(lambda: all_is_given_back(server))


def test_a_stalled_upload_gives_its_memory_to_another_team(server):
    with sent(server, length=20 << 20) as stalled:
        eventually(lambda: helpers(server))
        assert encode(server, "local/demo", TEXT * 400_000, key=server.other).ok
        assert stalled.recv(12) == b"HTTP/1.1 400"


def test_sixteen_trainings_at_once_all_succeed(server):
    def upload(number):
        path = f"/train?name=burst-{number}&vocab_size=259"
        return server.request("POST", path, data=b"aaabdaaabac", headers={"Content-Type": "text/plain"}).status_code

    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(upload, range(16))) == {201}


def test_one_team_cannot_hold_every_upload_slot(server):
    with ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(sent(server, "/train", length=100_000))
        order = {"name": "mine", "text": "abab", "vocab_size": 257}
        assert server.request("POST", "/train", server.other, json=order, timeout=20).status_code == 201
