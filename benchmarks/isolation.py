"""One team sends its worst to a single worker. How much memory does that take, and how long does another team wait?"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection

import orjson

from benchmarks import vocabularies
from benchmarks.measure import Row, elapsed
from benchmarks.samples import TEMPLATE
from benchmarks.servers import MODEL, Endpoint, memory_megabytes, mergebook
from benchmarks.worst_requests import CHAT_MODEL, LARGE_MODEL, LONG_TEXTS, MB, MIXES, REGEX_MODEL, SLOW_TO_LOAD, Request
from mergebook import Client
from mergebook.settings import Settings
from tests.support.published import repository
from tests.support.server import Server

UNREAD_SECONDS = 5
BUDGET_MEGABYTES = Settings().request_budget_bytes / MB


def send(server: Server, key: str, request: Request) -> int:
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        method, body = "GET" if request.body is None else "POST", request.body
        if request.chunked:
            body = (request.body[start : start + MB] for start in range(0, len(request.body), MB))
        connection.request(method, request.path, body, request.headers | {"Authorization": f"Bearer {key}"})
        answer = connection.getresponse()
        if not request.reads_answer:
            time.sleep(UNREAD_SECONDS)
        while request.reads_answer and answer.read(MB):
            pass
    if answer.status == 500:
        raise SystemExit(f"{request.path} failed: {server.logged('request_failed')}")
    return answer.status


@contextmanager
def sampled(measure: Callable[[], float]) -> Iterator[list[float]]:
    values, done = [measure()], threading.Event()

    def keep_measuring() -> None:
        while not done.wait(0.02):
            values.append(measure())

    with ThreadPoolExecutor(1) as pool:
        measuring = pool.submit(keep_measuring)
        try:
            yield values
        finally:
            done.set()
        measuring.result()


def add_models(server: Server, key: str) -> None:
    def post(path: str, **arguments: object) -> None:
        server.request("POST", path, key, **arguments).raise_for_status()

    post("/import", files={"file": vocabularies.path("o200k").read_bytes()}, data={"name": LARGE_MODEL})
    post("/train", json={"name": REGEX_MODEL, "text": "aa bb", "vocab_size": 257, "regex": r"(\w)\1*|\W"})
    post(f"/models/{MODEL}/amend", json={"name": CHAT_MODEL, "chat_template": TEMPLATE})
    for name, source in SLOW_TO_LOAD.items():
        Client(server.url, key).import_model(name, repository(source))
    server.request("PUT", f"/models/{MODEL}/sharing", key, json={"teams": ["other"]}).raise_for_status()


def worst_mixes(mixes: dict[str, Callable[[], list[Request]]] = MIXES) -> Iterator[Row]:
    with mergebook(queue_timeout=60) as (server, key):
        add_models(server, key)
        trainer = server.logged("trainer_started")[0]["trainer_pid"]
        worker_megabytes = partial(memory_megabytes, server, apart_from=trainer)
        other_key = server.request("POST", "/keys", json={"team": "other", "role": "read"}).json()["key"]
        other = Endpoint(server.port, "/encode", other_key)
        probes = [other.request(orjson.dumps({"model_id": MODEL, "text": "A short text."}))]
        probes.append(b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")

        def delay() -> float:
            return 1000 * max(elapsed(partial(other.send_all, [probe])) for probe in probes)

        for name, make_mix in mixes.items():
            mix, idle = make_mix(), worker_megabytes()
            with sampled(worker_megabytes) as sizes, sampled(delay) as delays:  # noqa: SIM117
                with ThreadPoolExecutor(len(mix)) as pool:
                    statuses = Counter(pool.map(partial(send, server, key), mix))
            case = f"{name}: " + ", ".join(f"{count} × {status}" for status, count in sorted(statuses.items()))
            yield Row("Peak memory above idle", case, "budget", max(sizes) - idle, BUDGET_MEGABYTES, "MB", 1)
            yield Row("Longest wait of another team or `/healthz`", case, "limit", max(delays), 250, "ms", 1)


def long_text(cases: dict[str, Callable[[], Request]] = LONG_TEXTS) -> Iterator[Row]:
    with mergebook() as (server, key):
        amendment = {"name": CHAT_MODEL, "chat_template": TEMPLATE}
        server.request("POST", f"/models/{MODEL}/amend", key, json=amendment).raise_for_status()
        trainer = server.logged("trainer_started")[0]["trainer_pid"]
        for case, make_request in cases.items():
            request = make_request()
            with sampled(partial(memory_megabytes, server, apart_from=trainer)) as sizes:
                status = send(server, key, request)
            case += "" if status < 400 else f": refused, {status}"
            yield Row("Peak memory for a text of 100 MB", case, "4 × its size", max(sizes) - sizes[0], 400, "MB", 1)


def run() -> Iterator[Row]:
    yield from long_text()
    yield from worst_mixes()
