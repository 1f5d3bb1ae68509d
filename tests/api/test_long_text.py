import json
import random

import pytest

from mergebook.api.http import long_text


@pytest.mark.parametrize("escaped", [False, True])
def test_a_text_read_in_slices_is_the_text(monkeypatch, escaped):
    rng = random.Random(0)
    for size in range(13, 40):
        monkeypatch.setattr(long_text, "_SLICE_BYTES", size)
        text = "".join(rng.choices('au\\"\n\0é狐🦊', k=300))
        rest, lifted = long_text.lift_text(json.dumps({"text": text, "a": [1]}, ensure_ascii=escaped).encode())
        assert (json.loads(rest), lifted) == ({"text": "", "a": [1]}, text.encode())
        assert long_text.is_utf8(lifted)
        assert not long_text.is_utf8(lifted + "🦊".encode()[:-1])


@pytest.mark.parametrize("data", [b"[]", b"{", b"{}", b'{"text": 1}', b'{"text": "\xff"}', rb'{"text": "\ud83d"}'])
def test_anything_else_is_left_for_the_usual_reader(data):
    assert long_text.lift_text(data) == (data, None)
