"""A damaged file is refused with a reason or gives a working model. $MERGEBOOK_TEST_FUZZ_RUNS makes this longer."""

import json
import os
import random
import tempfile
from contextlib import suppress

import pytest

from mergebook import formats
from mergebook.errors import Invalid
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.spans import encode_with_offsets
from tests.support.random_files import random_file
from tests.support.vocabularies import BYTES, added, load, rank_file, sentencepiece_model, tokenizer_json

RUNS = int(os.environ.get("MERGEBOOK_TEST_FUZZ_RUNS", "200"))
TOKENS = BYTES | {b"ab": 256, b"abc": 257, b" a": 258}
TEXTS = ["", " abc  ab<s> É\u0323▁ ﬁ 中<t>12\n", "<s> <s>"]
ODD_VALUES = [None, True, False, -1, 0, 97, 256, 300, 2**31, 2**70, 0.5, "", " ", "a", "▁", "(", "\ud800", "\0", [], {}]
ODD_VALUES += ["NFD", "Sequence", "Metaspace", "characters", "metaspace", "trim_end", "first", "YQ==", "/w==", [[]]]


def byte_level_json():
    template = {"type": "TemplateProcessing", "single": [{"ids": [259]}, {"seq": "A"}]}
    return tokenizer_json(
        TOKENS,
        [(b"a", b"b"), (b"ab", b"c"), (b" ", b"a")],
        r"\S+|\s",
        added_tokens=[added("<s>", 259, special=True, lstrip=True), added("<t>", 260, normalized=True, rstrip=True)],
        normalizer={"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Lowercase"}]},
        post_processor=template,
    )


def unigram_with_rules():
    """Few rules, so that damage often hits those that the texts use."""
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as rules:
        print("61 62\t58\nC9 323\t45\nFB01\t66 69\nA\t20\n31\t", file=rules, flush=True)
        options = {"normalization_rule_tsv": rules.name, "user_defined_symbols": ["<t>"], "hard_vocab_limit": False}
        return sentencepiece_model(model_type="unigram", vocab_size=90, byte_fallback=False, **options)


def own_format(data):
    return formats.write(load(data).definition, "mergebook").data


SAMPLES = {
    "tiktoken": lambda: rank_file({b"a": 0, b"b": 1, b"c": 2, b" ": 3, b"ab": 4, b"abc": 5, b" a": 7}),
    "minbpe": lambda: b"minbpe v1\n\\S+|\\s\n1\n<s> 259\n97 98\n256 99\n32 97\n",
    "sentencepiece": lambda: sentencepiece_model(vocab_size=90, byte_fallback=False, user_defined_symbols=["<t>"]),
    "sentencepiece with bytes": lambda: sentencepiece_model(vocab_size=350),
    "huggingface": byte_level_json,
    "huggingface with characters": lambda: formats.write(load(sentencepiece_model()).definition, "huggingface").data,
    "huggingface with WordPiece": lambda: random_file(random.Random(3), "WordPiece"),
    "huggingface with Unigram": lambda: random_file(random.Random(0), "Unigram"),
    "huggingface with marked BPE": lambda: random_file(random.Random(4), "BPE"),
    "sentencepiece with Unigram and rules": unigram_with_rules,
    "mergebook with WordPiece": lambda: own_format(random_file(random.Random(5), "WordPiece")),
    "mergebook with Unigram": lambda: own_format(unigram_with_rules()),
    "mergebook with marked BPE": lambda: own_format(random_file(random.Random(4), "BPE")),
    "mergebook": lambda: own_format(byte_level_json()),
}


def damage_bytes(rng, data):
    start = rng.randrange(len(data) + 1)
    elsewhere = rng.randrange(len(data) + 1)
    insert = rng.choice([b"", rng.randbytes(1), bytes([rng.choice(b"\0\1\2\3\4\5\6\n 019=-")]), data[elsewhere:][:12]])
    return data[:start] + insert + data[start + rng.choice([0, 1, 1, 1, 9, len(data)]) :]


def damage_json(rng, value):
    """Goes down a random path, so that the few settings are hit as often as the many tokens."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    value = value.copy()
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key, action = rng.choice(keys), rng.random()
    if action < 0.1:
        del value[key]
    else:
        value[key] = value[rng.choice(keys)] if action < 0.2 else damage_json(rng, value[key])
    return value


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files(name):
    rng, sample, format = random.Random(name), SAMPLES[name](), name.split()[0]
    options = {"pattern": "gpt2"} if format == "tiktoken" else {}
    accepted = 0
    for _ in range(RUNS):
        if sample.startswith(b"{") and rng.random() < 0.8:
            data = json.dumps(damage_json(rng, json.loads(sample))).encode()
        else:
            data = damage_bytes(rng, sample if rng.random() < 0.7 else damage_bytes(rng, sample))
        try:
            table = formats.read(data, rng.choice([format, None]), **options).table
        except Invalid:
            continue
        accepted += 1
        use(TokenizerCore(Definition(table)))
    assert 0 < accepted < RUNS


def use(tokenizer):
    for text in TEXTS:
        try:
            batch, spans = encode_with_offsets(tokenizer, [text], "bytes", "parse", True)
        except Invalid as refusal:
            assert refusal.code == "unencodable_byte"
            continue
        tokenizer.decode(batch.ids)
        assert all(0 <= start <= end <= len(text.encode()) for start, end in spans.tolist())
    for format in ("tiktoken", "huggingface", "minbpe"):
        with suppress(Invalid):
            formats.write(tokenizer.definition, format)
    assert (
        formats.read(formats.write(tokenizer.definition, "mergebook").data, None).table.tokens()
        == tokenizer.table.tokens()
    )
