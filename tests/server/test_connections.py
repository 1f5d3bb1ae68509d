import json
import select
import socket
import time
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from tests.support.faults import encode, train
from tests.support.server import Server

BODY = b'{"model_id": "demo", "text": "aaabdaaabac"}'


def head(length, extra=""):
    lines = "POST /encode HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer the-admin-key\r\n"
    return f"{lines}Content-Type: application/json\r\nContent-Length: {length}\r\n{extra}\r\n".encode()


REQUEST = head(len(BODY)) + BODY


def connect(server, sent=b""):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.sendall(sent)
    return client


def answer(client):
    response = HTTPResponse(client)
    response.begin()
    return json.loads(response.read())


@pytest.mark.parametrize("sent", [0, 30, len(REQUEST) - 5], ids=["idle", "in the head", "in the body"])
def test_stalled_clients_do_not_starve_others_and_are_served_in_the_end(server, sent):
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(server, REQUEST[:sent])) for _ in range(40)]
        assert encode(server, "demo", timeout=20).ok
        for client in clients:
            client.sendall(REQUEST[sent:])
            assert answer(client)["count"] == 5


CHUNKED = head(0).replace(b"Content-Length: 0", b"Transfer-Encoding: chunked")
LONG_REQUEST = head(200_000 + len(BODY)) + b" " * 200_000 + BODY


@pytest.fixture(scope="module")
def patient_server(tmp_path_factory):
    """No stall ends by itself before the tests' own timeouts."""
    with Server(tmp_path_factory.mktemp("patient"), threads=4, client_timeout=600, admin_key="the-admin-key") as server:
        train(server, "demo")
        yield server


@pytest.mark.parametrize(
    "sent",
    [
        LONG_REQUEST[:100_000],
        CHUNKED + b"9\r\nhalf",
        head(len(BODY), "Expect: 100-continue\r\n"),
        head(len(BODY), "Connection: close\r\n") + BODY,
    ],
    ids=["long", "chunked", "after 100 Continue", "never closing"],
)
def test_a_hundred_stalled_uploads_leave_short_requests_their_threads(patient_server, sent):
    with ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(connect(patient_server, sent))
        assert encode(patient_server, "demo", timeout=20).ok
        assert patient_server.request("GET", "/healthz", timeout=20).ok


def test_trickling_uploads_give_way_only_when_another_needs_a_thread(patient_server):
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(patient_server, LONG_REQUEST[:100_000])) for _ in range(4)]
        for _ in range(30):
            time.sleep(0.1)
            for client in clients:
                client.sendall(b" ")
        assert select.select(clients, [], [], 0)[0] == []
        assert answer(stack.enter_context(connect(patient_server, LONG_REQUEST)))["count"] == 5
        assert answer(select.select(clients, [], [], 20)[0][0])["code"] == "incomplete_body"


def test_clients_that_never_read_a_large_answer_give_way(patient_server):
    long = {"name": "long", "text": "a" * 256, "vocab_size": 264}
    assert patient_server.request("POST", "/train", json=long).ok
    body = json.dumps({"model_id": "long", "ids": [263] * 15_000}, separators=",:").encode()
    request = head(len(body)).replace(b"/encode", b"/decode") + body
    with ExitStack() as stack:
        # Several answers each, since the kernel's buffers take one.
        clients = [stack.enter_context(connect(patient_server, request * 3)) for _ in range(4)]
        time.sleep(1)
        assert encode(patient_server, "demo", timeout=20).ok
        assert all(client.recv(12) == b"HTTP/1.1 200" for client in clients)
    with connect(patient_server, request * 3) as late_reader:
        time.sleep(1)
        late_reader.shutdown(socket.SHUT_WR)
        assert late_reader.makefile("rb").read().count(b"a" * 256 * 15_000) == 3


def test_a_request_may_be_cut_anywhere(server):
    with connect(server) as client:
        for cut in range(1, len(REQUEST), 3):
            client.sendall(REQUEST[:cut])
            client.sendall(REQUEST[cut:])
            assert answer(client)["count"] == 5


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"Sesame\r\n\r\n", 400),
        (head("Sesame"), 400),
        (CHUNKED.replace(b"chunked", b"Sesame"), 400),
        (b"GET /models?q=" + b"Sesame" * 2000 + b" HTTP/1.1\r\n\r\n", 414),
        (head(0, "Cookie: " + "Sesame" * 2000 + "\r\n"), 431),
        (head(0, f"Cookie: {'Sesame' * 1000}\r\n" * 20), 431),
        (head(0, "Script_Name: /Sesame\r\n"), 400),
    ],
    ids=["request line", "length", "coding", "long URL", "long header", "long head", "script name"],
)
def test_bad_http_gets_the_usual_form_of_error_and_stays_out_of_the_log(server, sent, status):
    with connect(server, sent) as client:
        assert answer(client)["status"] == status
    assert "Sesame" not in server.log_file.read_text()


def test_pipelined_requests_are_all_answered(server):
    with connect(server, REQUEST * 3 + head(len(BODY), "Connection: close\r\n") + BODY) as client:
        assert client.makefile("rb").read().count(b"HTTP/1.1 200") == 4


def test_a_client_that_expects_100_continue_gets_it(server):
    with connect(server, head(len(BODY), "Expect: 100-continue\r\n")) as client:
        assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(BODY)
        assert answer(client)["count"] == 5


def test_a_declared_length_over_the_limit_is_refused_before_the_body(server):
    with connect(server, head(1 << 40, "Expect: 100-continue\r\n")) as client:
        assert client.recv(12) == b"HTTP/1.1 413"


def test_a_head_is_not_taken_for_the_one_before_it(server):
    with connect(server) as client:
        for request, count in [(REQUEST, 5), (head(len(BODY) + 1) + b" " + BODY, 5)]:
            client.sendall(request)
            assert answer(client)["count"] == count
        client.sendall(REQUEST.replace(b"the-admin-key", b"the-admin-kez"))
        assert answer(client)["status"] == 401
        client.sendall(head(len(BODY), "Content-Length: 1\r\n") + BODY)
        assert answer(client)["code"] == "bad_http"


def test_silent_clients_are_dropped_and_sigterm_drains_the_others(tmp_path):
    with Server(tmp_path, client_timeout=2, admin_key="the-admin-key") as server:
        train(server, "demo")
        with connect(server) as idle, connect(server, head(1_000_000) + b" " * 100_000) as stalled:
            assert idle.recv(1) == b""
            assert 400 <= answer(stalled)["status"] < 500
        with connect(server, head(100_000 + len(BODY)) + b" " * 100_000) as slow:
            assert encode(server, "demo").ok
            server.process.terminate()
            time.sleep(0.5)
            slow.sendall(BODY)
            assert answer(slow)["count"] == 5
        assert server.process.wait(60) == 0
        assert server.logged("request")[-1]["status"] == 200
