"""Counts blocks on several threads. The tally is the one that a single thread would have made.

A tally lists its pieces in the order in which the corpus first has them. Blocks come in another order: threads take
turns, and an archive's files need not be sorted. So each run of blocks that do come in order is counted as a share,
which notes the pieces that were new in each block. Replaying those in the corpus's order unites the shares.
"""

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

_SMALL_SHARES, _SMALL_BYTES = 256, 4 << 20  # So many are gathered before any are united.
_Place = tuple[tuple[int, str], int]  # A block's file, and its number.


def count_texts(
    texts: Iterable[str | bytes], pipeline: Pipeline, limits: Limits, weights: list[int] | None = None
) -> Tally:
    if weights is not None:
        texts = list(texts)
        if len(weights) != len(texts):
            raise Invalid(f"There are {len(weights)} `weights` for {len(texts)} `texts`. Give one for each.")
    blocks = Blocks(pipeline, limits).of_texts(zip(texts, weights or repeat(1), strict=False))
    return require_text(count_blocks(blocks, pipeline, limits))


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
            shares = [share for future in futures for share in future.result() if share.news]
        finally:
            counting.stopped = True
    if counting.failures:
        raise counting.failures[min(counting.failures)]
    sample = counting.sample.passages() if limits.sample_bytes else None
    text, ends, counts, _ = _united(shares, limits)
    return Tally(pipeline, counting.documents, counting.size, text, ends, counts, counting.skipped_rows, sample)


class _Share(NamedTuple):
    text: bytes
    ends: Ints
    counts: Longs
    news: list[tuple[_Place, int, int]]  # For some blocks, the range of the pieces that were new there.

    @property
    def nbytes(self) -> int:
        return len(self.text) + self.ends.nbytes + self.counts.nbytes


class _Run:
    """Makes a share of blocks that come in the corpus's order."""

    def __init__(self, limits: Limits, expected: int = 0) -> None:
        self._limits, self._counter, self._news = limits, PieceCounter(expected), list[tuple[_Place, int, int]]()

    def add(self, place: _Place, text: bytes, ends: Ints, weights: Longs, done: int = 0) -> None:
        counter, limits, known = self._counter, self._limits, self._counter.distinct
        counter.add(text, ends, weights, done)
        if counter.distinct > known:
            self._news.append((place, known, counter.distinct))
        if counter.distinct > limits.max_pieces or counter.piece_bytes > limits.max_piece_bytes:
            raise TooLarge(
                f"The corpus has more than {limits.max_pieces} distinct pieces, or they total over "
                f"{limits.max_piece_bytes} bytes. Train on a sample, or use a pattern that makes shorter pieces.",
                "too_many_pieces",
            )

    def share(self) -> _Share:
        return _Share(*self._counter.pieces(), self._news)


def _united(shares: list[_Share], limits: Limits) -> _Share:
    if len(shares) == 1:
        return shares[0]
    run = _Run(limits, expected=max((len(share.ends) for share in shares), default=0))
    news = sorted((*new, index) for index, share in enumerate(shares) for new in share.news)
    for place, first, last, index in news:
        text, ends, counts, _ = shares[index]
        run.add(place, text, ends[:last], counts, first)
    return run.share()


class _Shares:
    """Unites shares as they come, so that their memory stays within a few times that of the whole count."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self.large, self.small = limits, list[_Share](), list[_Share]()

    def add(self, share: _Share) -> None:
        self.small.append(share)
        if len(self.small) < _SMALL_SHARES and sum(each.nbytes for each in self.small) < _SMALL_BYTES:
            return
        share, self.small = _united(self.small, self._limits), []
        while self.large and self.large[-1].nbytes <= 2 * share.nbytes:  # Each stays under half the one before.
            share = _united([self.large.pop(), share], self._limits)
        self.large.append(share)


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

    def work(self) -> list[_Share]:
        shares, run, file, number = _Shares(self._limits), _Run(self._limits), (0, ""), 0
        try:
            while True:
                with self._lock:
                    number, self._taken = self._taken, self._taken + 1
                    block = None if self.stopped else next(self._blocks, None)
                if block is None:
                    break
                if block.file < file:
                    shares.add(run.share())
                    run = _Run(self._limits)
                file = block.file
                run.add((file, number), *self._pieces(block))
        except Exception as error:
            self.failures[number], self.stopped = error, True
        return [*shares.large, *shares.small, run.share()]

    def _pieces(self, block: Block) -> tuple[bytes, Ints, Longs]:
        """A block's text, the ends of its pieces and their weights. The rest goes into the totals."""
        text, ends, weights, documents, size, skipped_rows, tallied_bytes, passages = block.pieces()
        copies = block.copies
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
        return text, ends, weights
