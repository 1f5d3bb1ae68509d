import json
from base64 import b64decode, b64encode

import pytest

from tests.support.api import CORPUS, END, multipart, ok, problem, train

DEMO = "/models/local/demo"
RANKS = b"".join(b"%s %d\n" % (b64encode(token), rank) for rank, token in enumerate([b"b", b"a", b"ab"]))


def pinned(client, model_id):
    return ok(client.post("/count", json={"model_id": model_id, "text": ""}))["model_id"]


def test_listing_pages_and_searches(client):
    records = [train(client, name, description=f"About {name} 100%") for name in ("a", "b", "other/c")]
    newest = train(client, "a", vocab_size=280)

    def listed(query):
        page = ok(client.get(f"/models?{query}"))
        return page["total"], sorted(model["model_id"] for model in page["models"])

    assert listed("") == (3, ["local/a@2", "local/b@1", "other/c@1"])
    assert sorted(id_ for offset in range(4) for id_ in listed(f"limit=1&offset={offset}")[1]) == listed("")[1]
    assert listed("q=ABOUT+b") == (1, ["local/b@1"])
    assert listed("q=_") == listed("q=%00") == (0, [])
    assert sorted(ok(client.get("/models/local/a"))["versions"], key=lambda each: each["version"]) == [
        records[0],
        newest,
    ]


def test_a_model_is_found_by_an_alias_or_an_id(client):
    train(client, "b")
    train(client, "Docs")
    train(client, "Docs", vocab_size=280)
    ok(client.put("/models/local/Docs/aliases/Prod", json={"version": 1}))
    hits = ["prod", "local/docs@Prod", "docs@1", "local/Docs@2", "docs@latest", "docs@", "@2"]
    for query in [*hits, "b@prod", "b@2", "docs@3", "doc@1", "docs@%"]:
        found = [model["name"] for model in ok(client.get("/models", query_string={"q": query}))["models"]]
        assert found == ["Docs"] * (query in hits), query


def test_a_token_is_found_as_it_reads(client):
    train(client)
    for token in ok(client.get(f"{DEMO}/tokens?offset=190&limit=100"))["tokens"][::7]:
        assert token in ok(client.get(f"{DEMO}/tokens", query_string={"q": token["token"]}))["tokens"]


def test_the_list_of_exports_is_what_export_does(client):
    train(client, normalize=["lowercase"])
    exports = ok(client.get(f"{DEMO}/exports"))
    assert (exports["formats"], exports["model_id"]) == (["mergebook", "huggingface"], "local/demo@1")
    assert set(exports["refused"]) == {"tiktoken", "sentencepiece", "minbpe"}
    for format in exports["formats"]:
        assert client.get(f"{DEMO}/export?format={format}").status_code == 200
    for format, reason in exports["refused"].items():
        problem(client.get(f"{DEMO}/export?format={format}"), 422, reason)
    assert ok(client.get(f"{DEMO}/exports")) == exports


def test_aliases(client):
    train(client)
    train(client, vocab_size=280)
    prod = f"{DEMO}/aliases/prod"
    assert ok(client.put(prod, json={"version": 1}))["model_id"] == pinned(client, "demo@prod") == "local/demo@1"
    problem(client.put(prod, json={"version": 2, "expect": 2}), 409)
    problem(client.put(prod, json={"version": 3}), 404)
    problem(client.put(f"{DEMO}/aliases/latest", json={"version": 1}), 422)
    ok(client.put(prod, json={"version": 2, "expect": 1}))
    assert ok(client.get(f"{DEMO}@prod"))["model_id"] == pinned(client, "demo@prod") == "local/demo@2"
    detail = ok(client.get(DEMO))
    assert (detail["aliases"], len(detail["history"])) == ({"prod": 2}, 2)
    problem(client.delete(f"{DEMO}@2"), 409, "prod")
    assert client.delete(prod).status_code == 204
    problem(client.get(f"{DEMO}@prod"), 404)


def test_delete_and_restore(client):
    train(client)
    second = train(client, vocab_size=280)
    problem(client.delete(DEMO), 422, "version")
    assert ok(client.delete(f"{DEMO}@2"))["deleted"]
    assert pinned(client, "demo") == "local/demo@1"
    for path in ("", "/merges", "/tokens", "/curve", "/export"):
        problem(client.get(f"{DEMO}@2{path}"), 410, "restore")
    assert train(client, vocab_size=270)["version"] == 3
    assert ok(client.post(f"{DEMO}@2/restore")) == second


def test_merges(client):
    train(client, text="aaabdaaabac", vocab_size=259, pattern="none", special_tokens=[])
    rows = [(97, 97, 256, 2), (256, 97, 257, 2), (257, 98, 258, 2)]
    merges = [dict(zip(("left", "right", "id", "count"), row, strict=True)) for row in rows]
    assert ok(client.get(f"{DEMO}@1/merges")) == {"model_id": "local/demo@1", "total": 3, "merges": merges}
    page = ok(client.get(f"{DEMO}/merges?offset=1&limit=1&tokens=true"))
    assert page["merges"] == [merges[1] | {"left_token": "aa", "right_token": "a"}]
    assert ok(client.get(f"{DEMO}/merges?q=aaa&offset=1")).items() >= {"total": 2, "merges": merges[2:]}.items()
    assert ok(client.get(f"{DEMO}/merges?offset=9&limit=100000"))["merges"] == []
    for query in ("limit=100001", "limit=1001&tokens=true", "offset=-1", f"offset={2**70}"):
        problem(client.get(f"{DEMO}/merges?{query}"), 422)


def test_token_lookup(client):
    train(client, text="aaabdaaabac", vocab_size=260, pattern="none")

    def found(q):
        return [token["id"] for token in ok(client.get(f"{DEMO}/tokens", query_string={"q": q}))["tokens"]]

    assert found("aa") == [256, 257, 258]
    assert found("258") == [258]
    assert found("7") == [7, ord("7")]
    assert found("9" * 4000) == found("²") == []
    page = ok(client.get(f"{DEMO}/tokens?offset=255&limit=5"))
    assert page["total"] == 260
    assert page["tokens"][0] == {"id": 255, "token": "\\xff", "bytes": "/w==", "special": False}
    assert (b64decode(page["tokens"][-1]["bytes"]), page["tokens"][-1]["special"]) == (END.encode(), True)


def test_a_shrunk_model_and_the_curve_agree_with_training_to_that_size(client):
    train(client)
    curve = {point["vocab_size"]: point["bytes_per_token"] for point in ok(client.get(f"{DEMO}/curve"))["points"]}
    assert (min(curve), max(curve)) == (257, 300)
    for size in (257, 270):
        direct = train(client, "direct", vocab_size=size)
        shrunk = ok(client.post(f"{DEMO}@1/shrink", json={"vocab_size": size, "name": "small"}), 201)
        assert (shrunk["fingerprint"], shrunk["parent"]) == (direct["fingerprint"], "local/demo@1")
        assert shrunk["training"] == direct["training"] | {"bytes_per_token": pytest.approx(curve[size], abs=1e-3)}
        assert direct["training"]["bytes_per_token"] == pytest.approx(curve[size], abs=1e-3)
    assert ok(client.post(f"{DEMO}/shrink", json={"vocab_size": 280}), 201)["model_id"] == "local/demo@2"
    for size in (100, 301):
        problem(client.post(f"{DEMO}/shrink", json={"vocab_size": size}), 422, "vocab_size")


@pytest.mark.parametrize("format", ["mergebook", "huggingface", "minbpe", "tiktoken"])
def test_an_export_imports_with_the_same_ids(client, format):
    train(client)
    exported = client.get(f"{DEMO}/export?format={format}")
    assert exported.headers["X-Model-Id"] == "local/demo@1"
    assert exported.headers["Content-Disposition"].startswith("attachment")
    extra = [("pattern", b"gpt4"), ("special_tokens", json.dumps({END: 299}).encode())] if format == "tiktoken" else []
    form = multipart(("file", exported.data, "vocabulary"), ("name", b"copy"), ("regex", b""), *extra)
    record = ok(client.post("/import", **form), 201)
    assert (record["source"], record["format"]) == ("imported", format)
    assert ok(client.post("/import", **form), 200) == record
    request = {"text": CORPUS + END, "special": "parse"}
    old, new = (ok(client.post("/encode", json=request | {"model_id": name}))["ids"] for name in ("demo", "copy"))
    assert old == new


def test_an_imported_model_has_no_counts(client):
    ok(client.post("/import?name=demo&pattern=gpt2", **multipart(("file", RANKS, "ranks"))), 201)
    assert ok(client.get(f"{DEMO}/merges"))["merges"] == [{"left": 1, "right": 0, "id": 2, "count": None}]
    assert ok(client.get(f"{DEMO}/curve"))["points"] == []
    problem(client.post("/encode", json={"model_id": "demo", "text": "abc"}), 422, "0x63", "position 2")


@pytest.mark.parametrize(
    ("parts", "mention"),
    [
        ([], "`file`"),
        ([("file", RANKS, "a"), ("file", RANKS, "a")], "two parts"),
        ([("file", b"", "a")], ""),
        ([("file", RANKS, "a"), ("format", b"wordpiece")], "format"),
        ([("file", RANKS, "a"), ("regex", b"(")], "pattern"),
        ([("file", RANKS, "a"), ("pattern", b"gpt2"), ("special_tokens", b"[1]")], "special_tokens"),
        ([("file", RANKS, "a"), ("pattern", b"gpt2"), ("special_tokens", b'{"x": %d}' % 2**70)], ""),
        ([("file", RANKS, "a"), ("name", b"again")], "twice"),
        ([("upload", b"\xff", "a")], "`file`"),
    ],
)
def test_bad_imports_store_nothing(client, parts, mention):
    problem(client.post("/import?name=demo", **multipart(*parts)), 422, mention)
    assert ok(client.get("/models"))["models"] == []
