"""Models of characters against sentencepiece's own trainer: 32,000 tokens, from nine tenths of each corpus."""

import os
from collections.abc import Iterator
from functools import partial
from io import BytesIO

import sentencepiece

import mergebook
from benchmarks import corpora
from benchmarks.measure import Row, best, require_equal, seconds
from mergebook import formats

VOCAB_SIZE = 32_000
CORPORA = ["prose", "code", "multilingual"]


def ours(texts: list[str]) -> mergebook.Tokenizer:
    return mergebook.train(texts=texts, vocab_size=VOCAB_SIZE, symbols="characters")


def theirs(texts: list[str]) -> sentencepiece.SentencePieceProcessor:
    """With the options that match ours. It is given whole documents, so that it too learns line ends."""
    model = BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        model_type="bpe",
        vocab_size=VOCAB_SIZE,
        character_coverage=0.9995,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        max_sentence_length=1 << 20,
        max_sentencepiece_length=256,
        num_threads=os.cpu_count(),
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def tokens() -> Iterator[Row]:
    for corpus in CORPORA:
        texts, held_out = corpora.with_held_out(corpus)
        model = ours(texts)
        ids = model.encode_batch(held_out)
        exported = sentencepiece.SentencePieceProcessor(
            model_proto=formats.write(model._definition, "sentencepiece").data
        )
        require_equal(ids, exported.encode(held_out), f"the ids of the export, on {corpus}")
        counts = sum(map(len, ids)), sum(map(len, theirs(texts).encode(held_out)))
        yield Row("Held-out text, characters", corpus, "sentencepiece", *counts, "tokens", 0.99)


def speed() -> Iterator[Row]:
    for corpus in CORPORA:
        texts = corpora.with_held_out(corpus)[0]
        times = best(*(partial(seconds, partial(trainer, texts)) for trainer in (ours, theirs)), rounds=1)
        yield Row("Train characters", corpus, "sentencepiece", *times, "s", 2)


def run() -> Iterator[Row]:
    yield from tokens()
    yield from speed()
