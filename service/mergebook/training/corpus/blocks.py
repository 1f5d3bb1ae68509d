"""A corpus as blocks. They are read one after another, and then turned into pieces on any thread."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from mergebook.errors import Problem, TooLarge
from mergebook.kernels.arrays import Ints, Longs
from mergebook.kernels.layout import PLAIN
from mergebook.tokenizer.core import utf8
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.split.splitter import Splitter
from mergebook.training.corpus import jsonl
from mergebook.training.corpus.limits import BLOCK_BYTES, Limits
from mergebook.training.corpus.long_text import LongText
from mergebook.training.corpus.source import Source
from mergebook.training.counts import ONCE_EACH
from mergebook.training.tally import Tally

_TALLY_BYTES_PER_PIECE = 12


class Counted(NamedTuple):
    text: bytes
    ends: Ints
    weights: Longs
    documents: int
    size: int
    tallied_bytes: float = 0  # What a tally's counts stand for. Unlike text, they could overflow a sum.


Block = Callable[[], Counted]


class Blocks:
    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self._pipeline, self._limits = pipeline, limits
        self._preparer, self._splitter = Preparer(pipeline), Splitter(pipeline.splits)
        self._bytes_read = 0

    def of_texts(self, texts: Iterable[str]) -> Iterator[Block]:
        batch, size = [], 0
        for text in texts:
            batch.append(text)
            size += len(text) + 1
            if size >= BLOCK_BYTES:
                yield partial(self._documents, batch)
                batch, size = [], 0
        yield partial(self._documents, batch)

    def of_sources(self, sources: Iterable[Source]) -> Iterator[Block]:
        readers = {"text": self._of_text, "jsonl": self._of_jsonl, "tally": self._of_tally}
        for source in sources:
            with _naming(source):
                yield from readers[source.format](source)

    def of_tally(self, tally: Tally) -> Block:
        tally.require_pipeline(self._pipeline)
        return partial(Counted, tally.text, tally.ends, tally.counts, tally.documents, tally.size, tally.piece_total())

    def _of_text(self, source: Source) -> Iterator[Block]:
        before, blocks = self._bytes_read, self._metered(source.utf8_blocks())
        long_text = LongText(self._pipeline, self._preparer, self._splitter)
        for segments, stop in long_text.stretches(blocks, self._limits.max_document_bytes):
            yield partial(self._pieces, segments, stop)
        yield partial(Counted, b"", np.empty(0, np.int32), ONCE_EACH, 1, self._bytes_read - before)

    def _of_jsonl(self, source: Source) -> Iterator[Block]:
        def parse(first_line: int, lines: bytes) -> Counted:
            with _naming(source):
                return self._documents(jsonl.documents_of(lines, source.text_field, first_line))

        for lines in jsonl.whole_lines(self._metered(source.utf8_blocks()), self._limits.max_document_bytes):
            yield partial(parse, *lines)

    def _of_tally(self, source: Source) -> Iterator[Block]:
        limits, data = self._limits, bytearray()
        for block in self._metered(source.blocks()):
            data += block
            if len(data) > limits.max_piece_bytes + _TALLY_BYTES_PER_PIECE * limits.max_pieces + 8 * BLOCK_BYTES:
                raise TooLarge(f"The tally is too large for the limit of {limits.max_pieces} distinct pieces.")
        yield self.of_tally(Tally.from_bytes(bytes(data)))

    def _metered(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            self._bytes_read += len(block)
            if self._bytes_read > self._limits.max_bytes:
                raise TooLarge(
                    f"The corpus expands to over {self._limits.max_bytes} bytes. Count it with `mergebook tally`."
                )
            yield block

    def _documents(self, texts: list[str]) -> Counted:
        documents = utf8(texts)
        segments = self._preparer.prepare(documents, "parse")
        return self._pieces(segments, len(segments.text), len(documents), sum(map(len, documents)))

    def _pieces(self, segments: Segments, stop: int, documents: int = 0, size: int = 0) -> Counted:
        ends, totals = self._splitter.split(segments)
        weights, is_added = ONCE_EACH, segments.added_ids != PLAIN
        if is_added.any():
            weights = np.ones(len(ends), np.int64)
            weights[totals[is_added] - 1] = 0
        return Counted(segments.text, ends[: ends.searchsorted(np.int32(stop), "right")], weights, documents, size)


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        if not source.name:
            raise
        raise type(problem)(f"{source.name}: {problem.detail}", problem.code) from None
