"""Runs every kernel once, so that no request waits for the compiler."""

from dataclasses import replace

import numpy as np

from service.bpe.chunks import chunk
from service.bpe.encoder import MIN_SLOTS
from service.bpe.patterns import STOCK_PATTERNS
from service.bpe.pipeline import AddedToken, Pipeline
from service.bpe.ranked import merges_from_ranks
from service.bpe.table import Table
from service.bpe.tokenizer import Tokenizer


def compile_kernels() -> None:
    pipeline = Pipeline(
        added_tokens=(AddedToken("<s>", 257),), normalizers=("lowercase",), splits=STOCK_PATTERNS["gpt4"]
    )
    bare = Table.from_tokens({byte: bytes([byte]) for byte in range(256)} | {256: b"ab"}, [], pipeline)
    tokenizer = Tokenizer(replace(bare, merges=merges_from_ranks(bare, np.arange(bare.vocab_size, dtype=np.int32))))
    tokenizer.decode(tokenizer.encode("Ab<s>", "parse"))
    enough_to_grow_the_cache = " ".join(chr(0x4E00 + index) for index in range(MIN_SLOTS))
    chunk(tokenizer, enough_to_grow_the_cache, 512)
