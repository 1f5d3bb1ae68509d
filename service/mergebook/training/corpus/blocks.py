"""A corpus as blocks. They are read one after another, and then turned into pieces on any thread."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mergebook.errors import TooLarge
from mergebook.kernels.arrays import Ints, Longs
from mergebook.kernels.layout import PLAIN
from mergebook.tokenizer.core import utf8
from mergebook.tokenizer.joined import Joined
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.split.splitter import Splitter
from mergebook.training.corpus.documents import Documents
from mergebook.training.corpus.limits import BLOCK_BYTES, Limits
from mergebook.training.corpus.long_text import LongText
from mergebook.training.corpus.reader import Reader, Rows, TallyFile, Text
from mergebook.training.corpus.source import Source, naming
from mergebook.training.counts import ONCE_EACH
from mergebook.training.tally import Tally

_TALLY_BYTES_PER_PIECE = 12


class Counted(NamedTuple):
    text: bytes
    ends: Ints
    weights: Longs
    documents: int = 0
    size: int = 0
    skipped_rows: int = 0
    tallied_bytes: float = 0  # What a tally's counts stand for. Unlike text, they could overflow a sum.


Block = Callable[[], Counted]


class Blocks:
    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self._pipeline, self._limits = pipeline, limits
        self._preparer, self._splitter = Preparer(pipeline), Splitter(pipeline.splits)
        self._reader = Reader(limits)

    def of_texts(self, texts: Iterable[str]) -> Iterator[Block]:
        def documents(batch: list[str]) -> Block:
            return partial(self._documents, Rows("", lambda: Documents(utf8(batch), (), 0)))

        batch, size = [], 0
        for text in texts:
            batch.append(text)
            size += len(text) + 1
            if size >= BLOCK_BYTES:
                yield documents(batch)
                batch, size = [], 0
        yield documents(batch)

    def of_sources(self, sources: Iterable[Source]) -> Iterator[Block]:
        for source in sources:
            for part in self._reader.parts(source):
                with naming(part.name):
                    if isinstance(part, Rows):
                        yield partial(self._documents, part)
                    elif isinstance(part, Text):
                        yield from self._of_text(part)
                    else:
                        yield self._of_tally_file(part)

    def of_tally(self, tally: Tally) -> Block:
        tally.require_pipeline(self._pipeline)
        pieces = tally.text, tally.ends, tally.counts
        return partial(Counted, *pieces, tally.documents, tally.size, tally.skipped_rows, tally.piece_total())

    def _of_text(self, text: Text) -> Iterator[Block]:
        size = 0

        def measured() -> Iterator[bytes]:
            nonlocal size
            for block in text.blocks:
                size += len(block)
                yield block

        long_text = LongText(self._pipeline, self._preparer, self._splitter)
        for segments, stop in long_text.stretches(measured(), self._limits.max_document_bytes):
            yield partial(self._pieces, segments, stop)
        yield partial(Counted, b"", np.empty(0, np.int32), ONCE_EACH, 1, size)

    def _of_tally_file(self, file: TallyFile) -> Block:
        limits, data = self._limits, bytearray()
        for block in file.blocks:
            data += block
            if len(data) > limits.max_piece_bytes + _TALLY_BYTES_PER_PIECE * limits.max_pieces + 8 * BLOCK_BYTES:
                raise TooLarge(f"The tally is too large for the limit of {limits.max_pieces} distinct pieces.")
        return self.of_tally(Tally.from_bytes(bytes(data)))

    def _documents(self, rows: Rows) -> Counted:
        with naming(rows.name):
            documents = rows.read()
            texts = Joined.of(documents.texts)
            segments = self._preparer.prepare(texts, "parse")
            counted = self._pieces(segments, len(segments.text))
        nulls = documents.nulls
        return counted._replace(documents=len(texts) - nulls, size=len(texts.text), skipped_rows=nulls)

    def _pieces(self, segments: Segments, stop: int) -> Counted:
        ends, totals = self._splitter.split(segments)
        weights, is_added = ONCE_EACH, segments.added_ids != PLAIN
        if is_added.any():
            weights = np.ones(len(ends), np.int64)
            weights[totals[is_added] - 1] = 0
        return Counted(segments.text, ends[: ends.searchsorted(np.int32(stop), "right")], weights)
