"""A path prefix, browsers' origins and ETags."""

import pytest

from mergebook.errors import Invalid
from mergebook.settings import Settings
from tests.support.api import ADMIN_KEY, CORPUS, ok, problem, train, with_key

SITE = "https://app.example.com"
TRAINING = {"name": "demo", "text": CORPUS, "vocab_size": 300}


@pytest.mark.parametrize(
    ("settings", "headers"), [({"path_prefix": "/a/b/"}, {}), ({}, {"X-Forwarded-Prefix": "/a/b"})], ids=["set", "sent"]
)
@pytest.mark.parametrize("path", ["/a/b", ""], ids=["kept", "stripped"])
def test_under_a_prefix_every_address_given_out_has_it(make_app, settings, headers, path):
    client = make_app(**settings).test_client()
    assert client.post(f"{path}/train", json=TRAINING, headers=headers).location == "/a/b/models/local/demo@1"
    assert ok(client.get(f"{path}/openapi.json", headers=headers))["servers"] == [{"url": "/a/b"}]
    assert client.get("/a/b", headers=headers).location == "/a/b/"
    problem(client.get("/a/bhealthz", headers=headers), 404)


@pytest.mark.parametrize("prefix", ["//example.com", "https://example.com", "/a b", "/../a", "a"])
def test_only_a_path_is_a_prefix(client, prefix):
    assert "servers" not in ok(client.get("/openapi.json", headers={"X-Forwarded-Prefix": prefix}))
    with pytest.raises(Invalid, match="MERGEBOOK_PATH_PREFIX"):
        Settings(path_prefix=prefix)


def preflight(client, origin):
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    return client.options("/encode", headers={"Origin": origin, **asked})


def test_no_origin_is_allowed_by_default(admin):
    for answer in (preflight(admin, SITE), admin.get("/models", headers={"Origin": SITE})):
        assert "Access-Control-Allow-Origin" not in answer.headers


@pytest.mark.parametrize("admin_key", [ADMIN_KEY, ""], ids=["keys", "open"])
def test_a_listed_origin_reads_answers_and_errors(make_app, admin_key):
    app = make_app(admin_key=admin_key, allowed_origins="http://localhost:5173, HTTPS://App.example.com:443/")
    asked = preflight(app.test_client(), SITE)
    assert (asked.status_code, asked.headers["Access-Control-Allow-Headers"]) == (204, "authorization,content-type")
    client = with_key(app, admin_key)
    for path, status in {"/models": 200, "/absent": 404}.items():
        answer = client.get(path, headers={"Origin": SITE})
        assert (answer.status_code, answer.access_control_allow_origin, str(answer.vary)) == (status, SITE, "Origin")
    for other in (f"{SITE}.example.org", "http://app.example.com", "null"):
        assert preflight(client, other).access_control_allow_origin is None
        assert client.get("/models", headers={"Origin": other}).access_control_allow_origin is None


@pytest.mark.parametrize("origin", ["*", "null", "example.com", f"{SITE}/page"])
def test_what_is_no_origin_is_refused_at_start(origin):
    with pytest.raises(Invalid, match="MERGEBOOK_ALLOWED_ORIGINS"):
        Settings(allowed_origins=origin)


@pytest.mark.parametrize(
    "path", ["/models/local/demo@1/export?format=huggingface", "/hub/local/demo/resolve/1/tokenizer.json"]
)
def test_a_download_that_the_client_has_is_not_sent_again(admin, path):
    train(admin)
    etag = admin.get(path).headers["ETag"]
    for held in (etag, f'"other", W/{etag}', "*"):
        answer = admin.get(path, headers={"If-None-Match": held})
        assert (answer.status_code, answer.data, answer.headers["ETag"]) == (304, b"", etag)
    assert admin.get(path, headers={"If-None-Match": '"other"'}).status_code == 200
    problem(admin.application.test_client().get(path, headers={"If-None-Match": etag}), 401)
