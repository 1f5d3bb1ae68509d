"""Any steps with any kind of model, against tokenizers. $MERGEBOOK_TEST_FUZZ_RUNS makes this longer."""

import os
import random

import pytest

from mergebook import formats
from tests.support.parity import assert_same_encodings, oracle
from tests.support.random_files import KINDS, random_file, random_texts
from tests.support.vocabularies import load

SEEDS = range(int(os.environ.get("MERGEBOOK_TEST_FUZZ_RUNS", "200")) // 10)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_random_file_and_its_exports(kind, seed):
    rng = random.Random(f"{kind} {seed}")
    data = random_file(rng, kind)
    ours, theirs, texts = load(data), oracle(data), random_texts(rng, 150)
    assert ours.table.kind_name == kind
    assert_same_encodings(ours, theirs, texts, offsets=False, decodes=False)

    # docs/formats.md lists where offsets and decoding differ on purpose.
    if b"Precompiled" in data:
        texts = [text.replace("\x01", "") for text in texts]
    offsets = ours.table.pipeline.offsets_as == "tokenizers" and b'"byte_fallback": true' not in data
    texts = [text.replace("</w>", "").replace("##", "") for text in texts] if kind == "BPE" else texts
    assert_same_encodings(ours, theirs, texts, offsets)

    exported = formats.write(ours.definition, "huggingface").data
    assert_same_encodings(ours, oracle(exported), texts, offsets)
    assert_same_encodings(load(exported), theirs, texts, offsets)
    assert load(formats.write(ours.definition, "mergebook").data).table.fingerprint == ours.table.fingerprint
