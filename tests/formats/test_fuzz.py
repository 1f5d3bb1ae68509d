"""A damaged file is refused with a reason or gives a working model. $MERGEBOOK_TEST_FUZZ_RUNS makes this longer."""

import json
import os
import random
import tempfile
from base64 import b64encode
from contextlib import suppress

import pytest

from mergebook import formats
from mergebook.errors import Invalid
from mergebook.store.facts import facts_of
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.spans import encode_with_offsets
from tests.support.random_files import random_file
from tests.support.repositories import repository
from tests.support.vocabularies import BYTES, added, load, rank_file, sentencepiece_model, tokenizer_json

RUNS = int(os.environ.get("MERGEBOOK_TEST_FUZZ_RUNS", "200"))
TOKENS = BYTES | {b"ab": 256, b"abc": 257, b" a": 258}
TEXTS = ["", " abc  ab<s> É\u0323▁ ﬁ 中<t>12\n", "<s> <s>", "##a</w>▁ \u0600b\r\n가\u0301 <0x61>"]
ODD_VALUES = [None, True, False, -1, 0, 97, 256, 300, 2**31, 2**70, 0.5, "", " ", "a", "▁", "(", "\ud800", "\0", [], {}]
ODD_VALUES += ["NFD", "Sequence", "Metaspace", "characters", "metaspace", "trim_end", "first", "YQ==", "/w==", [[]]]
ODD_VALUES += [
    "bytes",
    "removed",
    "Removed",
    "##",
    "</w>",
    "<unk>",
    "sentencepiece",
    "WordPiece",
    "Unigram",
    1e300,
    -1e-320,
]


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
    "huggingface with rules": lambda: formats.write(load(unigram_with_rules()).definition, "huggingface").data,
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
    for format in ("tiktoken", "huggingface", "sentencepiece", "minbpe"):
        with suppress(Invalid):
            formats.write(tokenizer.definition, format)
    assert (
        formats.read(formats.write(tokenizer.definition, "mergebook").data, None).table.tokens()
        == tokenizer.table.tokens()
    )


def tekken():
    config = {"pattern": r"\S+|\s", "default_vocab_size": 9, "default_num_special_tokens": 3, "version": "v11"}
    tokens = [b"a", b"b", b"c", b" ", b"ab", b"abc", b" a"]
    return {
        "config": config,
        "vocab": [{"rank": rank, "token_bytes": b64encode(token).decode()} for rank, token in enumerate(tokens)],
        "special_tokens": [{"rank": 0, "token_str": "<unk>"}, {"rank": 1, "token_str": "<s>"}],
    }


CONFIG = {
    "added_tokens_decoder": {"400": {"content": "<new>", "special": True}, "401": {"content": "cab", "lstrip": True}},
    "eos_token": {"content": "<new>"},
    "pad_token": "a",
    "extra_special_tokens": {"image_token": "<img>"},
    "additional_special_tokens": ["<more>"],
    "add_eos_token": True,
    "model_max_length": 64,
    "chat_template": [{"name": "default", "template": "{{ eos_token }}"}],
}
OLDER = {"special_tokens_map": {"eos_token": "<new>"}, "added_tokens": {"<new>": 400}}
BPE_FILES = {"merges.txt": b"#version: 0.2\na b\nab c\n"}
ROBERTA_VOCAB = {token: id_ for id_, token in enumerate(["<s>", "</s>", "a", "b", "c", "Ġ", "ab", "abc"])}
REPOSITORIES = {
    "tekken": lambda: repository({"tekken.json": json.dumps(tekken()).encode()}),
    "tokenizer.json": lambda: repository(tokenizer_config=CONFIG, sentence_bert_config={"max_seq_length": 8}),
    "sentencepiece": lambda: repository({"a.model": sentencepiece_model(vocab_size=350)}, tokenizer_config=CONFIG),
    "vocab.json": lambda: repository(
        BPE_FILES, vocab=ROBERTA_VOCAB, tokenizer_config={"tokenizer_class": "RobertaTokenizer"}, **OLDER
    ),
    "vocab.txt": lambda: repository(
        {"vocab.txt": b"[UNK]\n[CLS]\n[SEP]\na\n##b\nabc\n"}, tokenizer_config={"do_lower_case": False}, **OLDER
    ),
}


@pytest.mark.parametrize("name", REPOSITORIES)
def test_damaged_repositories(name):
    rng, sample = random.Random(name), REPOSITORIES[name]()
    accepted = 0
    for _ in range(RUNS):
        file = rng.choice(list(sample))
        if file.endswith(".json") and rng.random() < 0.8:
            data = json.dumps(damage_json(rng, json.loads(sample[file]))).encode()
        else:
            data = damage_bytes(rng, sample[file])
        try:
            imported = formats.read_files(sample | {file: data})
        except Invalid:
            continue
        accepted += 1
        use(TokenizerCore(imported))
        facts_of(imported)
        assert Definition.from_bytes(imported.to_bytes()).fingerprint == imported.fingerprint
        with suppress(Invalid):
            formats.hub_files(imported)
    assert 0 < accepted < RUNS
