"""Unigram, normalization rules and unknown tokens in .model files, against sentencepiece."""

import random

import pytest
from sentencepiece import sentencepiece_model_pb2

from mergebook import formats
from mergebook.errors import Invalid
from mergebook.tokenizer.models import unigram
from tests.support.parity import assert_exports_alike, assert_like_sentencepiece, assert_offsets_like_sentencepiece
from tests.support.vocabularies import load, mixed_texts, sentencepiece_model

SYMBOLS = ["<x>", "ﬁ", "▁▁▁", "he▁o"]
# What tokenizers' Precompiled gets wrong, and the marks with which an export mends that.
JOINED = ["a\u0302\u0301", "\u0323", "\u1100\u1161\u11a8", "ㄱㅏ", "ｶﾞ", "I\u0307", "™\u200d", "＜s＞", "\ufff0\ufff1"]
TEXTS = mixed_texts(600, [*SYMBOLS, "<s>", "<unk>", "<0x41>", "e\u0301", "\x01", "¨", "1111", "\u0600", *JOINED])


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
        {},
    ],
)
def test_trained_models(model_type, options):
    data = model(model_type=model_type, **options)
    ours = load(data)
    assert_like_sentencepiece(ours, data, TEXTS)
    assert_offsets_like_sentencepiece(ours, data, TEXTS)
    assert load(formats.write(ours.definition, "mergebook").data).table.fingerprint == ours.table.fingerprint
    assert_exports_alike(ours, TEXTS)


def test_rules_of_several_letters(tmp_path):
    (tmp_path / "rules.tsv").write_text("61 62\t58\n61 62 63\t59 20\n62\t\n63 301\t5A 5A\n")
    data, rng = model(normalization_rule_tsv=str(tmp_path / "rules.tsv")), random.Random(0)
    texts = ["".join(rng.choices("abc \u0301", k=9)) for _ in range(300)]
    assert_like_sentencepiece(load(data), data, texts)
    assert_exports_alike(load(data), texts)


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
def test_a_real_space_beside_the_marker(model_type):
    file = sentencepiece_model_pb2.ModelProto.FromString(model(model_type=model_type))
    file.pieces.add(piece=" ", score=-1.0)
    assert_like_sentencepiece(load(file.SerializeToString()), file.SerializeToString(), TEXTS)


@pytest.mark.parametrize("slice_bytes", [unigram.SLICE_BYTES, 1000])
def test_close_calls_in_a_long_text(slice_bytes, monkeypatch):
    """The sum so far grows until 32 bits no longer tell close scores apart, and now and then starts from zero."""
    monkeypatch.setattr(unigram, "SLICE_BYTES", slice_bytes)
    data = model(model_type="unigram")
    assert_like_sentencepiece(load(data), data, [" ".join(mixed_texts(6000, seed=2))])


@pytest.mark.parametrize("seed", range(4))
def test_random_rules_and_symbols_that_overlap_are_exported(seed, tmp_path):
    rng, letters = random.Random(seed), "abce\u0301\u0323\r\u0600ㄱﬁ"
    words = ["".join(rng.choices(letters, k=rng.randint(1, 3))) for _ in range(18)]
    codes = [" ".join(f"{ord(letter):X}" for letter in word) for word in words]
    rules = dict(zip(codes[:8], codes[8:16], strict=True))
    (tmp_path / "rules.tsv").write_text("".join(f"{old}\t{new}\n" for old, new in rules.items() if old != new))
    options = {"normalization_rule_tsv": str(tmp_path / "rules.tsv"), "user_defined_symbols": sorted({*words[16:]})}
    texts = ["".join(rng.choices([*letters, *words, " ", "\n", "\ufff0", "\ufff2"], k=6)) for _ in range(200)]
    assert_exports_alike(load(model(model_type=["bpe", "unigram"][seed % 2], **options)), texts)


def test_rules_that_need_too_many_steps_are_refused(tmp_path):
    (tmp_path / "rules.tsv").write_text("".join(f"61 {code:X}\t{code + 1:X}\n" for code in range(0x4E00, 0x5000)))
    with pytest.raises(Invalid, match="a step of their own"):
        formats.write(formats.read(model(normalization_rule_tsv=str(tmp_path / "rules.tsv")), None), "huggingface")


def test_tokenizers_does_not_find_pieces_that_sentencepiece_never_gives():
    file = sentencepiece_model_pb2.ModelProto.FromString(model(model_type="unigram"))
    unused = [piece for piece in file.pieces if piece.type == piece.NORMAL and len(piece.piece) > 2][:20]
    for piece in unused:
        piece.type = piece.UNUSED
    texts = [piece.piece.replace("▁", " ") for piece in unused]
    assert_exports_alike(load(file.SerializeToString()), [*texts, "<0x41>", "a<s>", "<unk>"])
