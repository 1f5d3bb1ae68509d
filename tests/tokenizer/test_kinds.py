"""WordPiece and Unigram against their naive twins, on random vocabularies."""

import random

import numpy as np
import pytest

from mergebook.errors import Invalid
from mergebook.kernels.arrays import as_array
from mergebook.kernels.layout import MISSING
from mergebook.kernels.models.unigram import SLICE_BYTES
from mergebook.kernels.trie import find_node, value_of
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.models import unigram
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.tokenizer.steps import Reading
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import Unigram, WordPiece
from mergebook.tokenizer.trie import trie_of
from tests.support import naive_kinds

ALPHABET = "aab#é中🦊"


def words(rng, count, longest, alphabet=ALPHABET):
    return ["".join(rng.choices(alphabet, k=rng.randint(1, longest))) for _ in range(count)]


def numbered(names):
    return {name: id_ for id_, name in enumerate(dict.fromkeys(names), 1)}


def tokenizer(vocab, kind, **pipeline):
    tokens = {0: b"?"} | {id_: name.encode() for name, id_ in vocab.items()}
    pipeline = Pipeline(**{"symbols": "characters", "unknown_id": 0} | pipeline)
    return TokenizerCore(Definition(Table.from_tokens(tokens, kind, pipeline, [MISSING] * 256)))


def scored(scores, library="tokenizers"):
    return Unigram(np.array([np.nan, *scores]).tobytes(), -20.0, library)


def assert_encodes(ours, texts, expected):
    """Twice, since the second time comes from the cache. The spans must tile each text."""
    for _ in range(2):
        assert [row.tolist() for row in ours.encode_batch(texts).rows()] == [[id_ or 0 for id_ in e] for e in expected]
    for text in texts[:50]:
        spans = encode_with_offsets(ours, [text], "chars")[1].tolist()
        assert "".join(text[start:end] for start, end in spans) == text


@pytest.mark.parametrize("prefix", ["##", "é", ""])
@pytest.mark.parametrize("seed", range(4))
def test_word_piece(seed, prefix):
    rng = random.Random(seed)
    vocab = numbered([*words(rng, 40, 3), *(prefix + word for word in words(rng, 40, 3))])
    texts = words(rng, 300, 9)
    expected = [naive_kinds.word_piece(text, vocab, prefix, 7) for text in texts]
    assert_encodes(tokenizer(vocab, WordPiece(7), continuing_prefix=prefix), texts, expected)


@pytest.mark.parametrize(("library", "number"), [("tokenizers", np.float64), ("sentencepiece", np.float32)])
@pytest.mark.parametrize("seed", range(4))
def test_unigram(seed, library, number):
    rng = random.Random(seed)
    vocab = numbered(words(rng, 80, 5))
    few = [-1.0, -2.0, *(float(number(-9 * rng.random())) for _ in range(3))]  # So that there are ties.
    scores = rng.choices(few, k=len(vocab))
    texts = [*words(rng, 300, 30), "".join(words(rng, 500, 9))]
    expected = [naive_kinds.unigram(text, vocab, [None, *scores], -20.0, number) for text in texts]
    assert_encodes(tokenizer(vocab, scored(scores, library)), texts, expected)


def test_the_search_in_a_long_word_pauses_for_checkpoints(monkeypatch):
    ours, pauses = tokenizer({"é": 1, "éa": 2, "a": 3}, scored([-1.0, -1.5, -1.0])), []
    monkeypatch.setattr(unigram, "checkpoint", lambda: pauses.append(1))
    assert np.array_equal(ours.encode("éa" * SLICE_BYTES + "é"), np.append(np.full(SLICE_BYTES, 2), 1))
    assert len(pauses) > 2


@pytest.mark.parametrize("kind", [WordPiece(2**31 - 1), scored([-1.0, -1.5])])
def test_a_huge_word(kind):
    ids = tokenizer({"a": 1, "aa": 2}, kind).encode("a" * 10_000_000)
    assert (len(ids), ids.min()) == (5_000_000, 2)


@pytest.mark.parametrize("kind", [WordPiece(9), scored([-1.0])])
def test_without_an_unknown_token_such_text_is_refused(kind):
    with pytest.raises(Invalid, match="byte 0x78, at position 2"):
        tokenizer({"a": 1}, kind, unknown_id=None, splits=(".",)).encode("aax")


@pytest.mark.parametrize("kind", [WordPiece(9, added_words=(3,)), scored([-1.0, -1.0, 0.0])])
def test_plain_text_never_gives_a_special_token(kind):
    ours = tokenizer({"a": 1, "b": 2, "ab": 3}, kind, added_tokens=(AddedToken("ab", 3),))
    assert (ours.encode("ab").tolist(), ours.encode("ab", "parse").tolist()) == ([1, 2], [3])


@pytest.mark.parametrize("kind", [WordPiece(9, added_words=(3,)), scored([-1.0, -1.0, 0.0])])
def test_a_special_token_that_normalizing_spells_is_given_only_if_parsed(kind):
    added = (AddedToken("ab", 3),)
    ours = tokenizer({"a": 1, "b": 2, "ab": 3}, kind, added_tokens=added, normalizers=("lowercase",))
    for special, ids in [("text", [1, 2]), ("parse", [3]), ("reject", [1, 2]), ("text", [1, 2])]:
        assert ours.encode("AB", special).tolist() == ids
        assert encode_with_offsets(ours, ["AB"], "chars", special)[0].ids.tolist() == ids


@pytest.mark.parametrize("alphabet_size", [2, 256])
def test_a_trie_holds_its_keys_and_no_others(alphabet_size):
    rng = random.Random(alphabet_size)
    keys = [bytes(rng.choices(range(alphabet_size), k=rng.randint(1, 12))) for _ in range(4000)]
    values = {key: value for value, key in enumerate(keys[:3000])}
    trie = trie_of(values)
    for key in (*keys, *(key[:-1] for key in keys)):
        assert value_of.py_func(find_node(trie, as_array(key))) == values.get(key, -1)


@pytest.mark.parametrize("pipeline", [Pipeline(reading=Reading()), Pipeline(symbols="BYTES".lower())])
def test_a_default_that_is_spelled_out_changes_no_fingerprint(pipeline):
    plain, spelled_out = (Table.from_tokens({0: b"a"}, [], each) for each in (Pipeline(), pipeline))
    assert plain.fingerprint == spelled_out.fingerprint
