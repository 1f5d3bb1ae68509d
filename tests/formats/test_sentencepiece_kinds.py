"""Unigram, normalization rules and unknown tokens in .model files, against sentencepiece."""

import random
import re

import pytest
import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from mergebook import formats
from mergebook.errors import Invalid
from tests.support.parity import assert_like_sentencepiece, assert_same_offsets
from tests.support.vocabularies import load, mixed_texts, sentencepiece_model

SYMBOLS = ["<x>", "ﬁ", "▁▁▁", "he▁o"]
TEXTS = mixed_texts(600, [*SYMBOLS, "<s>", "<unk>", "<0x41>", "e\u0301", "\x01", "¨", "1111", "\u0600"])


def model(**options):
    return sentencepiece_model(hard_vocab_limit=False, **options)


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
@pytest.mark.parametrize(
    "options",
    [
        {"normalization_rule_name": "nmt_nfkc", "byte_fallback": False, "character_coverage": 0.98},
        {"normalization_rule_name": "nmt_nfkc_cf", "user_defined_symbols": SYMBOLS, "add_dummy_prefix": False},
        {"normalization_rule_name": "nmt_nfkc", "remove_extra_whitespaces": False},
        {"byte_fallback": False, "split_by_whitespace": False, "unk_surface": "??", "character_coverage": 0.98},
    ],
)
def test_trained_models(model_type, options):
    data = model(model_type=model_type, **options)
    ours = load(data)
    assert_like_sentencepiece(ours, data, TEXTS)
    assert load(formats.write(ours.definition, "mergebook").data).table.fingerprint == ours.table.fingerprint


def test_rules_of_several_letters(tmp_path):
    (tmp_path / "rules.tsv").write_text("61 62\t58\n61 62 63\t59 20\n62\t\n63 301\t5A 5A\n")
    data, rng = model(normalization_rule_tsv=str(tmp_path / "rules.tsv")), random.Random(0)
    assert_like_sentencepiece(load(data), data, ["".join(rng.choices("abc \u0301", k=9)) for _ in range(300)])


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
def test_a_real_space_beside_the_marker(model_type):
    file = sentencepiece_model_pb2.ModelProto.FromString(model(model_type=model_type))
    file.pieces.add(piece=" ", score=-1.0)
    assert_like_sentencepiece(load(file.SerializeToString()), file.SerializeToString(), TEXTS)


def test_close_calls_in_a_long_text():
    """The sum so far grows until 32 bits no longer tell close scores apart, and now and then starts from zero."""
    data = model(model_type="unigram")
    assert_like_sentencepiece(load(data), data, [" ".join(mixed_texts(6000, seed=2))])


def test_offsets():
    data = model(model_type="unigram", normalization_rule_name="nmt_nfkc", byte_fallback=False)
    theirs = sentencepiece.SentencePieceProcessor(model_proto=data)
    # At the ends of a text, sentencepiece counts the control characters that it drops as part of a token.
    texts = [text for text in TEXTS if not re.search(r"\A[\0-\x20]|[\0-\x20]\s*\Z", text)]
    expected = [list(map(tuple, theirs.encode(text, return_type="offset_mapping")["offsets"])) for text in texts]
    assert_same_offsets(load(data), texts, expected)


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"model_type": "unigram"}, "32 bits"), ({"normalization_rule_name": "nfkc"}, "another way")],
)
def test_tokenizers_would_give_other_ids(options, reason):
    with pytest.raises(Invalid, match=reason):
        formats.write(load(model(**options)).definition, "huggingface")
