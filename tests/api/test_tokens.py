import gzip
import json
from base64 import b64decode

import numpy as np
import pytest

from mergebook import formats
from mergebook.api.http.replies import BLOCK_BYTES
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.table import Table
from tests.support.api import CORPUS, END, multipart, ok, problem, train

BINARY = {"Accept": "application/octet-stream"}
TEXTS = ["The lazy 🦊", "", "a\x00b\r\n", "\ufeff狐狸\u2028x"]


@pytest.fixture(scope="module")
def client(shared_client):
    train(shared_client)
    train(shared_client, "bytes", vocab_size=256, special_tokens=[])
    return shared_client


def post(client, path, headers=None, **fields):
    return client.post(path, json={"model_id": "demo"} | fields, headers=headers)


def ids_of(client, text, **options):
    return ok(post(client, "/encode", text=text, **options))["ids"]


@pytest.mark.parametrize("text", TEXTS)
def test_decode_undoes_encode(client, text):
    encoded = ok(post(client, "/encode", text=text))
    assert encoded == {"model_id": "local/demo@1", "ids": encoded["ids"], "count": len(encoded["ids"])}
    assert ok(post(client, "/decode", ids=encoded["ids"])) == {"model_id": "local/demo@1", "text": text}
    assert ok(post(client, "/count", text=text)) == {"model_id": "local/demo@1", "count": encoded["count"]}


@pytest.mark.parametrize("texts", [TEXTS, [""], ["one"]])
def test_a_batch_equals_its_texts_alone(client, texts):
    options = {"offsets": "utf16", "tokens": True}
    alone = [ok(post(client, "/encode", text=text, **options)) for text in texts]
    batch = ok(post(client, "/encode", texts=texts, **options))
    for field in ("ids", "offsets", "tokens"):
        assert batch[field] == [answer[field] for answer in alone]
    assert batch["counts"] == ok(post(client, "/count", texts=texts))["counts"] == [each["count"] for each in alone]
    assert ok(post(client, "/decode", ids=batch["ids"]))["texts"] == texts


def test_an_empty_batch_has_an_empty_answer(client):
    assert ok(post(client, "/encode", texts=[])) == {"model_id": "local/demo@1", "ids": [], "counts": []}
    assert ok(post(client, "/encode", texts=[], offsets="chars"))["offsets"] == []
    assert post(client, "/encode", BINARY, texts=[]).data == b""


@pytest.mark.parametrize("path", ["/encode", "/count"])
@pytest.mark.parametrize("fields", [{}, {"text": "a", "texts": ["a"]}])
def test_text_or_texts_is_needed_but_not_both(client, path, fields):
    problem(post(client, path, **fields), 422, "`text`", "`texts`")


def test_special_tokens_are_text_unless_parsed(client):
    assert 299 not in ids_of(client, END)
    assert ids_of(client, f"a{END}", special="parse") == [97, 299]
    problem(post(client, "/encode", text=f"a{END}", special="reject"), 422, END)
    assert ok(post(client, "/decode", ids=[97, 299]))["text"] == f"a{END}"
    assert ok(post(client, "/decode", ids=[97, 299], skip_special=True))["text"] == "a"


@pytest.mark.parametrize(
    ("unit", "spans"),
    [
        ("bytes", [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5], [5, 6]]),
        ("chars", [[0, 1], [1, 2], [1, 2], [1, 2], [1, 2], [2, 3]]),
        ("utf16", [[0, 1], [1, 3], [1, 3], [1, 3], [1, 3], [3, 4]]),
    ],
)
def test_offsets_and_readable_forms(client, unit, spans):
    answer = ok(post(client, "/encode", model_id="bytes", text="a🦊b", offsets=unit, tokens=True))
    assert answer["offsets"] == spans
    assert answer["tokens"] == ["a", "\\xf0", "\\x9f", "\\xa6", "\\x8a", "b"]


def test_a_plain_body_is_the_text_byte_for_byte(client):
    text = "\ufeffcafé\r\n"
    answer = client.post("/encode?model_id=demo&tokens=true", data=text.encode(), content_type="text/plain")
    assert ok(answer) == ok(post(client, "/encode", text=text, tokens=True))


def test_a_plain_body_has_a_charset(client):
    def send(content_type):
        return client.post("/encode?model_id=demo", data="café!".encode("latin-1"), content_type=content_type)

    assert ok(send("text/plain; charset=ISO-8859-1"))["ids"] == ids_of(client, "café!")
    problem(send("text/plain"), 422, "3", "charset")
    problem(send("text/plain; charset=klingon"), 415, "klingon")
    problem(send("text/plain; charset=hex"), 415, "hex")


def test_binary_ids_go_both_ways(client):
    encoded = post(client, "/encode", BINARY, text=CORPUS)
    assert encoded.headers["X-Model-Id"] == "local/demo@1"
    assert np.frombuffer(encoded.data, "<u4").tolist() == ids_of(client, CORPUS)
    request = {"data": encoded.data, "content_type": "application/octet-stream"}
    assert ok(client.post("/decode?model_id=demo", **request))["text"] == CORPUS
    assert client.post("/decode?model_id=demo", headers=BINARY, **request).data == CORPUS.encode()


def test_bad_binary_requests(client):
    def decode(data):
        return client.post("/decode?model_id=demo", data=data, content_type="application/octet-stream")

    problem(decode(b"abcde"), 400, "5 bytes")
    problem(decode(b"a\0\0\0\xff\xff\xff\xff"), 422, "4294967295", "position 1")
    problem(post(client, "/encode", BINARY, text="a", offsets="bytes"), 422, "offsets")
    problem(post(client, "/decode", BINARY, ids=[[97]]), 422, "one list")


def test_a_binary_batch_is_counts_then_ids(client):
    rows = [ids_of(client, text) for text in TEXTS]
    lines = "\ufeff" + "\r\n\r\n".join(json.dumps({"body": text, "n": 1}, ensure_ascii=False) for text in TEXTS)
    jsonl = {"path": "/encode?model_id=demo&text_field=body", "content_type": "application/x-ndjson"}
    for answer in (
        post(client, "/encode", BINARY, texts=TEXTS),
        client.post(data=lines, headers=BINARY, **jsonl),
        client.post(data=gzip.compress(lines.encode()), headers=BINARY | {"Content-Encoding": "gzip"}, **jsonl),
    ):
        assert answer.headers["X-Text-Count"] == str(len(TEXTS))
        assert np.frombuffer(answer.data, "<u4").tolist() == [*map(len, rows), *(id_ for row in rows for id_ in row)]


@pytest.mark.parametrize("line", [b"{", b'{"other": "a"}', b'{"text": 3}', b'{"text": "\xff"}', b"[" * 100_000])
def test_a_bad_jsonl_line_is_named(client, line):
    body = b'{"text": "a"}\n\n' + line
    answer = client.post("/count?model_id=demo&first_line=101", data=body, content_type="application/x-ndjson")
    problem(answer, 422, "ine 103")


def test_bytes_that_are_not_utf8(client):
    ids = [104, 240, 159]
    assert ok(post(client, "/decode", ids=ids)) == {"model_id": "local/demo@1", "text": "h\ufffd", "lossy": True}
    assert "lossy" not in ok(post(client, "/decode", ids=list("\ufffd".encode())))
    assert ok(post(client, "/decode", ids=[[104], ids]))["lossy"]
    problem(post(client, "/decode", ids=[[104], ids], errors="strict"), 422, "list 1", "position 1")
    assert b64decode(ok(post(client, "/decode", ids=ids, errors="base64"))["bytes"]) == bytes(ids)
    assert ok(post(client, "/decode", ids=[[104], []], errors="base64"))["bytes"] == ["aA==", ""]


@pytest.mark.parametrize("id_", [300, -3, 2**31, 2**63, 2**70])
def test_an_unknown_id_is_named_with_its_position(client, id_):
    problem(post(client, "/decode", ids=[97, id_]), 422, str(id_), "position 1")
    problem(post(client, "/decode", ids=[[97], [98, 99, id_]]), 422, str(id_), "position 2", "list 1")


@pytest.mark.parametrize("ids", [None, 3, "[1]", {}, [1.5], [True], ["1"], [1, [2]], [[1], 2], [[[1]]], [None]])
def test_ids_of_the_wrong_type(client, ids):
    problem(post(client, "/decode", ids=ids), 422, "ids")


@pytest.mark.parametrize("keep", ["start", "end"])
def test_truncate(client, keep):
    kept = ok(post(client, "/truncate", text=CORPUS, max_tokens=30, keep=keep))
    assert kept["truncated"]
    assert (CORPUS.startswith if keep == "start" else CORPUS.endswith)(kept["text"])
    assert 26 < kept["count"] == len(ids_of(client, kept["text"])) <= 30
    assert not ok(post(client, "/truncate", text=kept["text"], max_tokens=30, keep=keep))["truncated"]


def test_chunk(client):
    chunks = ok(post(client, "/chunk", text=CORPUS, max_tokens=100))["chunks"]
    assert "".join(chunk["text"] for chunk in chunks) == CORPUS
    for chunk in chunks:
        assert chunk["text"] == CORPUS[chunk["start"] : chunk["end"]]
        assert chunk["count"] == len(ids_of(client, chunk["text"])) <= 100
    assert ok(post(client, "/chunk", texts=["", CORPUS], max_tokens=100))["chunks"] == [[], chunks]
    assert ok(post(client, "/chunk", texts=[], max_tokens=100))["chunks"] == []
    problem(post(client, "/chunk", text=CORPUS), 422, "max_tokens")
    problem(post(client, "/chunk", text=CORPUS, max_tokens=5, overlap=5), 422, "overlap")
    problem(post(client, "/chunk", model_id="bytes", text="🦊", max_tokens=3), 422, "max_tokens")


def test_a_small_chunk_request_cannot_ask_for_a_huge_answer(client):
    problem(post(client, "/chunk", model_id="bytes", text="x" * 20_000, max_tokens=10_000, overlap=9_999), 413)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/encode", {"offsets": "bytes", "text": "x" * 11}),
        ("/encode", {"tokens": True, "texts": ["x"] * 11}),
        ("/tokenize", {"model": "bytes", "prompt": "x" * 11, "return_token_strs": True}),
        ("/tokenize", {"model": "bytes", "content": "x" * 11, "with_pieces": True}),
    ],
)
def test_only_so_many_tokens_are_described(client, monkeypatch, path, fields):
    monkeypatch.setattr("mergebook.api.http.ids.MAX_DESCRIBED_TOKENS", 11)
    ok(post(client, path, model_id="bytes", **fields))
    monkeypatch.setattr("mergebook.api.http.ids.MAX_DESCRIBED_TOKENS", 10)
    problem(post(client, path, model_id="bytes", **fields), 413, "at most 10 tokens")


def test_a_template_cannot_multiply_a_batch_into_a_huge_answer(client):
    tokens = {byte: bytes([byte]) for byte in range(256)}
    table = Table.from_tokens(tokens, [], Pipeline((AddedToken("s" * 256, 256),), bos_ids=(256,) * 16))
    ok(
        client.post(
            "/import?name=framed", **multipart(("file", formats.write(Definition(table), "mergebook").data, "x"))
        ),
        201,
    )
    request = {"model_id": "framed", "add_template": True, "tokens": True}
    assert ok(post(client, "/encode", texts=[""], **request))["tokens"] == [["s" * 256] * 16]
    problem(post(client, "/encode", texts=[""] * 5000, **request), 413, "would spell")


def test_a_null_row_keeps_its_place_and_gets_no_template(client):
    table = Table.from_tokens({byte: bytes([byte]) for byte in range(256)}, [], Pipeline(bos_ids=(1,)))
    file = formats.write(Definition(table), "mergebook").data
    ok(client.post("/import?name=framed", **multipart(("file", file, "x"))), 201)
    rows = {"data": b'{"text":"a"}\n{"text":null}\n{"text":""}', "content_type": "application/x-ndjson"}
    answer = ok(client.post("/encode?model_id=framed&add_template=true&offsets=bytes", **rows))
    assert (answer["ids"], answer["offsets"]) == ([[1, 97], [], [1]], [[[0, 0], [0, 1]], [], [[0, 0]]])


def test_a_small_compressed_body_cannot_expand_to_a_huge_one(client):
    request = {"content_type": "text/plain", "headers": {"Content-Encoding": "gzip"}}
    ok(client.post("/count?model_id=demo", data=gzip.compress(b"a " * (2 << 20)), **request))
    problem(client.post("/count?model_id=demo", data=gzip.compress(b"a " * (4 << 20)), **request), 413, "expanded")


def test_a_run_that_cannot_be_split_is_encoded(client):
    train(client, "runs", text="a" * 64, vocab_size=260, special_tokens=[])
    answer = client.post("/count?model_id=runs", data=b"a" * (1 << 20), content_type="text/plain")
    assert answer.json["count"] == (1 << 20) // 16


def test_the_work_of_a_comparison_is_limited(client, monkeypatch):
    request = {"model_ids": ["demo"] * 16}
    problem(client.post("/compare", json=request | {"samples": {"long": "a" * ((8 << 20) + 1)}}), 413, "samples")
    monkeypatch.setattr("mergebook.api.schemas.comparison.MAX_COMPARED_IDS", 4000)
    problem(client.post("/compare", json=request), 413, "ids together")


def test_compare(client):
    train(client, "other", text="zzzz yyyy", vocab_size=258, special_tokens=[])
    request = {"model_ids": ["demo", "bytes", "other"], "samples": {"fox": "the 🦊", "none": ""}}
    answer = ok(client.post("/compare", json=request))
    assert answer["models"][0]["samples"]["fox"]["tokens"] == len(ids_of(client, "the 🦊"))
    fox = {"tokens": 8, "bytes": 8, "bytes_per_token": 1, "vocabulary_used": 8 / 256, "unknown": 0}
    assert answer["models"][1] == {
        "model_id": "local/bytes@1",
        "vocab_size": 256,
        "samples": {"fox": fox, "none": dict.fromkeys(fox, 0)},
        "total": fox,
        "curve": [],
    }
    assert answer["pairs"][:2] == [
        {"model_ids": ["local/demo@1", "local/bytes@1"], "shared_tokens": 256, "same_ids": 256, "compatible": True},
        {"model_ids": ["local/demo@1", "local/other@1"], "shared_tokens": 256, "same_ids": 256, "compatible": False},
    ]


def test_an_answer_of_several_blocks_is_whole(client):
    size = 700_000
    response = post(client, "/encode", model_id="bytes", text="x" * size, offsets="bytes")
    assert response.content_length == len(response.data) > 4 * BLOCK_BYTES
    spans = [[start, start + 1] for start in range(size)]
    assert ok(response) == {"model_id": "local/bytes@1", "ids": [120] * size, "offsets": spans, "count": size}
