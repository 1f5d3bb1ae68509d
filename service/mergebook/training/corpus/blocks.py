"""A corpus as blocks. They are read one after another, and then turned into pieces on any thread."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, pairwise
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
from mergebook.tokenizer.texts import character_end, one_utf8, utf8
from mergebook.training.corpus.documents import Documents, in_batches
from mergebook.training.corpus.limits import BLOCK_BYTES, Limits
from mergebook.training.corpus.long_text import LongText
from mergebook.training.corpus.reader import Part, Reader, Rows, Text
from mergebook.training.corpus.source import Source
from mergebook.training.counts import ONCE_EACH
from mergebook.training.sample import Passages, leading_passages, passages_of
from mergebook.training.tally import Tally

_TALLY_BYTES_PER_PIECE = 12
_LONG_TEXT = 4 * BLOCK_BYTES  # Split whole, it would take several times its size.


class Counted(NamedTuple):
    text: bytes
    ends: Ints
    weights: Longs
    documents: int = 0
    size: int = 0
    skipped_rows: int = 0
    tallied_bytes: float = 0  # What a tally's counts stand for. Unlike text, they could overflow a sum.
    passages: Passages = ()  # For the sample. They are cut only if one is taken.


class Block(NamedTuple):
    pieces: Callable[[], Counted]
    copies: int = 1  # How many times it counts.
    file: tuple[int, str] = (0, "")  # Sorts as the files count: by source, and within an archive as in a folder.


_NOTHING = Counted(b"", np.empty(0, np.int32), ONCE_EACH)


class Blocks:
    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self._pipeline, self._limits = pipeline, limits
        self._preparer, self._splitter = Preparer(pipeline), Splitter(pipeline.splits)
        self._reader = Reader(limits, takes_tallies=True)

    def of_texts(self, weighted_texts: Iterable[tuple[str | bytes, int]]) -> Iterator[Block]:
        """Bytes are valid UTF-8."""
        for (weight, is_long), run in groupby(weighted_texts, lambda each: (each[1], len(each[0]) > _LONG_TEXT)):
            texts = (text for text, _ in run)
            if is_long:
                counts = (count for text in map(one_utf8, texts) for count in self._of_text(_slices(text), len(text)))
            else:
                counts = (partial(self._strings, batch) for batch in in_batches(texts, len))
            yield from (Block(count, weight) for count in counts)

    def of_sources(self, sources: Iterable[Source]) -> Iterator[Block]:
        for number, source in enumerate(sources):
            for part in self._reader.parts(source):
                file = number, part.name.replace("/", "\0")
                with at_place(part.name):
                    yield from (Block(count, source.weight, file) for count in self._of_part(part))

    def of_tally(self, tally: Tally) -> Block:
        tally.require_counted_with(self._pipeline, needs_sample=self._limits.sample_bytes > 0)
        pieces, totals = (tally.text, tally.ends, tally.counts), (tally.documents, tally.size, tally.skipped_rows)
        passages = ((passage.encode(), count) for passage, count in tally.sample or ())
        return Block(partial(Counted, *pieces, *totals, tally.piece_total(), passages))

    def _of_part(self, part: Part) -> Iterable[Callable[[], Counted]]:
        if isinstance(part, Rows):
            return [partial(self._rows, part)]
        if part.is_tally:
            return [self.of_tally(self._tally(part)).pieces]
        return self._of_text(part.blocks, self._limits.max_document_bytes)

    def _of_text(self, blocks: Iterator[bytes], max_held_bytes: int) -> Iterator[Callable[[], Counted]]:
        size, unsampled = 0, list[bytes]()

        def measured() -> Iterator[bytes]:
            nonlocal size
            for block in blocks:
                size += len(block)
                if self._limits.sample_bytes:
                    unsampled.append(block)
                yield block

        long_text = LongText(self._pipeline, self._preparer, self._splitter)
        for segments, stop in long_text.stretches(measured(), max_held_bytes):
            yield partial(self._pieces, segments, stop)
            passages, rest = leading_passages(b"".join(unsampled))
            unsampled[:] = [rest]
            if passages:
                yield partial(_NOTHING._replace, passages=[(passage, 1) for passage in passages])
        yield partial(_NOTHING._replace, documents=1, size=size, passages=passages_of(unsampled))

    def _tally(self, file: Text) -> Tally:
        limits, data = self._limits, bytearray()
        for block in file.blocks:
            data += block
            if len(data) > limits.max_piece_bytes + _TALLY_BYTES_PER_PIECE * limits.max_pieces + 8 * BLOCK_BYTES:
                raise TooLarge(f"The tally is too large for the limit of {limits.max_pieces} distinct pieces.")
        return Tally.from_bytes(bytes(data))

    def _strings(self, texts: list[str | bytes]) -> Counted:
        return self._documents(Documents(utf8(texts)))

    def _rows(self, rows: Rows) -> Counted:
        with at_place(rows.name):
            return self._documents(rows.read())

    def _documents(self, documents: Documents) -> Counted:
        texts, nulls = Joined.of(documents.texts), len(documents.nulls)
        segments = self._preparer.prepare(texts, "parse")
        counted = self._pieces(segments, len(segments.text))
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


def _slices(text: bytes) -> Iterator[bytes]:
    cuts = (character_end(text, at) for at in range(0, len(text) + BLOCK_BYTES, BLOCK_BYTES))
    return (text[start:end] for start, end in pairwise(cuts))
