"""From the parts of a corpus to blocks of ids. Threads parse and encode, and the blocks come back in order."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Literal, NamedTuple

import numpy as np

from mergebook.errors import Invalid, at_place
from mergebook.kernels.arrays import Ints
from mergebook.kernels.corpus.frames import FileIds, frame_documents
from mergebook.settings import usable_cores
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.pipeline import Special
from mergebook.tokenizer.segments import Segments
from mergebook.training.corpus.documents import Documents
from mergebook.training.corpus.limits import BLOCK_BYTES, Limits
from mergebook.training.corpus.long_text import LongText
from mergebook.training.corpus.reader import Part, Reader, Rows, Text
from mergebook.training.corpus.source import Source

IdType = Literal["uint16", "uint32"]

_BLOCKS_PER_THREAD = 2  # So that none waits for the reading.
# Up to so many threads get whole blocks and full piece caches. More share that memory, down to a least part each.
_ROOMY_THREADS = 4
_LEAST_BLOCK_BYTES = BLOCK_BYTES // 4  # With less, threads would mostly wait for the interpreter.
_MAX_DEFAULT_THREADS = 32  # More would wait for the one that reads and writes.
_NO_IDS = np.empty(0, np.int32)


class IdBlock(NamedTuple):
    ids: FileIds
    ends: Ints  # Of the documents that end in this block. A long one reaches over several.
    nulls: int = 0


Task = Callable[[TokenizerCore], IdBlock]


class CorpusEncoder:
    """Give it the parts of its own `reader`, whose blocks suit the number of threads."""

    def __init__(
        self,
        core: TokenizerCore,
        special: Special,
        add_template: bool,
        eot_id: int | None = None,
        dtype: IdType = "uint32",
        threads: int | None = None,
    ) -> None:
        self._core, self._special, self._dtype = core, special, np.dtype(dtype)
        pipeline = core.table.pipeline
        before, after = (pipeline.bos_ids, pipeline.eos_ids) if add_template else ((), ())
        if eot_id is not None and after[-1:] != (eot_id,):
            after = (*after, eot_id)
        self._before, self._after = np.array(before, np.int32), np.array(after, np.int32)
        self._require_fit(np.array(before + after, np.int32))
        threads = threads or min(usable_cores(), _MAX_DEFAULT_THREADS)
        shares = math.ceil(threads / _ROOMY_THREADS)
        self.reader = Reader(Limits(block_bytes=max(BLOCK_BYTES // shares, _LEAST_BLOCK_BYTES)))
        # Threads that shared a cache would take turns. Beyond the roomy ones, they get half the usual room.
        sharers = threads if shares == 1 else 2 * threads
        self._cores = [core, *(core.with_own_cache(sharers) for _ in range(threads - 1))]

    def blocks(self, parts: Iterable[Part]) -> Iterator[IdBlock]:
        idle = self._cores[::-1]

        def run(name: str, task: Task) -> IdBlock:
            core = idle.pop()
            try:
                with at_place(name):
                    return task(core)
            finally:
                idle.append(core)

        pending: deque[Future[IdBlock]] = deque()
        with ThreadPoolExecutor(len(self._cores)) as pool:
            for name, task in self._tasks(parts):
                pending.append(pool.submit(run, name, task))
                while pending and (pending[0].done() or len(pending) > _BLOCKS_PER_THREAD * len(self._cores)):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def count(self, source: Source) -> int:
        return sum(len(block.ids) for block in self.blocks(self.reader.parts(source)))

    def _tasks(self, parts: Iterable[Part]) -> Iterator[tuple[str, Task]]:
        for part in parts:
            with at_place(part.name):
                tasks = [partial(self._rows, part)] if isinstance(part, Rows) else self._tasks_of_text(part)
                yield from ((part.name, task) for task in tasks)

    def _tasks_of_text(self, text: Text) -> Iterator[Task]:
        opening = list(islice(text.blocks, 2))
        if len(opening) < 2:
            yield partial(self._documents, Documents([b"".join(opening)]))
            return
        yield lambda _: IdBlock(self._before.astype(self._dtype), _NO_IDS)
        long_text = LongText(self._core.table.pipeline, self._core.preparer, self._core.splitter, self._special)
        for segments, stop in long_text.stretches(chain(opening, text.blocks), Limits().max_document_bytes):
            yield partial(self._stretch, long_text.place, segments, stop)
        yield lambda _: IdBlock(self._after.astype(self._dtype), np.array([len(self._after)], np.int32))

    def _rows(self, rows: Rows, core: TokenizerCore) -> IdBlock:
        return self._documents(rows.read(), core)

    def _documents(self, documents: Documents, core: TokenizerCore) -> IdBlock:
        batch = self._encode(documents, core)
        self._require_fit(batch.ids)
        is_null = np.zeros(len(batch.ends), np.uint8)
        is_null[list(documents.nulls)] = 1
        frames = np.cumsum(is_null == 0, dtype=np.int32) * (len(self._before) + len(self._after))
        framed = np.empty(len(batch.ids) + frames.max(initial=0), self._dtype)
        frame_documents(*batch, is_null, self._before, self._after, framed)
        return IdBlock(framed, batch.ends + frames, len(documents.nulls))

    def _encode(self, documents: Documents, core: TokenizerCore) -> Batch:
        try:
            return core.encode_utf8(documents.texts, self._special)
        except Invalid:
            # A place in a block means nothing to the user, so the row is looked for.
            for row, text in zip(documents.rows, documents.texts, strict=False):
                with at_place(f"Row {row}"):
                    core.encode_utf8([text], self._special)
            raise

    def _stretch(self, place: str, segments: Segments, stop: int, core: TokenizerCore) -> IdBlock:
        with at_place(place):
            batch, spans = core.encode_segments_with_spans(segments)
        ids = batch.ids[spans[:, 0] < stop]
        self._require_fit(ids)
        return IdBlock(ids.astype(self._dtype), _NO_IDS)

    def _require_fit(self, ids: Ints) -> None:
        most = np.iinfo(self._dtype).max
        if self._core.table.vocab_size > most + 1 and ids.max(initial=0) > most:
            raise Invalid(f"Id {ids.max()} does not fit {self._dtype}. Set `dtype` to uint32.")
