"""A corpus as blocks. They are read one after another, and then turned into pieces on any thread."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from mergebook.errors import TooLarge, at_place
from mergebook.kernels.arrays import Ints, Longs
from mergebook.kernels.layout import PLAIN
from mergebook.tokenizer.joined import Joined
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.split.splitter import Splitter
from mergebook.tokenizer.texts import utf8
from mergebook.training.corpus.documents import Documents
from mergebook.training.corpus.limits import BLOCK_BYTES, Limits
from mergebook.training.corpus.long_text import LongText
from mergebook.training.corpus.reader import Reader, Rows, TallyFile, Text
from mergebook.training.corpus.source import Source
from mergebook.training.counts import ONCE_EACH
from mergebook.training.sample import Passages, leading_passages, passages_of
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
    passages: Passages = ()  # For the sample. They are cut only if one is taken.
    copies: int = 1  # How many times all of this counts.


Block = Callable[[], Counted]

_NOTHING = Counted(b"", np.empty(0, np.int32), ONCE_EACH)


class Blocks:
    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self._pipeline, self._limits = pipeline, limits
        self._preparer, self._splitter = Preparer(pipeline), Splitter(pipeline.splits)
        self._reader = Reader(limits)

    def of_texts(self, weighted_texts: Iterable[tuple[str, int]]) -> Iterator[Block]:
        for weight, run in groupby(weighted_texts, key=itemgetter(1)):
            yield from _copied(self._of_strings(text for text, _ in run), weight)

    def of_sources(self, sources: Iterable[Source]) -> Iterator[Block]:
        for source in sources:
            yield from _copied(self._of_source(source), source.weight)

    def of_tally(self, tally: Tally) -> Block:
        tally.require_counted_with(self._pipeline, needs_sample=self._limits.sample_bytes > 0)
        pieces, totals = (tally.text, tally.ends, tally.counts), (tally.documents, tally.size, tally.skipped_rows)
        passages = ((passage.encode(), count) for passage, count in tally.sample or ())
        return partial(Counted, *pieces, *totals, tally.piece_total(), passages)

    def _of_strings(self, texts: Iterable[str]) -> Iterator[Block]:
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

    def _of_source(self, source: Source) -> Iterator[Block]:
        for part in self._reader.parts(source):
            with at_place(part.name):
                if isinstance(part, Rows):
                    yield partial(self._documents, part)
                elif isinstance(part, Text):
                    yield from self._of_text(part)
                else:
                    yield self._of_tally_file(part)

    def _of_text(self, text: Text) -> Iterator[Block]:
        size, unsampled = 0, list[bytes]()

        def measured() -> Iterator[bytes]:
            nonlocal size
            for block in text.blocks:
                size += len(block)
                if self._limits.sample_bytes:
                    unsampled.append(block)
                yield block

        long_text = LongText(self._pipeline, self._preparer, self._splitter)
        for segments, stop in long_text.stretches(measured(), self._limits.max_document_bytes):
            yield partial(self._pieces, segments, stop)
            passages, rest = leading_passages(b"".join(unsampled))
            unsampled[:] = [rest]
            if passages:
                yield partial(_NOTHING._replace, passages=[(passage, 1) for passage in passages])
        yield partial(_NOTHING._replace, documents=1, size=size, passages=passages_of(unsampled))

    def _of_tally_file(self, file: TallyFile) -> Block:
        limits, data = self._limits, bytearray()
        for block in file.blocks:
            data += block
            if len(data) > limits.max_piece_bytes + _TALLY_BYTES_PER_PIECE * limits.max_pieces + 8 * BLOCK_BYTES:
                raise TooLarge(f"The tally is too large for the limit of {limits.max_pieces} distinct pieces.")
        return self.of_tally(Tally.from_bytes(bytes(data)))

    def _documents(self, rows: Rows) -> Counted:
        with at_place(rows.name):
            documents = rows.read()
            texts = Joined.of(documents.texts)
            segments = self._preparer.prepare(texts, "parse")
            counted = self._pieces(segments, len(segments.text))
        nulls = documents.nulls
        return counted._replace(
            documents=len(texts) - nulls, size=len(texts.text), skipped_rows=nulls, passages=passages_of(texts)
        )

    def _pieces(self, segments: Segments, stop: int) -> Counted:
        ends, totals = self._splitter.split(segments)
        weights, is_added = ONCE_EACH, segments.added_ids != PLAIN
        if is_added.any():
            weights = np.ones(len(ends), np.int64)
            weights[totals[is_added] - 1] = 0
        return Counted(segments.text, ends[: ends.searchsorted(np.int32(stop), "right")], weights)


def _copied(blocks: Iterator[Block], copies: int) -> Iterator[Block]:
    def copied(block: Block) -> Counted:
        return block()._replace(copies=copies)

    return (partial(copied, block) for block in blocks)
