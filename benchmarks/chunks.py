"""Chunking, against chonkie's RecursiveChunker with the same tokenizer and budget, and on the worst texts."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import chonkie

import mergebook
from benchmarks import corpora
from benchmarks.measure import ROUNDS, Row, best, megabytes, require_equal, seconds, seconds_for_each
from tests.support import published

MODELS = {"RoBERTa": "FacebookAI/roberta-base", "MiniLM": "sentence-transformers/all-MiniLM-L6-v2"}
BUDGET = 512


def against_chonkie(documents: int = 150) -> Iterator[Row]:
    """chonkie counts no template, so neither do we. Given a tokenizer by name, it takes its fastest way.

    It remembers the counts of its last 4,096 strings, so each round has texts that neither side has seen.
    """
    for label, name in MODELS.items():
        tok, rival = mergebook.load(published.repository(name)), chonkie.RecursiveChunker(name, chunk_size=BUDGET)
        ours = partial(tok.chunk, max_tokens=BUDGET, add_template=False)
        for corpus in corpora.NAMES:
            sample, case = corpora.documents(corpus, (1 + ROUNDS) * documents), f"{label}, {corpus}"
            texts, new = sample[:documents], sample[documents:]
            lists = [list(map(chunk, texts)) for chunk in (ours, rival.chunk)]
            require_equal(["".join(part.text for part in parts) for parts in lists[0]], list(texts), case)
            counts = [[tok.count(part.text) for parts in each for part in parts] for each in lists]
            require_equal(max(counts[0]) <= BUDGET, True, case)
            rounds = [new[part::ROUNDS] for part in range(ROUNDS)]
            rates = [
                [megabytes(part) / seconds_for_each(chunk, part) for chunk in (ours, rival.chunk)] for part in rounds
            ]
            yield Row("`chunk`", case, "chonkie", *map(max, zip(*rates, strict=True)), "MB/s", 5)
            # What is over the budget would need a chunk more.
            needed = [sum(max(-(-count // BUDGET), 1) for count in each) for each in counts]
            yield Row("Chunks needed", case, "chonkie", *needed, "chunks", 1)


def worst_cases(size: int = 10**7) -> Iterator[Row]:
    tok = mergebook.load(published.repository(MODELS["RoBERTa"]))
    for case, unit in {"one word": "x", "flags": "🇳🇴", "one cluster": "\u0301"}.items():
        long, short = (unit * (part // len(unit.encode())) for part in (size, size // 10))
        times = best(*(partial(seconds, partial(tok.chunk, text)) for text in (long, short)), rounds=2)
        yield Row(f"`chunk`, {size / 1e6:g} MB", case, "ten times a tenth of it", times[0], 10 * times[1], "s", 0.7)
    text = "".join(corpora.documents("prose", 3 * size // corpora.DOCUMENT_CHARS)).encode("ascii", "ignore").decode()
    overlapping = partial(tok.chunk, text[: size // 10], overlap=470)
    rates = [
        sum(len(part.text) for part in work()) / 1e6 / seconds(work) for work in (overlapping, partial(tok.chunk, text))
    ]
    yield Row("`chunk`, text given out", "470 of 512 tokens overlap", "no overlap", *rates, "MB/s", 1)
    tracemalloc.start()
    tok.chunk(text)
    peak = len(text) + tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Row(
        "`chunk`, peak memory with the text", "prose", "4 times the text", peak / 1e6, 4 * len(text) / 1e6, "MB", 1
    )


def run() -> Iterator[Row]:
    yield from against_chonkie()
    yield from worst_cases()
