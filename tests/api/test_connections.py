"""What only a real socket shows: uploads that are cut off, that stall, or that are refused while under way."""

import json
import socket
from http.client import HTTPConnection, HTTPResponse

import pytest

from tests.support.server import Server

UPLOAD = "/train?name=upload&vocab_size=260"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), max_body_bytes=1 << 20, client_timeout=1) as server:
        yield server


def answer_to(server, rest_of_request, hang_up):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(f"POST {UPLOAD} HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n".encode())
        connection.sendall(rest_of_request)
        if hang_up:
            connection.shutdown(socket.SHUT_WR)
        response = HTTPResponse(connection)
        response.begin()
        return response.status, json.load(response)["code"]


@pytest.mark.parametrize(
    ("rest_of_request", "hang_up"),
    [
        (b"Content-Length: 100\r\n\r\nhalf a corpus", True),
        pytest.param(b"Content-Length: 200000\r\n\r\n" + b"a" * 100_000, False, id="stalled"),
        (b"Transfer-Encoding: chunked\r\n\r\n5\r\nwhole\r\n", True),
        (b"Transfer-Encoding: chunked\r\n\r\n9\r\nhalf", True),
        (b"Transfer-Encoding: chunked\r\n\r\n5\r\nwhole\r\nxyz\r\n", True),
    ],
)
def test_an_unfinished_upload_stores_nothing(server, rest_of_request, hang_up):
    assert answer_to(server, rest_of_request, hang_up) == (400, "incomplete_body")
    assert server.request("GET", "/jobs").json()["total"] == 0


def test_a_declared_length_over_the_limit_is_refused_without_the_body(server):
    assert answer_to(server, b"Content-Length: %d\r\nExpect: 100-continue\r\n\r\n" % 2**50, hang_up=False) == (
        413,
        "too_large",
    )


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("path", "status"), [("/encode?model_id=x", 413), ("/train?name=x", 422), ("/absent", 404)])
def test_a_refusal_reaches_a_client_that_is_still_sending(server, path, status, chunked):
    connection, body = HTTPConnection("127.0.0.1", server.port, timeout=60), b"a" * (32 << 20)
    connection.request("POST", path, iter([body]) if chunked else body, {"Content-Type": "text/plain"})
    assert json.load(connection.getresponse())["status"] == status
    connection.close()
