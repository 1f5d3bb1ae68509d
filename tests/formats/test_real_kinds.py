"""Published WordPiece and Unigram models, and BPE with less usual steps, against their own libraries."""

import os

import pytest

from mergebook import formats
from mergebook.kernels.layout import MISSING
from tests.support import published, vocabularies
from tests.support.parity import (
    assert_exports_alike,
    assert_like_sentencepiece,
    assert_offsets_like_sentencepiece,
    assert_same_encodings,
    assert_same_ids,
    oracle,
)
from tests.support.vocabularies import hub_file, load, real_folder

HUB = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
]
FILES = ["xlnet", "clip", "falcon", "minicpm3", "llama2"]
MODELS = {"google-t5/t5-small": "spiece.model", "FacebookAI/xlm-roberta-base": "sentencepiece.bpe.model"}
FRAGMENTS = ["##", "``", "''", "11", "111", "....", "\x01", "\u0600", "™", "a\u0302\u0301", "ㄱㅏ", "＜s＞", "x" * 101]


def code_point_texts():
    """With $MERGEBOOK_TEST_EVERY_CHARACTER, which takes minutes, each one alone and between letters."""
    if not os.environ.get("MERGEBOOK_TEST_EVERY_CHARACTER"):
        return vocabularies.unicode_texts()[::4]
    characters = vocabularies.all_characters()
    words = [f"a{character}b" for character in characters]
    return [*characters, *(" ".join(words[at : at + 64]) for at in range(0, len(words), 64))]


@pytest.mark.parametrize("name", [*HUB, *FILES])
def test_tokenizer_json(name):
    data = hub_file(name) if name in HUB else published.vocab_file(f"{name}.tokenizer.json").read_bytes()
    ours, theirs = load(data), oracle(data)
    texts = [*vocabularies.mixed_texts(500, [*FRAGMENTS, *ours.table.special_tokens]), *vocabularies.corpus_texts()]
    many = [*texts, *code_point_texts()]
    if name == "falcon":  # It lacks some bytes and has no unknown token, so tokenizers drops what we refuse.
        lacking = {byte for byte, id_ in enumerate(ours.table.byte_ids) if id_ == MISSING}
        many = ["".join(c for c in text if lacking.isdisjoint(c.encode())) for text in many]
    expected = [encoding.ids for encoding in theirs.encode_batch_fast(many[:500])]
    assert_same_ids(ours, many[:500], expected, "parse", add_template=True)
    assert_same_encodings(ours, theirs, many)
    assert_same_encodings(ours, oracle(formats.write(ours.definition, "huggingface").data), many[:500])


@pytest.mark.parametrize("name", MODELS)
def test_sentencepiece(name):
    data = (real_folder(name) / MODELS[name]).read_bytes()
    corpus = vocabularies.corpus_texts()
    texts = [*vocabularies.mixed_texts(500, FRAGMENTS), *corpus, "".join(corpus), *code_point_texts()]
    ours = load(data)
    assert_like_sentencepiece(ours, data, texts)
    assert_offsets_like_sentencepiece(ours, data, texts)
    assert_exports_alike(ours, texts)
