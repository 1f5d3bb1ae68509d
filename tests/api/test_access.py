from base64 import b64encode

import pytest

from mergebook import formats
from mergebook.api.openapi import method_of
from mergebook.store.records import ADMIN
from tests.support.api import ADMIN_KEY, CORPUS, member, multipart, ok, problem, train, with_key
from tests.support.stored import draft

MODEL = "/models/<team>/<name>"
SECRET = "search/secret"
TEXT = {"model_id": SECRET, "text": "a"}
RANKS = multipart(("file", b"YQ== 0\n", "ranks"), ("name", SECRET.encode()), ("pattern", b"gpt2"))
COPY = {
    "export": formats.write(draft().definition, "mergebook").data.decode(),
    "fingerprint": draft().definition.fingerprint,
    "version": 2,
}

OK = "2xx"
CALLERS = ("no key", "metrics", "reader", "writer", "another team", "admin")
PUBLIC = (OK, OK, OK, OK, OK, OK)
ANY_KEY = (401, OK, OK, OK, OK, OK)
METRICS = (401, OK, 403, 403, 403, OK)
LISTS = (401, 403, OK, OK, OK, OK)
READS = (401, 403, OK, OK, 404, OK)
CHANGES = (401, 403, 403, OK, 404, OK)
CREATES = (401, 403, 403, OK, 403, OK)
ADMINISTERS = (401, 403, 403, 403, 403, OK)

# What each of CALLERS gets from each route, with a request for the private model search/secret.
# `name` is the path's model, where that is not the bare name.
RULES = {
    "GET /": (PUBLIC, {}),
    "GET /docs": (PUBLIC, {}),
    "GET /static/<path:file>": (PUBLIC, {}),
    "GET /openapi.json": (PUBLIC, {}),
    "GET /healthz": (PUBLIC, {}),
    "GET /readyz": (PUBLIC, {}),
    "GET /metrics": (METRICS, {}),
    "GET /whoami": (ANY_KEY, {}),
    "POST /encode": (READS, {"json": TEXT}),
    "POST /count": (READS, {"json": TEXT}),
    "POST /decode": (READS, {"json": {"model_id": SECRET, "ids": [97]}}),
    "POST /truncate": (READS, {"json": TEXT | {"max_tokens": 5}}),
    "POST /chunk": (READS, {"json": TEXT | {"max_tokens": 5}}),
    "POST /compare": (READS, {"json": {"model_ids": [SECRET]}}),
    "GET /models": (LISTS, {}),
    f"GET {MODEL}": (READS, {}),
    f"GET {MODEL}/merges": (READS, {}),
    f"GET {MODEL}/tokens": (READS, {}),
    f"GET {MODEL}/new_tokens": (READS, {}),
    f"GET {MODEL}/curve": (READS, {}),
    f"GET {MODEL}/export": (READS, {}),
    f"GET {MODEL}/exports": (READS, {}),
    f"DELETE {MODEL}": (CHANGES, {"name": "secret@2"}),
    f"POST {MODEL}/restore": (CHANGES, {"name": "secret@2"}),
    f"POST {MODEL}/purge": (ADMINISTERS, {"name": "secret@4"}),
    f"POST {MODEL}/load": (READS, {}),
    f"POST {MODEL}/copy": (CREATES, {"json": COPY}),
    "GET /usage": (LISTS, {}),
    "GET /audit": (LISTS, {}),
    f"PUT {MODEL}/aliases/<alias>": (CHANGES, {"json": {"version": 1}}),
    f"DELETE {MODEL}/aliases/<alias>": (CHANGES, {}),
    f"PUT {MODEL}/sharing": (CHANGES, {"json": {"teams": []}}),
    f"POST {MODEL}/shrink": (CHANGES, {"name": "secret@3", "json": {"vocab_size": 260}}),
    f"POST {MODEL}/amend": (CHANGES, {"name": "secret@3", "json": {"max_length": 64}}),
    "GET /hub/<team>/<name>/resolve/<revision>/<path:file>": (READS, {}),
    "GET /hub/api/models/<team>/<name>": (READS, {}),
    "GET /hub/api/models/<team>/<name>/revision/<revision>": (READS, {}),
    "GET /hub/api/models/<team>/<name>/tree/<revision>": (READS, {}),
    "GET /hub/api/models/<team>/<name>/tree/<revision>/<path:folder>": ((401, 403, 404, 404, 404, 404), {}),
    "POST /tokenize": (READS, {"json": {"model": SECRET, "prompt": "a"}}),
    "POST /detokenize": (READS, {"json": {"model": SECRET, "tokens": [97]}}),
    "GET /tokenizer_info": (READS, {"query_string": {"model": SECRET}}),
    f"POST {MODEL}/tokenize": (READS, {"json": {"content": "a"}}),
    f"POST {MODEL}/detokenize": (READS, {"json": {"tokens": [97]}}),
    f"GET {MODEL}/tokenizer_info": (READS, {}),
    "POST /import": (CREATES, RANKS),
    "POST /train": (CREATES, {"json": {"name": SECRET, "text": "abab", "vocab_size": 257, "wait": False}}),
    "GET /jobs": (LISTS, {}),
    "GET /jobs/<job_id>": (READS, {}),
    "DELETE /jobs/<job_id>": (CHANGES, {}),
    "POST /keys": (ADMINISTERS, {"json": {"team": "new", "role": "read"}}),
    "GET /keys": (ADMINISTERS, {}),
    "DELETE /keys/<key_id>": (ADMINISTERS, {}),
}


@pytest.fixture
def teams(admin):
    """Write keys of two teams. The first has a private model."""
    search, ads = member(admin, "search"), member(admin, "ads")
    train(search, "secret")
    return search, ads


def test_every_route_has_a_rule(client):
    assert {f"{method_of(rule)} {rule.rule}" for rule in client.application.url_map.iter_rules()} == set(RULES)


def send(client, route, variables):
    method, path = route.split()
    request = dict(RULES[route][1])
    for variable, value in (variables | {"name": request.pop("name", "secret")}).items():
        path = path.replace("<path:", "<").replace(f"<{variable}>", value)
    return client.open(path, method=method, **request)


def test_every_route_keeps_its_rule(make_app):
    admin = with_key(make_app(admin_key=ADMIN_KEY, trains=False), ADMIN_KEY)
    keys = [("search", "metrics"), ("search", "read"), ("search", "write"), ("ads", "write")]
    clients = [admin.application.test_client(), *(member(admin, *key) for key in keys), admin]
    stranger = clients[CALLERS.index("another team")]
    variables = {"team": "search", "alias": "prod", "revision": "main", "folder": "absent", "job_id": "absent"}
    variables["key_id"] = ok(admin.post("/keys", json={"team": "old", "role": "read"}), 201)["id"]

    def variables_for(route):
        return variables | {"file": "index.html" if "static" in route else "tokenizer.json"}

    private = [route for route, (statuses, _) in RULES.items() if statuses[CALLERS.index("another team")] != OK]
    while_absent = {route: send(stranger, route, variables_for(route)) for route in private}

    for size in (256, 257, 300, 258):
        tokens = [bytes([byte]) for byte in range(256)] + [b"a%c" % byte for byte in range(size - 256)]
        ranks = b"".join(b"%s %d\n" % (b64encode(token), rank) for rank, token in enumerate(tokens))
        ok(admin.post(f"/import?name={SECRET}&pattern=gpt2", **multipart(("file", ranks, "ranks"))), 201)
    ok(admin.delete(f"/models/{SECRET}@4"))
    variables["job_id"] = ok(send(admin, "POST /train", variables), 202)["job_id"]

    for route, (statuses, _) in sorted(RULES.items(), key=lambda item: item[0].endswith(("/import", "/copy"))):
        for caller, client, expected in zip(CALLERS, clients, statuses, strict=True):
            if "aliases" in route:
                ok(send(admin, f"PUT {MODEL}/aliases/<alias>", variables))
            answer = send(client, route, variables_for(route))
            status = OK if answer.status_code < 300 else answer.status_code
            assert status == expected, f"{route} as {caller}: {answer.text}"
            if client is stranger and route in private:
                absent = while_absent[route]
                assert answer.data == absent.data, f"{route} tells a hidden model from an absent one"
                assert answer.headers.get("X-Error-Code") == absent.headers.get("X-Error-Code")
            elif client is stranger:
                assert SECRET not in answer.text


def test_sharing_lets_another_team_read_and_never_write(teams):
    search, ads = teams
    for shared_with in (["ads"], ["*"]):
        assert ok(search.put(f"/models/{SECRET}/sharing", json={"teams": shared_with})) == {"teams": shared_with}
        assert ok(ads.post("/encode", json=TEXT))["model_id"] == f"{SECRET}@1"
        assert [model["model_id"] for model in ok(ads.get("/models"))["models"]] == [f"{SECRET}@1"]
        assert ok(ads.get("/jobs"))["jobs"] == []
        problem(ads.delete(f"/models/{SECRET}@1"), 403)
        problem(ads.put(f"/models/{SECRET}/aliases/prod", json={"version": 1}), 403)
        problem(ads.put(f"/models/{SECRET}/sharing", json={"teams": []}), 403)
        problem(ads.post(f"/models/{SECRET}/shrink", json={"vocab_size": 260}), 403)
        ok(search.put(f"/models/{SECRET}/sharing", json={"teams": ["others"]}))
        problem(ads.post("/encode", json=TEXT), 404)


def test_a_bare_name_is_of_the_callers_own_team(teams):
    search, ads = teams
    assert ok(search.post("/count", json={"model_id": "secret", "text": ""}))["model_id"] == f"{SECRET}@1"
    problem(ads.post("/count", json={"model_id": "secret", "text": ""}), 404, "ads/secret")


def test_a_hidden_model_is_no_base_and_is_not_known_to_be_deleted(teams):
    search, ads = teams
    problem(ads.post("/train", json={"name": "x", "text": CORPUS, "vocab_size": 310, "base": SECRET}), 404)
    ok(search.delete(f"/models/{SECRET}@1"))
    problem(ads.get(f"/models/{SECRET}@1"), 404)


def test_a_hidden_parent_is_not_named(teams):
    search, ads = teams
    train(search, "child", base="secret", vocab_size=305)
    ok(search.post(f"/models/{SECRET}/shrink", json={"vocab_size": 260, "name": "child"}), 201)
    ok(search.put("/models/search/child/sharing", json={"teams": ["ads"]}))
    for path in ("", "/search/child", "/search/child@1", "/search/child@2"):
        assert "secret" in search.get(f"/models{path}").text
        assert "secret" not in str(ok(ads.get(f"/models{path}")))
    assert b"secret" not in ads.get("/models/search/child/export").data
    assert ok(ads.get("/models?q=secret"))["total"] == 0


def test_a_key_is_shown_once_and_can_be_revoked(admin):
    made = ok(admin.post("/keys", json={"team": "search", "role": "read"}), 201)
    reader = with_key(admin.application, made["key"])
    assert ok(reader.get("/whoami")).items() >= {"open": False, "team": "search", "role": "read"}.items()
    assert [key["id"] for key in ok(admin.get("/keys"))["keys"]] == [made["id"]]
    assert made["key"] not in admin.get("/keys").text
    assert admin.delete(f"/keys/{made['id']}").status_code == 204
    problem(reader.get("/whoami"), 401, "revoked")
    problem(admin.post("/keys", json={"team": "search", "role": "admin"}), 422, "role")


def test_keys_come_in_pages_or_all_at_once(admin):
    ids = [ok(admin.post("/keys", json={"team": "search", "role": "read"}), 201)["id"] for _ in range(3)]
    for query, expected in {"": ids, "limit=2": ids[:2], "offset=1&limit=1": ids[1:2], "offset=2": ids[2:]}.items():
        page = ok(admin.get(f"/keys?{query}"))
        assert ([key["id"] for key in page["keys"]], page["total"]) == (expected, 3)
    problem(admin.get("/keys?limit=1001"), 422, "limit")


def test_the_forms_of_authorization(admin):
    client = admin.application.test_client()
    ok(client.get("/whoami", auth=("anyone", ADMIN_KEY)))
    ok(client.get("/whoami", headers={"Authorization": f"bearer  {ADMIN_KEY}", "Host": "tokens.example"}))
    for header in ("", "Bearer", "Bearer é", ADMIN_KEY, "Basic !é", "Basic /w==", f"Bearer {ADMIN_KEY}x"):
        answer = client.get("/whoami", headers={"Authorization": header})
        problem(answer, 401)
        assert answer.headers["WWW-Authenticate"] == "Bearer"


def test_an_open_server_refuses_a_foreign_host_or_origin(client):
    assert ok(client.get("/whoami")) == {"open": True, "team": "local", "role": "admin", "name": "admin"}
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000"):
        ok(client.get("/models", headers={"Host": host, "Origin": f"http://{host}"}))
    proxies = [{"X-Forwarded-For": "192.0.2.1"}, {"Forwarded": "for=192.0.2.1"}, {"Via": "1.1 proxy"}]
    hosts = ["other.example", "localhost.other.example", "127.0.0.1.other.example"]
    origins = ["null", "http://other.example", "http://localhost:3000", "http://localhost@other.example"]
    for headers in [*({"Host": host} for host in hosts), *({"Origin": origin} for origin in origins), *proxies]:
        for path in ("/models", "/models/local/demo", "/", "/absent"):
            problem(client.get(path, headers=headers), 403, "MERGEBOOK_ADMIN_KEY")


def test_the_first_key_ends_open_mode_for_good(client):
    made = ok(client.post("/keys", json={"team": "search", "role": "write"}), 201)
    problem(client.get("/models"), 401)
    client.application.extensions["registry"].store.keys.revoke(ADMIN, made["id"])
    problem(client.get("/models"), 401)
