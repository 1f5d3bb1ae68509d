import json
import random

import pytest

from mergebook.api.http import decoding
from mergebook.api.schemas.tokens import EncodeRequest
from mergebook.errors import Problem
from mergebook.tokenizer import texts
from mergebook.tokenizer.joined import Joined
from tests.support.api import CORPUS, ok, problem, train

LINES = [*CORPUS.splitlines(), "", "🦊"]


def outcome(data):
    """The request with its texts as str, and whether any was lifted; or the error."""
    try:
        request = decoding.from_json(data, EncodeRequest)
    except Problem as error:
        return (error.status, error.detail), False
    lifted = False
    for name in ("text", "texts", "text_pair"):
        if isinstance(value := getattr(request, name), bytes | Joined):
            setattr(request, name, value.decode() if isinstance(value, bytes) else [text.decode() for text in value])
            lifted = True
    return request, lifted


def test_a_long_body_is_read_as_a_short_one_is(monkeypatch):
    rng = random.Random(0)

    def text():
        return "".join(rng.choices('au\\",]}\n\0é狐🦊', k=rng.choice([0, 3, 100])))

    for _ in range(300):
        fields = [("model_id", "m"), ("text", text()), ("texts", [text() for _ in range(rng.randrange(4))])]
        fields += [("text_pair", rng.choice([None, text(), [text()]])), ("messages", [{"text": text(), "a": [[]]}])]
        style = {"ensure_ascii": rng.random() < 0.5, "indent": rng.choice([None, 1])}
        whole = json.dumps(dict(rng.sample(fields, len(fields))), **style).encode()
        whole = rng.choice([whole, b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n")])
        at = rng.randrange(len(whole))
        damaged = whole[:at] + bytes(rng.choices(b'"\\,[]{}u\xff\n1', k=rng.randrange(2))) + whole[at + 1 :]
        endings = (b',"text":null}', rb',"t\u0065xt":"b"}', b"}\f")
        for data in (whole, damaged, whole[:at], *(whole[:-1] + ending for ending in endings)):
            monkeypatch.setattr(decoding, "SHORT_BYTES", len(data))
            expected, _ = outcome(data)
            monkeypatch.setattr(decoding, "SHORT_BYTES", 0)
            actual, lifted = outcome(data)
            assert actual == expected
            assert lifted or data is not whole


def test_a_plain_body_is_checked_in_slices(client, monkeypatch):
    train(client)
    monkeypatch.setattr(texts, "GROUP_SIZE", 5)
    data = "aé狐🦊".encode() * 9
    ok(client.post("/count?model_id=demo", data=data, content_type="text/plain"))
    problem(client.post("/count?model_id=demo", data=data[:-1], content_type="text/plain"), 422, "86")


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/encode", {"text": CORPUS, "offsets": "utf16", "tokens": True}),
        ("/encode", {"text": CORPUS, "text_pair": "é", "offsets": "chars"}),
        ("/encode", {"texts": LINES, "offsets": "chars", "tokens": True}),
        ("/encode", {"texts": LINES, "text_pair": LINES[::-1]}),
        ("/count", {"texts": LINES * 200, "special": "parse"}),
        ("/truncate", {"text": CORPUS, "max_tokens": 50, "keep": "end"}),
        ("/truncate", {"text": CORPUS, "max_tokens": 50_000}),
        ("/chunk", {"text": CORPUS, "max_tokens": 50}),
        ("/chunk", {"text": CORPUS, "max_tokens": 50_000}),
        ("/chunk", {"texts": [*LINES, CORPUS], "max_tokens": 50}),
        ("/tokenize", {"prompt": CORPUS, "return_token_strs": True}),
        ("/tokenize", {"content": LINES, "with_pieces": True}),
        ("/train", {"texts": LINES, "vocab_size": 300}),
        ("/train", {"text": CORPUS, "vocab_size": 300}),
    ],
)
def test_a_route_answers_long_texts_as_it_does_short_ones(client, monkeypatch, path, fields):
    train(client)
    request = {{"/tokenize": "model", "/train": "name"}.get(path, "model_id"): "demo", **fields}
    monkeypatch.setattr(decoding, "SHORT_BYTES", 1 << 30)
    expected = client.post(path, json=request).json
    monkeypatch.setattr(decoding, "SHORT_BYTES", 0)
    assert ok(client.post(path, json=request)) == expected
