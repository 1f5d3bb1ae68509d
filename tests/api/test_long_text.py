import json
import random

import pytest

from mergebook.api.http import decoding, long_text
from tests.support.api import CORPUS, ok, train


@pytest.mark.parametrize("escaped", [False, True])
def test_a_text_read_in_slices_is_the_text(monkeypatch, escaped):
    rng = random.Random(0)
    for size in range(13, 40):
        monkeypatch.setattr(long_text, "_SLICE_BYTES", size)
        text = "".join(rng.choices('au\\"\n\0é狐🦊', k=300))
        lifted, rest = long_text.lift_text(json.dumps({"text": text, "a": [1]}, ensure_ascii=escaped).encode(), "text")
        assert (json.loads(rest), lifted) == ({"text": "", "a": [1]}, text.encode())
        assert long_text.is_utf8(lifted)
        assert not long_text.is_utf8(lifted + "🦊".encode()[:-1])


@pytest.mark.parametrize(
    "data", [b"[]", b"{", b"{}", b'{"text": 1}', b'{"text":"a text \xff"}', rb'{"text":"a text\ud83d"}']
)
def test_anything_else_is_left_for_the_usual_reader(data):
    assert long_text.lift_text(data, "text") is None


@pytest.mark.parametrize(
    ("path", "field", "options"),
    [
        ("/encode", "text", {"offsets": "utf16", "tokens": True}),
        ("/encode", "text", {"text_pair": "é", "offsets": "chars"}),
        ("/count", "text", {"special": "parse"}),
        ("/truncate", "text", {"max_tokens": 50, "keep": "end"}),
        ("/truncate", "text", {"max_tokens": 50_000}),
        ("/chunk", "text", {"max_tokens": 50}),
        ("/chunk", "text", {"max_tokens": 50_000}),
        ("/tokenize", "prompt", {"return_token_strs": True}),
    ],
)
def test_a_route_answers_a_long_text_as_it_does_a_short_one(client, monkeypatch, path, field, options):
    train(client)
    request = {"model" if field == "prompt" else "model_id": "demo", field: CORPUS, **options}
    expected = ok(client.post(path, json=request))
    monkeypatch.setattr(decoding, "LONG_BYTES", 1)
    assert ok(client.post(path, json=request)) == expected
