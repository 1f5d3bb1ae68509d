import gzip
import json
import time

import pytest
import zstandard

from mergebook.training.corpus.counting import count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.options import CountOptions
from mergebook.training.pipelines import counting_pipeline
from tests.support import corpora
from tests.support.api import CORPUS, END, multipart, ok, problem, train

DOCUMENTS = [CORPUS, "Another document,\r\nwith Windows line ends. " * 5]
JSONL = "".join(json.dumps({"text": text}) + "\n" for text in DOCUMENTS).encode()
UPLOAD = "/train?name=upload&vocab_size=320&special_tokens=<a>&special_tokens=<b>"
NDJSON = {"content_type": "application/x-ndjson"}


def fingerprint_of(client, texts):
    request = {"name": "reference", "texts": texts, "vocab_size": 320, "special_tokens": ["<a>", "<b>"]}
    return ok(client.post("/train", json=request), 201)["fingerprint"]


def assert_nothing_stored(client):
    assert ok(client.get("/models"))["models"] == ok(client.get("/jobs"))["jobs"] == []


def finished(client, location):
    deadline = time.monotonic() + 120
    while (job := ok(client.get(location)))["state"] in ("queued", "running") and time.monotonic() < deadline:
        time.sleep(0.01)
    return job


def test_the_worked_example(client):
    request = {"name": "demo", "text": "aaabdaaabac", "vocab_size": 259, "pattern": "none", "description": "Wikipedia"}
    response = client.post("/train", json=request)
    record = ok(response, 201)
    expected = {"model_id": "local/demo@1", "vocab_size": 259, "merge_count": 3, "special_tokens": {}, "parent": None}
    assert record.items() >= (expected | {"description": "Wikipedia"}).items()
    assert record["training"].items() >= {"stop_reason": "vocab_size", "bytes": 11, "bytes_per_token": 2.2}.items()
    assert ok(client.get(response.location)) == record
    assert ok(client.post("/encode", json={"model_id": "demo", "text": "aaabdaaabac"}))["ids"] == [
        258,
        100,
        258,
        97,
        99,
    ]
    assert ok(client.post("/train", json=request), 200) == record
    assert ok(client.post("/train", json=request | {"vocab_size": 258}), 201)["model_id"] == "local/demo@2"


@pytest.mark.parametrize(
    "upload",
    [
        {"data": JSONL, **NDJSON},
        {"data": b"\xef\xbb\xbf" + JSONL.replace(b"\n", b"\r\n\r\n"), "content_type": "application/jsonl"},
        {"data": gzip.compress(JSONL), "headers": {"Content-Encoding": "gzip"}, **NDJSON},
        {"data": zstandard.compress(JSONL), "headers": {"Content-Encoding": "zstd"}, **NDJSON},
        multipart(("file", JSONL, "all.jsonl")),
        multipart(("file", gzip.compress(JSONL), "all.jsonl.gz")),
        multipart(
            ("file", DOCUMENTS[0].encode(), "a.txt"), ("file", zstandard.compress(DOCUMENTS[1].encode()), "b.zst")
        ),
    ],
)
def test_every_form_of_a_corpus_gives_the_same_model(client, upload):
    assert ok(client.post(UPLOAD, **upload), 201)["fingerprint"] == fingerprint_of(client, DOCUMENTS)


@pytest.mark.parametrize("charset", ["utf-8", "utf-16"])
def test_a_plain_body_is_one_document(client, charset):
    record = ok(client.post(UPLOAD, data=CORPUS.encode(charset), content_type=f"text/plain; charset={charset}"), 201)
    assert record["fingerprint"] == fingerprint_of(client, [CORPUS])


def test_a_tally_stands_for_its_corpus(client):

    tally = count_texts(
        DOCUMENTS, counting_pipeline(CountOptions(special_tokens=["<a>", "<b>"]), None), Limits()
    ).to_bytes()
    record = ok(client.post(UPLOAD, data=tally, content_type="application/vnd.mergebook.tally"), 201)
    assert record["fingerprint"] == fingerprint_of(client, DOCUMENTS)
    problem(client.post(UPLOAD + "&pattern=gpt2", **multipart(("file", tally, "corpus.tally"))), 422)


def test_options_may_be_form_fields_before_the_files(client):
    options = [("vocab_size", b"320"), ("special_tokens", b"<a>"), ("special_tokens", b"<b>")]
    file = ("file", JSONL, "all.jsonl")
    problem(client.post("/train?name=x", **multipart(file, *options)), 422, "vocab_size", "before the first file")
    problem(client.post(UPLOAD, **multipart(file, ("pattern", b"gpt2"))), 422, "pattern", "before the first file")
    problem(client.post(UPLOAD, **multipart(("corpus", JSONL[:20], "all.jsonl"))), 422, "`file`")
    assert_nothing_stored(client)
    record = ok(client.post("/train?name=x", **multipart(*options, file)), 201)
    assert record["fingerprint"] == fingerprint_of(client, DOCUMENTS)


def test_a_form_may_have_many_files_and_large_ones(client):
    files = [("file", b"word %d" % number, f"{number}.txt") for number in range(1500)]
    large = b"--edg\r\n--ed \r\n" * 100_000
    training = ok(client.post(UPLOAD, **multipart(*files, ("file", large, "large.txt"))), 201)["training"]
    assert (training["documents"], training["bytes"]) == (1501, sum(len(file[1]) for file in files) + len(large))


def test_a_cut_off_upload_stores_nothing(client):
    form = multipart(("file", b"first file", "a.txt"), ("file", b"second file", "b.txt"))
    for length in range(1, len(form["data"]) - len(b"\r\n")):
        problem(client.post(UPLOAD, **form | {"data": form["data"][:length]}), 400)
    longer = {"CONTENT_LENGTH": str(len(JSONL) + 1)}
    problem(client.post(UPLOAD, data=JSONL, environ_overrides=longer, **NDJSON), 400, "Content-Length")
    for encoding, data in {"gzip": gzip.compress(JSONL), "zstd": zstandard.compress(JSONL)}.items():
        answer = client.post(UPLOAD, data=data[:-5], headers={"Content-Encoding": encoding}, **NDJSON)
        assert answer.status_code in (400, 422)
    assert_nothing_stored(client)


def test_a_bad_line_is_named_with_its_file(client):
    form = multipart(("file", JSONL, "good.jsonl"), ("file", JSONL + b"{oops\n", "bad.jsonl"))
    problem(client.post(UPLOAD, **form), 422, "bad.jsonl", "ine 3")
    assert_nothing_stored(client)


@pytest.mark.parametrize(
    ("fields", "status", "mention"),
    [
        ({"text": ""}, 422, "text"),
        ({"text": None}, 422, "`texts`"),
        ({"texts": ["a"]}, 422, "`texts`"),
        ({"vocab_size": 255}, 422, "vocab_size"),
        ({"vocab_size": 2**70}, 422, "vocab_size"),
        ({"vocab_size": 256, "special_tokens": ["<a>"]}, 422, "257"),
        ({"vocabsize": 300}, 422, "Did you mean `vocab_size`"),
        ({"regex": "("}, 422, "pattern"),
        ({"name": "a b"}, 422, "name"),
        ({"name": "a\x00"}, 422, "name"),
        ({"name": "a/b/c"}, 422, "a/b"),
        ({"name": "demo@2"}, 422, "name"),
        ({"description": "a\x00"}, 422, "description"),
        ({"base": "absent"}, 404, "absent"),
    ],
)
def test_bad_options(client, fields, status, mention):
    problem(client.post("/train", json={"name": "x", "text": "abc", "vocab_size": 300} | fields), status, mention)
    assert_nothing_stored(client)


def test_nul_may_be_in_a_special_token_or_a_pattern(client):
    record = train(client, special_tokens=["\x00"], regex="[^\x00 ]+")
    assert ok(client.get("/models/local/demo@1")) == record
    assert record["special_tokens"] == {"\x00": 299}


def test_extending_keeps_the_old_ids(client):
    train(client)
    record = train(client, "wider", base="demo", text="Zwölf Boxkämpfer " * 9, vocab_size=305)
    assert (record["parent"], record["special_tokens"]) == ("local/demo@1", {END: 299})
    request = {"ids": list(range(300)), "errors": "base64"}
    old, new = (ok(client.post("/decode", json=request | {"model_id": name}))["bytes"] for name in ("demo", "wider"))
    assert old == new


def test_a_job_can_be_followed(client):
    response = client.post("/train", json={"name": "demo", "text": CORPUS, "vocab_size": 300, "wait": False})
    job_id = ok(response, 202)["job_id"]
    assert response.location == f"/jobs/{job_id}"
    job = finished(client, response.location)
    expected = {"job_id": job_id, "state": "done", "progress": 1, "model_id": "local/demo@1", "error": None}
    assert job.items() >= expected.items()
    assert ok(client.get("/jobs"))["jobs"] == [job]
    problem(client.delete(response.location), 409, "done")
    problem(client.get("/jobs/absent"), 404)


def test_a_queued_job_can_be_cancelled(make_app):
    client = make_app(trains=False).test_client()
    location = client.post(UPLOAD + "&wait=false", data=JSONL, **NDJSON).location
    assert ok(client.get(location))["state"] == "queued"
    assert ok(client.delete(location))["state"] == "cancelled"
    assert ok(client.delete(location))["state"] == "cancelled"


def test_a_file_that_trains_also_encodes(client):
    def upload(route, name):
        return client.post(f"{route}&text_field=text", **multipart(("file", corpora.FORMS[name], name)))

    model_id = train(client, "upload", texts=corpora.TEXTS, text=None, special_tokens=[])["model_id"]
    expected = ok(client.post("/encode", json={"model_id": model_id, "texts": corpora.TEXTS}))
    for name in corpora.FORMS:
        assert ok(upload("/train?name=upload&vocab_size=300", name))["model_id"] == model_id
        assert ok(upload("/encode?model_id=upload", name)) == expected
    for media_type, name in {
        "application/jsonlines": "array.json",
        "text/csv": "a.csv",
        "application/x-tar": "a.tar",
    }.items():
        body = {"data": corpora.FORMS[name], "content_type": media_type}
        assert ok(client.post("/train?name=upload&vocab_size=300&text_field=text", **body))["model_id"] == model_id
        assert ok(client.post("/encode?model_id=upload&text_field=text", **body)) == expected


def test_a_null_is_skipped_and_counted_in_training_and_keeps_its_place_in_encoding(client):
    body = {"data": b'{"text": null}\n' + JSONL, **NDJSON}
    record = ok(client.post(UPLOAD, **body), 201)
    assert record["fingerprint"] == fingerprint_of(client, DOCUMENTS)
    assert (record["training"]["documents"], record["training"]["skipped_rows"]) == (2, 1)
    assert list(map(bool, ok(client.post("/encode?model_id=upload", **body))["ids"])) == [False, True, True]


def test_special_tokens_may_be_a_json_list(client):
    def send(*values):
        fields = [("special_tokens", value) for value in values]
        return client.post("/train?name=x&vocab_size=300", **multipart(*fields, ("file", JSONL, "a.jsonl")))

    assert list(ok(send(b'["<s>","</s>"]', b"[CLS]", b"{}"), 201)["special_tokens"]) == ["<s>", "</s>", "[CLS]", "{}"]
    problem(send(b'{"<s>": 299}'), 422, "is a list")


def test_options_in_the_query_are_checked_before_the_corpus_is_read(client):
    def post(query):
        return client.post(f"/train?name=q&vocab_size=300&{query}", data=b"\xff is no text", content_type="text/plain")

    problem(post("symbols=characters&superwords=0.2"), 422, "`superwords`", "`symbols`")
    problem(post('roles={"eos":"<e>"}'), 422, "`roles`", "`special_tokens`")
    problem(post("roles=eos"), 422, "`roles` must be a JSON object")
    problem(post('roles={"eos":"<e>"}&special_tokens=<e>&normalize=NFC&normalize=lowercase'), 422, "not utf-8")
