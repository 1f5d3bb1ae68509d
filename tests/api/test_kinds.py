"""Every route serves every kind of model, or says why it cannot."""

import json

import pytest

import mergebook
from tests.support.api import multipart, ok, problem
from tests.support.vocabularies import added

TEXT = "Playing 中 play"
FILES = {
    "WordPiece": {
        "normalizer": {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "lowercase": True},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "unk_token": "<unk>",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {"<unk>": 0, "play": 1, "##ing": 2},
        },
    },
    "Unigram": {
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
        "decoder": {"type": "Metaspace", "replacement": "▁"},
        "model": {"unk_id": 0, "vocab": [["<unk>", 0.0], ["▁play", -1.0], ["ing", -2.0], ["▁", -3.0]]},
    },
}
IDS = {"WordPiece": [1, 2, 0, 1], "Unigram": [1, 2, 3, 0, 1]}


@pytest.fixture(scope="module", params=FILES)
def record(request, shared_client):
    file = json.dumps(FILES[request.param] | {"added_tokens": [added("<unk>", 0, special=True)]}).encode()
    parts = multipart(("name", request.param.lower().encode()), ("file", file, "tokenizer.json"))
    record = ok(shared_client.post("/import", **parts), 201)
    assert (record["kind"], record["unknown_id"], record["lossless"]) == (request.param, 0, False)
    return record


def test_text_routes(shared_client, record):
    def ask(route, **fields):
        return ok(shared_client.post(route, json={"model_id": record["model_id"], **fields}))

    ids = IDS[record["kind"]]
    encoded = ask("/encode", text=TEXT, offsets="chars", tokens=True)
    assert (encoded["ids"], encoded["unknown"], encoded["offsets"][-2]) == (ids, 1, [8, 9])
    assert ask("/count", texts=[TEXT, "play", TEXT])["unknown"] == 2
    request = {
        "json": {"model_id": record["model_id"], "text": TEXT},
        "headers": {"Accept": "application/octet-stream"},
    }
    assert shared_client.post("/encode", **request).headers["X-Unknown-Count"] == "1"
    assert ask("/count", text="play")["unknown"] == 0
    assert ask("/decode", ids=ids)["text"] == "playing <unk> play"
    assert ask("/truncate", text=TEXT, max_tokens=2)["text"].strip() == "Playing"
    assert "".join(chunk["text"] for chunk in ask("/chunk", text=TEXT, max_tokens=2)["chunks"]) == TEXT
    assert ok(shared_client.post("/tokenize", json={"model": record["model_id"], "prompt": TEXT}))["tokens"] == ids
    compared = ok(shared_client.post("/compare", json={"model_ids": [record["model_id"]], "samples": {"one": TEXT}}))
    assert compared["models"][0]["total"]["unknown"] == 1


def test_the_library_counts_unknown_tokens(shared_client, record, tmp_path):
    path = tmp_path / "model.mergebook.json"
    path.write_bytes(shared_client.get(f"/models/{record['model_id']}/export?format=mergebook").data)
    assert mergebook.load(path).encode(TEXT, tokens=True).unknown == 1


def test_model_routes(shared_client, record):
    path, kind = f"/models/{record['model_id']}", record["kind"]
    assert ok(shared_client.get(f"{path}/tokens?q=ing"))["total"] == 1
    assert ok(shared_client.get(f"{path}/curve"))["points"] == []
    assert ok(shared_client.get(f"{path}/export?format=huggingface"))["model"]["type"] == kind
    assert ok(shared_client.get(f"/hub/local/{record['name']}/resolve/main/tokenizer.json"))["model"]["type"] == kind
    for format in ("tiktoken", "minbpe", "sentencepiece"):
        problem(shared_client.get(f"{path}/export?format={format}"), 422, "BPE")
    extension = {"name": "more", "text": TEXT, "vocab_size": 300, "base": record["model_id"]}
    for refusal in (
        shared_client.get(f"{path}/merges"),
        shared_client.post(f"{path}/shrink", json={"vocab_size": 256}),
        shared_client.post("/train", json=extension),
    ):
        assert problem(refusal, 422, kind, "no merges")["code"] == "wrong_kind"
