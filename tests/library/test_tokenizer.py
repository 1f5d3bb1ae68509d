"""The library gives what the routes give, and refuses what they refuse."""

import gc
import random
import sys

import numpy as np
import pytest

import mergebook
from mergebook.tokenizer.definition import Definition
from tests.support.tables import random_table
from tests.support.texts import random_text

TEXTS = ["", "the cat<|end|> naïve 你好 🦊", *(random_text(random.Random(size), size) for size in (5, 300, 20_000))]


@pytest.mark.parametrize("options", [{}, {"special": "parse"}, {"add_template": True}])
def test_every_way_to_encode_gives_the_routes_ids(served, tokenizer, options):
    expected = served.encode("base", TEXTS, **options).ids
    assert [tokenizer.encode(text, **options) for text in TEXTS] == expected
    assert [tokenizer.encode_to_numpy(text, **options).tolist() for text in TEXTS] == expected
    assert [tokenizer.count(text, **options) for text in TEXTS] == list(map(len, expected))
    assert tokenizer.encode_batch(iter(TEXTS), **options) == expected
    assert tokenizer.decode_batch(expected) == TEXTS
    assert tokenizer.encode_batch([]) == tokenizer.decode_batch([]) == []


@pytest.mark.parametrize("unit", ["bytes", "chars", "utf16"])
def test_offsets_and_tokens(served, tokenizer, unit):
    ours = tokenizer.encode(TEXTS[1], offsets=unit, tokens=True)
    theirs = served.encode("base", TEXTS[1], offsets=unit, tokens=True)
    assert (ours.ids, list(map(list, ours.offsets)), ours.tokens) == (theirs.ids, theirs.offsets, theirs.tokens)


def test_truncate_chunk_and_decode(served, tokenizer):
    text = TEXTS[3]
    assert tokenizer.truncate(text, np.int64(9), keep="end") == served.truncate("base", text, 9, keep="end").text
    assert tokenizer.chunk(text, max_tokens=40, overlap=5) == served.chunk("base", text, 40, overlap=5).chunks
    ids = np.array([228, 279, 97], np.uint16)
    assert tokenizer.decode(ids, skip_special=True) == served.decode("base", ids, skip_special=True).text == "\ufffda"
    assert tokenizer.decode_bytes(ids) == b"\xe4<|end|>a"


@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        ("encode", ["a"], {"special": "allow"}),
        ("encode", ["a"], {"offsets": "words"}),
        ("encode", ["a<|end|>"], {"special": "reject"}),
        ("count", ["a"], {"add_template": "no"}),
        ("decode", [[97, 280]], {}),
        ("decode", [[228]], {"errors": "strict"}),
        ("truncate", ["a", 0], {}),
        ("truncate", ["a", 1], {"keep": "middle"}),
        ("chunk", ["a b c", 2], {"overlap": 2}),
        ("chunk", ["a b c", 2.5], {}),
    ],
)
def test_refusals_are_the_routes(served, tokenizer, method, arguments, options):
    with pytest.raises(mergebook.Invalid) as ours:
        getattr(tokenizer, method)(*arguments, **options)
    with pytest.raises(mergebook.Invalid) as theirs:
        getattr(served, method)("base", *arguments, **options)
    assert (ours.value.code, ours.value.detail) == (theirs.value.code, theirs.value.detail)


@pytest.mark.parametrize(
    ("method", "argument", "cause"),
    [
        ("encode", None, "not NoneType"),
        ("encode", "a\ud800", "surrogate at position 1"),
        ("encode_batch", "abc", "list of texts"),
        ("encode_batch", ["a", b"b"], "Text 1"),
        ("decode", [97.5], "whole numbers"),
        ("decode", [[97], [97, 98]], "decode_batch"),
        ("decode", [97, -1], "no id -1"),
        ("decode", np.array([2**32 + 97]), f"no id {2**32 + 97}"),
    ],
)
def test_a_wrong_input_is_named(tokenizer, method, argument, cause):
    with pytest.raises(mergebook.Invalid, match=cause):
        getattr(tokenizer, method)(argument)


def test_more_lists_than_the_collector_lets_pass(tokenizer):
    assert tokenizer.encode_batch(["z", "", "zz"] * 30_000) == [[122], [], [122, 122]] * 30_000


def test_lists_own_their_ints():
    tokenizer = mergebook.Tokenizer(Definition(random_table(random.Random(1), "ab", 40)))
    texts = ["abbaab" * 500, "", "ba" * 300]
    number = max(tokenizer.encode(texts[0]))
    assert number > 256  # Smaller ints are never freed.
    references = sys.getrefcount(number)
    rows = tokenizer.encode_batch(texts)
    assert rows == [tokenizer.encode_to_numpy(text).tolist() for text in texts]
    assert sys.getrefcount(number) == references + sum(row.count(number) for row in rows)
    assert all(map(gc.is_tracked, rows))
    del rows
    assert sys.getrefcount(number) == references
