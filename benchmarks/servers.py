"""Real servers on loopback, and a client light enough not to hide the differences between them."""

import re
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import orjson
import psutil
import urllib3

from benchmarks import vocabularies
from benchmarks.measure import seconds
from tests.support.server import ROOT, Server

MODEL = "bench/cl100k"
CONNECTIONS = 2
_CONTENT_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")


class Endpoint(NamedTuple):
    port: int
    path: str
    key: str = ""

    def request(self, body: bytes) -> bytes:
        head = f"POST {self.path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        authorization = f"Authorization: Bearer {self.key}\r\n" if self.key else ""
        return f"{head}{authorization}Content-Length: {len(body)}\r\n\r\n".encode() + body

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port))

    def send_all(self, requests: Sequence[bytes]) -> list[bytearray]:
        with self.connect() as connection:
            return [exchange(connection, request) for request in requests]


def exchange(connection: socket.socket, request: bytes) -> bytearray:
    connection.sendall(request)
    received = b""
    while b"\r\n\r\n" not in received:
        received += connection.recv(1 << 16) or sys.exit("The server closed the connection.")
    head, _, start = received.partition(b"\r\n\r\n")
    length = _CONTENT_LENGTH.search(head)
    if not head.startswith(b"HTTP/1.1 20") or not length:
        sys.exit(f"The server answered: {received[:500]!r}")
    body = bytearray(int(length[1]))
    body[: len(start)] = start
    rest = memoryview(body)[len(start) :]
    while len(rest):
        rest = rest[connection.recv_into(rest, 0, socket.MSG_WAITALL) or sys.exit("The answer was cut short.") :]
    return body


def race(
    endpoints: Sequence[Endpoint], bodies: Sequence[Any], turns: int = 5, connections: int = CONNECTIONS
) -> tuple[list[float], list[list[Any]]]:
    """Each endpoint's requests a second, and its answers. All get every body once, and take turns."""
    encoded = [orjson.dumps({"model_id": MODEL, **body}, option=orjson.OPT_SERIALIZE_NUMPY) for body in bodies]
    totals, answers = [0.0 for _ in endpoints], [[] for _ in endpoints]
    with ThreadPoolExecutor(connections) as pool:

        def send(endpoint: Endpoint, requests: list[bytes], received: list[bytearray]) -> None:
            for part in pool.map(endpoint.send_all, [requests[first::connections] for first in range(connections)]):
                received += part

        for turn in range(turns):
            for index, endpoint in enumerate(endpoints):
                requests = [endpoint.request(body) for body in encoded[turn::turns]]
                totals[index] += seconds(partial(send, endpoint, requests, answers[index]))
    return [len(bodies) / total for total in totals], [list(map(orjson.loads, some)) for some in answers]


@contextmanager
def mergebook(keys: bool = True, **settings: object) -> Iterator[tuple[Server, str]]:
    """A server that holds cl100k as MODEL, and a key for its team."""
    settings |= {"admin_key": secrets.token_hex()} if keys else {}
    with tempfile.TemporaryDirectory() as folder, Server(folder, **settings) as server:
        key = server.request("POST", "/keys", json={"team": "bench", "role": "write"}).json()["key"] if keys else ""
        files = {"file": vocabularies.path("cl100k").read_bytes()}
        server.request("POST", "/import", key, files=files, data={"name": MODEL}).raise_for_status()
        server.request("POST", "/encode", key, json={"model_id": MODEL, "text": "load"}).raise_for_status()
        yield server, key


@contextmanager
def rival(app: str = "benchmarks.rival_app:app") -> Iterator[int]:
    """The port of a rival, on one threaded gunicorn worker."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = f"--bind fd://{listener.fileno()} --threads 4 --log-level error --no-control-socket --keep-alive 60"
        command = [sys.executable, "-m", "gunicorn", *options.split(), app]
        with subprocess.Popen(command, cwd=ROOT, pass_fds=[listener.fileno()]) as process:
            try:
                port = listener.getsockname()[1]
                urllib3.request("GET", f"http://127.0.0.1:{port}/")  # Any answer shows that it has loaded.
                yield port
            finally:
                process.terminate()


def memory_megabytes(server: Server, apart_from: int | None = None) -> float:
    """Of all the server's processes, with shared pages counted once."""
    master, total = psutil.Process(server.process.pid), 0
    for process in [master, *master.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss * (process.pid != apart_from)
    return total / 1e6
