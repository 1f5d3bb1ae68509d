"""Counts blocks on several threads. The tally is the one that a single thread would have made."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import NamedTuple

import numpy as np

from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import Ints, Longs
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.training.corpus.blocks import Block, Blocks
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.source import Source
from mergebook.training.counts import PieceCounter
from mergebook.training.sample import Sample
from mergebook.training.tally import MAX_CORPUS_BYTES, Tally


def count_texts(texts: Iterable[str], pipeline: Pipeline, limits: Limits, weights: list[int] | None = None) -> Tally:
    blocks = Blocks(pipeline, limits).of_texts(_with_weights(texts, weights))
    return require_text(count_blocks(blocks, pipeline, limits))


def _with_weights(texts: Iterable[str], weights: list[int] | None) -> Iterable[tuple[str, int]]:
    if weights is None:
        return zip(texts, repeat(1))
    texts = list(texts)
    if len(weights) != len(texts):
        raise Invalid(f"There are {len(weights)} `weights` for {len(texts)} `texts`. Give one for each.")
    return zip(texts, weights, strict=True)


def count_sources(sources: Iterable[Source], pipeline: Pipeline, limits: Limits) -> Tally:
    """Each source is read to its end before the next is taken."""
    return require_text(count_blocks(Blocks(pipeline, limits).of_sources(sources), pipeline, limits))


def require_text(tally: Tally) -> Tally:
    if not tally.size:
        raise Invalid("The corpus holds no text. Send at least one document that is not empty.", "empty_corpus")
    return tally


def count_blocks(blocks: Iterator[Block], pipeline: Pipeline, limits: Limits) -> Tally:
    counting = _Counting(blocks, limits)
    with ThreadPoolExecutor(limits.threads) as pool:
        futures = [pool.submit(counting.work) for _ in range(limits.threads)]
        try:
            shares = [share for future in futures if (share := future.result()).blocks]
        finally:
            counting.stopped = True
    if counting.failures:
        raise counting.failures[min(counting.failures)]
    sample = counting.sample.passages() if limits.sample_bytes else None
    pieces = shares[0].pieces if len(shares) == 1 else _united(shares, limits)
    return Tally(pipeline, counting.documents, counting.size, *pieces, counting.skipped_rows, sample)


class _Share(NamedTuple):
    """What one thread counted."""

    pieces: tuple[bytes, Ints, Longs]
    blocks: list[tuple[int, int, int]]  # A block's number, and the range of the pieces that were new in it.


class _Counting:
    """Threads take turns to read the next block, so no more are in memory than there are threads."""

    def __init__(self, blocks: Iterator[Block], limits: Limits) -> None:
        self._blocks, self._limits, self._lock = blocks, limits, threading.Lock()
        self._taken = self.documents = self.size = self.skipped_rows = 0
        self._tallied_bytes = 0.0
        self.failures: dict[int, Exception] = {}  # By block, so that the first fault in the corpus is reported.
        self.stopped = False
        self.sample = Sample(limits.sample_bytes)
        self._totals_lock = threading.Lock()

    def work(self) -> _Share:
        counter, blocks, number = PieceCounter(), [], 0
        try:
            while True:
                with self._lock:
                    number, self._taken = self._taken, self._taken + 1
                    block = None if self.stopped else next(self._blocks, None)
                if block is None:
                    break
                known = counter.distinct
                self._count(block, counter)
                if counter.distinct > known:
                    blocks.append((number, known, counter.distinct))
        except Exception as error:
            self.failures[number], self.stopped = error, True
        return _Share(counter.pieces(), blocks)

    def _count(self, block: Block, counter: PieceCounter) -> None:
        text, ends, weights, documents, size, skipped_rows, tallied_bytes, passages, copies = block()
        with self._totals_lock:
            self.documents += copies * documents
            self.size += copies * size
            self.skipped_rows += copies * skipped_rows
            self._tallied_bytes += copies * tallied_bytes
            if max(self.documents, self.size, self.skipped_rows, self._tallied_bytes) > MAX_CORPUS_BYTES:
                raise TooLarge(f"The tallies stand for more than {MAX_CORPUS_BYTES} bytes.")
            if self._limits.sample_bytes:
                self.sample.add(passages, copies)
        if copies > 1:
            weights = copies * weights if len(weights) else np.full(len(ends), copies, np.int64)
        counter.add(text, ends, weights)
        _check(counter, self._limits)


def _united(shares: list[_Share], limits: Limits) -> tuple[bytes, Ints, Longs]:
    """Replays each block's new pieces in the order of the corpus, with their final counts."""
    counter = PieceCounter(max((len(share.pieces[1]) for share in shares), default=0))
    for _, first, last, index in sorted(
        (*block, index) for index, share in enumerate(shares) for block in share.blocks
    ):
        text, ends, counts = shares[index].pieces
        counter.add(text, ends[:last], counts, first)
        _check(counter, limits)
    return counter.pieces()


def _check(counter: PieceCounter, limits: Limits) -> None:
    if counter.distinct > limits.max_pieces or counter.piece_bytes > limits.max_piece_bytes:
        raise TooLarge(
            f"The corpus has more than {limits.max_pieces} distinct pieces, or they total over "
            f"{limits.max_piece_bytes} bytes. Train on a sample, or use a pattern that makes shorter pieces.",
            "too_many_pieces",
        )
