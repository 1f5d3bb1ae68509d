"""Any steps with any kind of model, against tokenizers. $MERGEBOOK_TEST_FUZZ_RUNS makes this longer."""

import json
import os
import random

import pytest

from mergebook import formats
from mergebook.tokenizer.models import bpe
from tests.support.parity import assert_same_encodings, oracle
from tests.support.random_files import KINDS, random_bpe, random_file, random_texts
from tests.support.vocabularies import added, load, tokenizer_json

SEEDS = range(int(os.environ.get("MERGEBOOK_TEST_FUZZ_RUNS", "200")) // 10)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_random_file_and_its_exports(kind, seed):
    rng = random.Random(f"{kind} {seed}")
    data = random_file(rng, kind)
    ours, theirs, texts = load(data), oracle(data), random_texts(rng, 150)
    assert ours.table.kind_name == kind
    assert_same_encodings(ours, theirs, texts)

    exported = formats.write(ours.definition, "huggingface").data
    assert_same_encodings(ours, oracle(exported), texts)
    assert_same_encodings(load(exported), theirs, texts)
    assert load(formats.write(ours.definition, "mergebook").data).table.fingerprint == ours.table.fingerprint


@pytest.mark.parametrize("fuses", [False, True])
@pytest.mark.parametrize(("prefix", "suffix"), [("##", ""), ("", "</w>"), ("##", "</w>")])
def test_a_long_word_that_spells_its_marks(prefix, suffix, fuses, monkeypatch):
    rng, pauses = random.Random(prefix + suffix), []
    words = ["".join(rng.choices(["a", "#", "##", "</w>", "é"], k=rng.randint(1, 4))) for _ in range(40)]
    model, decoder = random_bpe(rng, words * 9, byte_level=False, marks=(prefix, suffix))
    data = json.dumps({"version": "1.0", "model": model | {"fuse_unk": fuses}, "decoder": decoder}).encode()
    ours, long = load(data), "".join(rng.choices([*words, "中", "中中"], k=2000))
    monkeypatch.setattr(bpe, "WINDOW_BYTES", 50)
    monkeypatch.setattr(bpe, "checkpoint", lambda: pauses.append(1))
    assert_same_encodings(ours, oracle(data), [*words, long])
    assert len(pauses) > 100


def test_tokens_of_whitespace_that_swallow_each_other():
    tokens = [added("<t>", 256, rstrip=True), added("\t", 257, rstrip=True), added("  ", 258)]
    data, rng = tokenizer_json(added_tokens=tokens), random.Random(0)
    texts = ["".join(rng.choices(["<t>", "\t", " ", "\u3000", "a"], k=8)) for _ in range(200)]
    assert_same_encodings(load(data), oracle(data), texts)
