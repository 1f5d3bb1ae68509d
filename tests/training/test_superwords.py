"""Tokens that span words, and the sample from which they are learnt."""

import random
import zlib
from collections import Counter
from io import BytesIO

import pytest
import tokenizers

import mergebook
from mergebook import formats
from mergebook.errors import Invalid
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.training.corpus.counting import count_sources, count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.source import Source
from mergebook.training.options import TrainOptions
from mergebook.training.tally import Tally
from mergebook.training.trainer import corpus_pipeline, train
from tests.support import naive
from tests.support.texts import random_text
from tests.support.training import merges_of, trained

COARSE = r"[^\p{L}\p{N}]*\p{N}{1,3}|\P{N}*\p{L}|\P{N}+"
OPTIONS = TrainOptions(vocab_size=300, superwords=0.05)
PIPELINE = corpus_pipeline(OPTIONS)
WORDS = ["of", "the", "cat", "sat", "on", "mat", "é語", "2024,", "7", "\n"]


def prose(rng, words):
    return " ".join(rng.choices(WORDS, k=words))


def naive_sample(documents, size):
    counts = Counter()
    for rest in map(str.encode, documents):
        while rest:
            line_ends = [end for end in range(4096, min(len(rest), 8192) + 1) if rest[end - 1] == ord("\n")]
            passage = rest[: line_ends[0]] if line_ends else rest[:8192].decode(errors="ignore").encode()
            counts[passage] += 1
            rest = rest[len(passage) :]
    kept = []
    for passage in sorted(counts, key=lambda passage: (zlib.crc32(passage), passage)):
        if sum(len(each) + 64 for each in kept) < size:
            kept.append(passage)
    return [(passage.decode(), counts[passage]) for passage in sorted(kept, key=lambda passage: -counts[passage])]


@pytest.mark.parametrize("tie_break", ["first_seen", "lowest_ids"])
@pytest.mark.parametrize("seed", range(4))
def test_both_stages_equal_the_naive_trainer(seed, tie_break):
    rng = random.Random(seed)
    texts = [prose(rng, 25) for _ in range(5)]
    texts += texts[:2]
    options = TrainOptions(vocab_size=290, tie_break=tie_break, max_token_bytes=64)
    result = trained(texts, vocab_size=290, tie_break=tie_break, superwords=0.07)  # 20 tokens.

    rows = [list(piece.encode()) for text in texts for piece in naive.split(text, STOCK_PATTERNS["gpt4"])]
    subwords = naive.train(rows, [1] * 256, 14, options)
    ranks = {(left, right): (rank, 256 + rank) for rank, (left, right, _) in enumerate(subwords)}
    passages = [passage for passage, count in naive_sample(texts, 1 << 24) for _ in range(count)]
    rows = [naive.merge(piece.encode(), ranks) for passage in passages for piece in naive.split(passage, [COARSE])]
    assert merges_of(result) == subwords + naive.train(rows, result.table.token_lengths[:270], 20, options)
    assert result.summary["tokens"] == len(TokenizerCore(result).encode_batch(texts).ids)


def test_the_sample_depends_on_nothing_but_the_documents(monkeypatch):
    rng = random.Random(1)
    documents = [prose(rng, rng.choice([3, 900, 1500, 6000])) for _ in range(24)] + ["é語" * 9000, "a"]
    documents += documents[::3]
    expected = naive_sample(documents, 50_000)
    assert 1 < len(expected) < len(naive_sample(documents, 1 << 24)) / 2

    def tally_of(sources, threads=2):
        return count_sources(sources, PIPELINE, Limits(sample_bytes=50_000, threads=threads))

    def files(texts):
        return [Source.of(BytesIO(text.encode())) for text in texts]

    assert count_texts(documents[::-1], PIPELINE, Limits(sample_bytes=50_000)).sample == expected
    for threads, block_bytes in [(1, 1 << 20), (3, 1000), (2, 8193)]:
        monkeypatch.setattr("mergebook.training.corpus.source.BLOCK_BYTES", block_bytes)
        assert tally_of(files(documents), threads).sample == expected
    parts = [tally_of(files(documents[first::3])).to_bytes() for first in range(3)]
    assert tally_of([Source.of(BytesIO(part), "a.tally") for part in parts]).sample == expected


def test_a_tally_needs_its_sample_only_for_superwords():
    texts = [prose(random.Random(2), 200)]
    bare, sampled = (count_texts(texts, PIPELINE, Limits(sample_bytes=size)) for size in (0, OPTIONS.sample_bytes))
    with pytest.raises(Invalid, match="tally --superwords"):
        train(bare, OPTIONS)
    stored = Tally.from_bytes(sampled.to_bytes())
    assert train(stored, OPTIONS).fingerprint == trained(texts, vocab_size=300, superwords=0.05).fingerprint
    assert train(stored, TrainOptions(vocab_size=300)).fingerprint == trained(texts, vocab_size=300).fingerprint


def test_superwords_are_capped_and_keep_numbers_apart():
    texts = ["all work and no play makes Jack a dull boy, " * 9 + "room 1234567"] * 3
    tokens = trained(texts, vocab_size=400, superwords=0.3, digits=2).table.tokens().values()
    assert 32 < max(map(len, tokens)) <= 64
    assert {token for token in tokens if len(token) > 1 and token[-1:].isdigit()} == {b" 1", b" 12", b"34", b"56"}


def test_the_model_is_an_ordinary_one():
    rng = random.Random(3)
    texts = [prose(rng, 400) + random_text(rng, 100) for _ in range(20)]
    model = mergebook.train(texts=texts[:15], vocab_size=900, superwords=0.2)
    assert len(model.encode(" of the")) == 1
    assert model.decode_batch(model.encode_batch(texts)) == texts
    peer = tokenizers.Tokenizer.from_str(formats.write(model._definition, "huggingface").data.decode())
    assert [row.ids for row in peer.encode_batch(texts)] == model.encode_batch(texts)
    for text in texts[15:]:
        chunks = model.chunk(text, max_tokens=17)
        assert "".join(chunk.text for chunk in chunks) == text
        assert all(chunk.count == model.count(chunk.text) <= 17 for chunk in chunks)
        kept = model.truncate(text, max_tokens=17)
        assert text.startswith(kept)
        assert 15 <= model.count(kept) <= 17
