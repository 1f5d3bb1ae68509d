"""What holds for every route: how bodies and queries are read, the limits, and the shape of errors."""

import gc
import gzip
import json
import logging
import tracemalloc

import pytest
from werkzeug.test import create_environ

from mergebook.api.isolation.shares import Share
from mergebook.errors import Unavailable
from tests.support.api import multipart, ok, problem, train

JSON = "application/json"
REQUEST = b'{"model_id": "demo", "text": "caf\xc3\xa9"}'


@pytest.fixture(scope="module")
def client(shared_client):
    train(shared_client)
    return shared_client


@pytest.mark.parametrize(
    "form",
    [
        {"data": b"\xef\xbb\xbf" + REQUEST + b"\r\n\r\n", "content_type": JSON},
        {"data": REQUEST, "content_type": "Application/JSON; charset=utf-8"},
        {"data": REQUEST, "content_type": "application/x-www-form-urlencoded"},
        {"data": REQUEST},
        {"data": gzip.compress(REQUEST), "content_type": JSON, "headers": {"Content-Encoding": "gzip"}},
        {"data": REQUEST, "content_type": JSON, "headers": {"Content-Encoding": "identity"}},
        {
            "data": REQUEST,
            "content_type": JSON,
            "headers": {"Accept": "application/json, application/octet-stream;q=0.1"},
        },
    ],
)
def test_json_as_clients_really_send_it(client, form):
    assert ok(client.post("/encode", **form)) == ok(client.post("/encode", json=json.loads(REQUEST)))


@pytest.mark.parametrize(
    ("body", "status", "mention"),
    [
        (b"", 400, "empty"),
        (b'{"model_id": "demo", "text": "a"', 400, "truncated"),
        (b'{"model_id": "demo", "text": "\\ud83d"}', 400, "surrogate"),
        (b'{"model_id": "demo", "text": "\\udc00a"}', 400, "surrogate"),
        (b'{"model_id": "demo", "text": "\xff"}', 400, "UTF-8"),
        (b'{"\xff": 1}', 400, "UTF-8"),
        (REQUEST.decode().encode("utf-16"), 400, "UTF-8"),
        (b"[]", 422, "object"),
        (b'{"text": "a"}', 422, "`model_id`"),
        (b'{"model_id": "demo", "txt": "a"}', 422, "Did you mean `text`"),
        (b'{"model_id": "demo", "texts": ["a", 1]}', 422, "texts[1]"),
        (b'{"model_id": "demo", "text": "a", "special": "all"}', 422, "parse"),
        (b'{"model_id": "demo\\u0000", "text": "a"}', 422, "name"),
        (b'{"model_id": "demo@99999999999999999999999", "text": "a"}', 404, "version"),
    ],
)
def test_bad_json(client, body, status, mention):
    problem(client.post("/encode", data=body, content_type=JSON), status, mention)


@pytest.mark.parametrize("ids", [b"[" * 100_000 + b"]" * 100_000, b"[" + b"9" * 5000 + b"]", b'["\xff"]', b"[1e999]"])
def test_ids_that_strain_the_parser(client, ids):
    answer = client.post("/decode", data=b'{"model_id": "demo", "ids": %s}' % ids, content_type=JSON)
    assert answer.status_code in (400, 422)


def test_an_error_does_not_grow_with_the_request(client):
    assert len(problem(client.post("/encode", json={"x" * 100_000: 1}), 422)["detail"]) < 2100


def test_wrong_media_types(client):
    problem(client.post("/encode", data="<a/>", content_type="application/xml"), 415, JSON, "text/plain")
    problem(client.post("/encode", data="hello"), 415, "text/plain")
    problem(client.post("/train?name=x&vocab_size=300", data="hello"), 415, "Content-Type")
    problem(client.post("/import", json={}), 415, "multipart/form-data")
    problem(client.post("/import", data="x", content_type="multipart/form-data"), 400, "boundary")
    problem(client.post("/encode", data=REQUEST, content_type=JSON, headers={"Content-Encoding": "br"}), 415, "br")


def test_bad_queries(client):
    problem(client.post("/encode?tokens=true", data=REQUEST, content_type=JSON), 422, "in the body")
    problem(client.get("/models?limt=1"), 422, "Did you mean `limit`")
    problem(client.get("/models?limit=1&limit=2"), 422, "twice")
    problem(client.get("/models?limit=many"), 422, "limit")
    problem(client.get("/models?q=%ff"), 422, "UTF-8")


@pytest.mark.parametrize("word", ["%00", "%ff", "%ed%a0%80", "a%0d%0ab", "x" * 3000])
def test_odd_paths_are_no_server_error(client, word):
    for path in (f"/models/{word}/x", f"/models/local/demo@{word}", f"/jobs/{word}", f"/static/{word}", f"/{word}"):
        assert client.get(path).status_code in (404, 422)
    for path in (f"/keys/{word}", f"/jobs/{word}", f"/models/local/demo/aliases/{word}"):
        assert client.delete(path).status_code in (404, 422)


def test_unknown_routes_and_methods(client):
    problem(client.get("/absent"), 404, "/docs")
    problem(client.get("/models//demo"), 404)
    wrong_method = client.get("/encode")
    assert (problem(wrong_method, 405)["code"], wrong_method.headers["Allow"]) == ("method_not_allowed", "POST")
    assert (client.head("/healthz").status_code, client.head("/healthz").data) == (200, b"")


def test_limits_on_bodies(make_app):
    client = make_app(max_body_bytes=5000, max_corpus_bytes=20_000, max_distinct_pieces=500).test_client()
    train(client)
    encode, upload, text = "/count?model_id=demo", "/train?name=x&vocab_size=260", {"content_type": "text/plain"}
    chunked = {"environ_overrides": {"HTTP_TRANSFER_ENCODING": "chunked"}}
    gzipped = {"headers": {"Content-Encoding": "gzip"}}
    for path, limit, status in ((encode, 5000, 200), (upload, 20_000, 201)):
        ok(client.post(path, data=b"a " * (limit // 2), **text, **chunked), status)
        for request in ({}, chunked):
            problem(client.post(path, data=b"a" * (limit + 1), **text, **request), 413)
        problem(client.post(path, data=gzip.compress(b"a" * (limit + 1)), **text, **gzipped), 413)
    problem(client.post("/import?name=x", **multipart(("file", b"a" * 5001, "ranks")), **chunked), 413)
    words = " ".join(chr(0x4E00 + number) for number in range(600))
    problem(client.post(upload, data=words, **text), 413, "pieces")


def test_a_few_ids_cannot_ask_for_a_huge_text(client):
    record = train(client, "long", text="a" * 4096, vocab_size=268, max_token_bytes=4096, special_tokens=[])
    request = {"model_id": record["model_id"], "ids": [267] * 1000}
    assert len(ok(client.post("/decode", json=request))["text"]) == 4096 * 1000
    problem(client.post("/decode", json=request | {"ids": [267] * 10_000}), 413)


def test_a_batch_has_a_limit(client):
    problem(client.post("/count", json={"model_id": "demo", "texts": [""] * 1_000_001}), 413, "1000000")
    problem(client.post("/decode", json={"model_id": "demo", "ids": [[]] * 1_000_001}), 413, "1000000")


def test_a_failure_shows_no_text_in_the_answer_or_the_log(client, monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("the user's " + "words")

    monkeypatch.setattr(client.application.extensions["registry"], "load", fail)
    with caplog.at_level(logging.ERROR):
        answer = client.post("/encode", data=REQUEST, content_type=JSON)
    problem(answer, 500, answer.headers["X-Request-Id"])
    assert caplog.records[-1].fields["exception"] == "RuntimeError"
    assert "user's words" not in answer.text + str(vars(caplog.records[-1]))


def test_health_does_not_need_the_database_and_readiness_does(client, monkeypatch):
    def fail():
        raise Unavailable("The database does not answer.")

    assert ok(client.get("/readyz")) == {"status": "ok"}
    registry = client.application.extensions["registry"]
    monkeypatch.setattr(registry.store.database, "ping", fail)
    monkeypatch.setattr(registry, "is_open", fail)
    ok(client.get("/healthz", headers={"Host": "pod.example"}))
    assert problem(client.get("/readyz"), 503)
    assert client.get("/readyz").headers["Retry-After"] == "5"


def test_the_web_page_is_served_with_a_strict_policy(client):
    for path in ("/", "/docs", "/static/index.html"):
        page = client.get(path)
        assert (page.status_code, page.content_type) == (200, "text/html; charset=utf-8")
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    for path in ("/static/..", "/static/..%2f__init__.py", "/static/absent.js"):
        problem(client.get(path), 404)


def test_a_refused_request_gives_its_memory_back_with_no_collection(make_app):
    app, text = make_app(), "a " * 1_000_000
    bodies = [{"model_id": "demo", "text": text, "txt": 1}, {"model_id": "absent", "text": text}] * 5
    environs = [create_environ("/count", method="POST", json=body) for body in bodies]
    statuses = set()
    gc.disable()
    tracemalloc.start()
    try:
        for environ in environs:
            app(environ, lambda status, *_: statuses.add(status[:3]))
        left, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert (statuses, app.budget.bytes_in_use) == ({"404", "422"}, 0)
    assert left < len(text)


def test_a_request_that_finds_no_memory_waits_and_then_gets_503(make_app):
    app = make_app(queue_timeout=0.1)
    client, large = app.test_client(), app.budget.large
    train(client)
    for team in "ab":
        large.take(Share(team), large.team_limit * 2 // 3)
    refused = client.post("/count", json={"model_id": "demo", "text": "a " * 4_000_000})
    assert (problem(refused, 503)["code"], refused.retry_after is not None) == ("overloaded", True)
    ok(client.post("/count", json={"model_id": "demo", "text": "a " * 10_000}))
