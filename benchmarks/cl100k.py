"""cl100k in process, on one thread: decoding, a pattern of one's own, and pieces that are hard to merge."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from benchmarks import corpora, vocabularies
from benchmarks.measure import Row, best, megabytes, require_equal, seconds, seconds_for_each
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition

DOCUMENTS = 2000
# Like the stock patterns, but with marks in words, single digits and no contractions.
CUSTOM_PATTERN = r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def sample(corpus: str) -> list[str]:
    return corpora.documents(corpus, DOCUMENTS)


def decoding() -> Iterator[Row]:
    ours, theirs = TokenizerCore(Definition(vocabularies.table("cl100k"))), vocabularies.load_gigatoken("cl100k")
    for corpus in corpora.NAMES:
        texts = sample(corpus)
        rows = [ours.encode(text).copy() for text in texts]
        unsigned_rows = [row.view(np.uint32) for row in rows]
        require_equal([*map(ours.decode, rows)], [*map(theirs.decode, unsigned_rows)], corpus)
        times = best(
            partial(seconds_for_each, ours.decode, rows), partial(seconds_for_each, theirs.decode, unsigned_rows)
        )
        yield Row("Decode", f"cl100k, {corpus}", "gigatoken", *(megabytes(texts) / time for time in times), "MB/s", 2)


def custom_pattern() -> Iterator[Row]:
    stock = vocabularies.table("cl100k")
    custom = replace(stock, pipeline=structs.replace(stock.pipeline, splits=(CUSTOM_PATTERN,)))
    for corpus in corpora.NAMES:
        times = best(
            *(partial(_first_pass, partial(TokenizerCore, Definition(table)), corpus) for table in (custom, stock))
        )
        rates = (megabytes(sample(corpus)) / time for time in times)
        yield Row("Encode with a custom pattern", f"cl100k, {corpus}", "stock pattern", *rates, "MB/s", 0.9)


def huge_pieces() -> Iterator[Row]:
    rng = random.Random(0)
    han = [character for text in sample("multilingual") for character in text if "\u4e00" <= character <= "\u9fa5"]
    pieces = {"one letter": "a" * 10**6, "DNA": "".join(rng.choices("ACGT", k=10**6)), "CJK": "".join(han[:333_333])}
    table, rival = vocabularies.table("cl100k"), vocabularies.load_tiktoken("cl100k")
    for name, text in pieces.items():
        require_equal(TokenizerCore(Definition(table)).encode(text).tolist(), rival.encode_ordinary(text), name)
        times = best(
            lambda text=text: seconds(partial(TokenizerCore(Definition(table)).encode, text)),
            partial(seconds, partial(rival.encode_ordinary, text)),
        )
        yield Row("Encode one 1 MB piece", name, "tiktoken", *(1000 * time for time in times), "ms", 3)


def _first_pass(load: Callable[[], Any], corpus: str) -> float:
    return seconds_for_each(load().encode, sample(corpus))


def run() -> Iterator[Row]:
    for benchmark in (decoding, custom_pattern, huge_pieces):
        yield from benchmark()
