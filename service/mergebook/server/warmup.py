"""Compiles every kernel before the fork, so that each process shares the machine code and no request waits for it."""

from io import BytesIO

import numpy as np
from msgspec import Raw
from msgspec.structs import replace

from mergebook.api.http import decoding, id_json
from mergebook.api.http.body import SHORT_BYTES
from mergebook.api.schemas.tokens import CountRequest
from mergebook.kernels.finish.digits import count_digits
from mergebook.kernels.layout import MAX_TOKEN_BYTES, MISSING
from mergebook.tokenizer.chunks import chunk, truncate
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.models.ranked import merges_from_ranks
from mergebook.tokenizer.options import Chunking, Truncating
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.steps import Normalizer, Precompiled, Prefix, Split
from mergebook.tokenizer.stretches import encode_in_stretches
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import Unigram, WordPiece
from mergebook.tokenizer.word_patterns import NON_WHITESPACE
from mergebook.training.corpus.counting import count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.reader import read_documents
from mergebook.training.corpus.source import Source
from mergebook.training.options import Symbols, TrainOptions
from mergebook.training.trainer import corpus_pipeline, train

_BYTES = {byte: bytes([byte]) for byte in range(256)}
# Enough distinct words for every hash table to grow once.
_WORDS = "Ab<s>" + " ".join(chr(0x4E00 + index) for index in range(4096))
_TOKENS = {0: b"?", 1: b"a", 2: b" "}
_NO_RULES = (4).to_bytes(4, "little") + bytes(5)
_GRAPHEMES = Precompiled(_NO_RULES, "tokenizers")
_NORMALIZERS: tuple[Normalizer, ...] = (
    *("NFC", "collapse_spaces", "trim_end"),
    _GRAPHEMES,
    Precompiled(_NO_RULES, "sentencepiece"),
)
_WORD_STEPS = (Split(" ", "removed"), Prefix(" "), Split("a", on_bytes=True))


def warm_up() -> None:
    for splits in (*STOCK_PATTERNS.values(), (r"\b",)):  # The last is left to `regex`.
        tokenizer = TokenizerCore(Definition(Table.from_tokens(_BYTES, [], Pipeline((), ("NFC",), splits=splits))))
        tokenizer.encode("é")
        chunk(tokenizer, ["a b c"], Chunking(max_tokens=2))
    _train(_encode(), [_WORDS, "xy", "xy"])
    _encode_other_kinds()
    _read_and_write_json()
    list(read_documents([Source.of(BytesIO(b'{"text": "a"}'), "a.jsonl")], Limits()))
    _train(None, ["abcdefg", "abcdefg"])
    _train(None, ["abcdefg", "abcdefg"], "characters")


def _read_and_write_json() -> None:
    long = b"a" * SHORT_BYTES
    decoding.from_json(b'{"model_id":"a","text":"%b","now":"%b"}' % (long, long), CountRequest)
    id_json.ids_from_json(Raw(b"[1]"))
    one = np.ones(1, np.int32)
    id_json.to_json(one, one, nested=True)
    count_digits(one)


def _encode() -> Definition:
    pipeline = Pipeline((AddedToken("<s>", 257),), normalizers=("lowercase",), splits=STOCK_PATTERNS["gpt4"])
    bare = Table.from_tokens(_BYTES | {256: b"ab", 258: b"xy"}, [], pipeline)
    ranks = np.array([-1] * 256 + [0, -1, -1], np.int32)  # Nothing makes "xy", so extending has to pass it over.
    tokenizer = TokenizerCore(Definition(bare.with_merges(merges_from_ranks(bare, ranks))))
    batch = tokenizer.encode_batch([_WORDS], "parse")
    tokenizer.decode_batch(batch)
    chunk(tokenizer, [_WORDS], Chunking(max_tokens=512))
    truncate(tokenizer, _WORDS, Truncating(max_tokens=512))
    return tokenizer.definition


def _encode_other_kinds() -> None:
    """Tiny models that between them use every kernel of WordPiece, Unigram, marked BPE and their steps."""
    plain = Pipeline(normalizers=("lowercase", _GRAPHEMES), splits=(r"\S+",), unknown_id=0)
    rewriting = Pipeline(normalizers=_NORMALIZERS, word_steps=_WORD_STEPS, unknown_id=0)
    for kind in (WordPiece(100), Unigram(bytes(8 * len(_TOKENS)), -1.0, "tokenizers"), np.empty((0, 4), np.int32)):
        for pipeline in (plain, replace(plain, normalizers=("NFC",)), rewriting):
            tokenizer = TokenizerCore(Definition(Table.from_tokens(_TOKENS, kind, pipeline, [MISSING] * 256)))
            tokenizer.encode("a é")
            encode_with_offsets(tokenizer, ["a  é " + "b" * 2 * MAX_TOKEN_BYTES], "chars")
    spaced = Pipeline(symbols="characters", word_steps=(NON_WHITESPACE,), unknown_id=0)
    tokenizer = TokenizerCore(Definition(Table.from_tokens(_TOKENS, WordPiece(100), spaced, [MISSING] * 256)))
    chunk(tokenizer, ["a " * 10], Chunking(max_tokens=2))
    encode_in_stretches(b"a", lambda texts: (tokenizer.encode_utf8(texts), None))


def _train(base: Definition | None, texts: list[str], symbols: Symbols = "bytes") -> None:
    options = TrainOptions(vocab_size=1000, min_frequency=2, symbols=symbols)
    train(count_texts(texts, corpus_pipeline(options, base), Limits()), options, base)
