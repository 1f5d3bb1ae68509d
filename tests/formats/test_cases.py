"""Small inputs of the kinds that have broken other tokenizers."""

import hashlib
from functools import cache

import numpy as np
import pytest

from mergebook import formats
from mergebook.errors import Invalid
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from tests.support.parity import assert_like_tokenizers
from tests.support.vocabularies import BYTES, added, load, rank_file, tokenizer_json, vocab_folder

GPT2 = STOCK_PATTERNS["gpt2"][0]
CL100K = STOCK_PATTERNS["cl100k"][0].replace(r"\z", "$")


@cache
def published(name):
    return load((vocab_folder() / f"{name}_base.tiktoken").read_bytes())


def as_ranks(tokens, pattern=GPT2, special=None):
    return load(rank_file(tokens), regex=pattern, special_tokens=special)


def as_json(tokens, merges=(), pattern=GPT2, special=None, **model):
    specials = [added(text, id_, special=True) for text, id_ in (special or {}).items()]
    return load(tokenizer_json(tokens, merges, pattern, model, added_tokens=specials))


def ids(tokenizer, text):
    return tokenizer.encode(text, "parse").tolist()


@pytest.mark.parametrize(
    ("model", "text", "expected"),
    [
        (
            "r50k",
            "Docs end with <|endoftext|>, see?",
            [23579, 82, 886, 351, 1279, 91, 437, 1659, 5239, 91, 22330, 766, 30],
        ),
        ("cl100k", "left\0right\0", [2414, 188, 1315, 188]),
        ("cl100k", "a,b;\r\n\r\n c\rd\r\n", [64, 8568, 1967, 272, 201, 67, 319]),
        ("cl100k", "\u0558's", [145, 246, 6, 82]),
        ("cl100k", "\ua7cb's \U00031350's", [166, 253, 233, 596, 220, 172, 109, 235, 238, 596]),
        ("cl100k", "order 20250317 or 1000000", [1382, 220, 2366, 17735, 1114, 477, 220, 1041, 931, 15]),
        ("cl100k", "end\n  ", [408, 198, 256]),
        ("cl100k", "", []),
        ("cl100k", "a;\n\n\n  b", [64, 5322, 220, 293]),
    ],
)
def test_published(model, text, expected):
    assert published(model).encode(text).tolist() == expected


@pytest.mark.parametrize(
    ("model", "runs", "digest"),
    [
        ("cl100k", [("GATTACA", 30_000)], "f528bbfa5b255733122a08d10e99bc005224c75817a6d3915e31e35413f5295e"),
        (
            "o200k",
            [("name", 1), (" ", 1_100_000), ("qty", 1)],
            "e23dd5c0b428291a3fb61df33473a1c1f1c1436f0e15a59ac03ef6d7e98c3968",
        ),
        ("o200k", [("Z", 1_100_000)], "29cfe7077210c40f5c85f6a686299cbf6967726d33eb17fba74821b898f07e70"),
    ],
)
def test_long_runs(model, runs, digest):
    result = published(model).encode("".join(text * times for text, times in runs))
    assert hashlib.sha256(",".join(map(str, result.tolist())).encode()).hexdigest() == digest


def test_decoding_part_of_a_character():
    assert published("cl100k").decode(np.array([15339, 11410, 99], np.int32)) == b"hello \xf0\x9f\xa6"


@pytest.mark.parametrize("id_", [100270, -3])
def test_decoding_an_unknown_id(id_):
    with pytest.raises(Invalid, match=f"{id_} .*position 1"):
        published("cl100k").decode(np.array([15339, id_], np.int32))


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("bytes", [[0, 1], [1, 3], [3, 6], [6, 7], [7, 8], [8, 10]]),
        ("chars", [[0, 1], [1, 2], [2, 4], [3, 4], [3, 4], [4, 6]]),
    ],
)
def test_offsets(unit, expected):
    batch, offsets = encode_with_offsets(published("r50k"), ["né 🦊 z"], unit, "text", False)
    assert (batch.ids.tolist(), offsets.tolist()) == ([77, 2634, 12520, 99, 232, 1976], expected)


@pytest.mark.parametrize(
    ("merge", "pattern", "text", "from_ranks", "from_json"),
    [
        ((b"\xbf", b"x"), CL100K, "'\u017fx", [39, 197, 191, 120], [39, 197, 191, 120]),
        ((b"\n", b" "), CL100K, "q\n ", [113, 256], [113, 256]),
        ((b"a", b"b"), r"[a-z]+$|[\s\S]", "ab\nab\n", [97, 98, 10, 97, 98, 10], [256, 10, 256, 10]),
        ((b"x", b"y"), r"\p{L}+", "a, b", [97, 44, 32, 98], [97, 44, 32, 98]),
    ],
)
def test_patterns_keep_the_meaning_of_their_format(merge, pattern, text, from_ranks, from_json):
    tokens = BYTES | {b"".join(merge): 256}
    assert ids(as_ranks(tokens, pattern), text) == from_ranks
    assert ids(as_json(tokens, [merge], pattern), text) == from_json


def test_a_piece_that_is_a_token_without_merges():
    tokens = BYTES | {b"xyz": 256}
    assert ids(as_ranks(tokens), "xyz") == ids(as_json(tokens, ignore_merges=True), "xyz") == [256]
    assert ids(as_json(tokens), "xyz") == [120, 121, 122]
    with pytest.raises(Invalid, match="no merge makes"):
        formats.write(as_json(tokens), "tiktoken")


@pytest.mark.parametrize(
    ("tokens", "merges", "text", "expected"),
    [
        ("yz xy xyz", "y+z x+y xy+z", "xyzw", [120, 256, 119]),
        ("xy yz", "y+z x+y", "xyz", [120, 257]),
        ("xy yz", "x+y y+z x+y", "xyz", [120, 257]),
        ("xy yz xyz", "x+y y+z x+yz xy+z", "xyzw", [258, 119]),
    ],
)
def test_merges_that_ranks_cannot_express(tokens, merges, text, expected):
    tokens = BYTES | {token: id_ for id_, token in enumerate(tokens.encode().split(), 256)}
    ours = as_json(tokens, [merge.split(b"+") for merge in merges.encode().split()])
    assert ids(ours, text) == expected
    assert_like_tokenizers(ours, formats.write(ours.definition, "huggingface").data, [text])
    with pytest.raises(Invalid, match="order of its ids"):
        formats.write(ours.definition, "tiktoken")


@pytest.mark.parametrize("imported", [as_ranks, as_json])
class TestBothFormats:
    def test_two_tokens_with_one_id(self, imported):
        with pytest.raises(Invalid, match=r"line 258|both have the id 256"):
            imported(BYTES | {b"xy": 256, b"yz": 256})

    def test_a_missing_byte(self, imported):
        ours = imported({token: id_ for token, id_ in BYTES.items() if token != b"q"})
        with pytest.raises(Invalid, match="byte 0x71, at position 1"):
            ours.encode("aqua")

    @pytest.mark.parametrize(
        ("special", "text", "id_"),
        [({"##": 256, "###": 257}, "###", 257), ({"<|end|>": 300}, "<|end|>", 300), ({"<café>": 256}, "<café>", 256)],
    )
    def test_special_tokens(self, imported, special, text, id_):
        ours = imported(BYTES, special=special)
        assert ids(ours, text) == [id_]
        assert ours.decode(np.array([id_], np.int32)) == text.encode()
        assert_like_tokenizers(ours, formats.write(ours.definition, "huggingface").data, [text])


def test_a_rank_file_with_bom_and_crlf():
    assert load("\ufeffYQ== 0\r\nYg== 1\r\n".encode(), pattern="gpt2").table.tokens() == {0: b"a", 1: b"b"}


def test_a_rank_file_with_a_token_twice():
    with pytest.raises(Invalid, match="line 2"):
        load(b"YQ== 0\nYQ== 1\n", pattern="gpt2")
