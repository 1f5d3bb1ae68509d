"""Turns pieces into ids, and keeps the cache of pieces that makes this fast."""

import threading

import numpy as np

from mergebook.errors import TooLarge
from mergebook.kernels.arrays import Bytes, Ints, aligned_longs, as_array, table_memory
from mergebook.kernels.pieces import cache, encode
from mergebook.kernels.pieces.keys import SHORT
from mergebook.kernels.pieces.short_text import encode_short, hold
from mergebook.kernels.split.scan import Automaton
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.models.merge_rules import merged_tokens, random_seed, rules_of, work_for
from mergebook.tokenizer.split.splitter import Pieces
from mergebook.tokenizer.table import Table

MIN_SLOTS, MAX_SLOTS = 1 << 12, 1 << 20
GROWTH = 4
TEXT_BYTES_PER_SLOT, IDS_PER_SLOT = 6, 2
MAX_RUN_BYTES = 32 << 20  # Merging takes 25 bytes of memory for each byte of a run that cannot be cut.


class Encoder:
    """One cache serves all threads, in turns, so memory does not grow with their number."""

    def __init__(self, table: Table, automaton: Automaton | None) -> None:
        self._table, self._automaton = table, automaton
        self._lock = threading.Lock()
        self._rules, self._work = rules_of(table), work_for()
        self._keys = np.empty(3 * encode.BATCH, np.int64)
        self._news = np.empty(encode.IDS + encode.NEW_BYTES + cache.INLINE_IDS, np.int32)
        self._usage = np.zeros(cache.MISSES + 1, np.int64)

        ordinary = table.token_lengths > 0
        ordinary[[token.id for token in table.pipeline.added_tokens]] = False
        ids = np.flatnonzero(ordinary).astype(np.int32)
        merged = merged_tokens(self._rules, table, ids)
        reached = (merged.counts() == 1) & (merged.ids[merged.ends - 1] == ids)
        # Only the cache knows these, so they are in it at all times.
        self._unmergeable = ids[~reached & (table.token_lengths[ids] > 1) & table.pipeline.whole_pieces]
        self._likely = np.concatenate([self._unmergeable, ids[reached]])[: max(MAX_SLOTS // 4, len(self._unmergeable))]
        self._start_cache(self._likely, min(1 << (16 * len(ids)).bit_length(), MAX_SLOTS))

    @property
    def nbytes(self) -> int:
        rules, held, work, *scratch = self._model
        return sum(getattr(part, "nbytes", 0) for part in (*rules, *held, *work, *scratch, self._likely))

    def encode(self, text: Bytes, pieces: Pieces, added_ids: Ints) -> Batch:
        """A row for each segment."""
        ids, id_ends = np.empty(len(text) + cache.INLINE_IDS, np.int32), np.empty(len(added_ids), np.int32)
        cursor, work = (0, 0, 0), None
        while cursor[0] < len(added_ids):
            with self._lock:
                if not self._usage[cache.FREE_SLOTS]:
                    self._make_room()
                model = self._model if work is None else self._model._replace(work=work)
                cursor, needed = encode.encode(model, text, *pieces, added_ids, ids, id_ends, cursor)
            if needed > MAX_RUN_BYTES:
                raise TooLarge(f"The text has a run of over {MAX_RUN_BYTES} bytes that cannot be split. Cut it up.")
            if needed:
                work = work_for(min(2 * needed, MAX_RUN_BYTES))  # Doubled, since the piece starts over each time.
        return Batch(ids[: cursor[2]], id_ends)

    def encode_short(self, text: bytes) -> Ints | None:
        """The ids of one plain text, or None if it takes more than one turn."""
        with self._lock:
            ids, finished = encode_short(self._held, text)
        return ids if finished else None

    def trim(self) -> None:
        with self._lock:
            self._start_cache(self._unmergeable)

    def take_cache_counts(self) -> tuple[int, int]:
        with self._lock:
            pieces, misses = self._usage[cache.PIECES :].tolist()
            self._usage[cache.PIECES :] = 0
        return max(pieces - misses, 0), misses

    def _make_room(self) -> None:
        """Grow the cache or, at its bound, start it afresh: the pieces that matter are soon back."""
        old = self._model.cache
        slots = len(old.slots) // cache.SLOT
        if slots >= MAX_SLOTS:
            old.slots.fill(0)
            self._seed_cache(self._likely)
            return
        text_used, ids_used = int(self._usage[cache.TEXT_USED]), int(self._usage[cache.IDS_USED])
        new = self._new_cache(min(slots * GROWTH, MAX_SLOTS), old.seed, text_used, ids_used)
        new.texts[:text_used], new.ids[:ids_used] = old.texts[:text_used], old.ids[:ids_used]
        cache.move_slots(old.slots, new.slots, old.seed)
        self._usage[cache.FREE_SLOTS] = _capacity(len(new.slots) // cache.SLOT) - _capacity(slots)

    def _start_cache(self, ids: Ints, slots: int = MIN_SLOTS) -> None:
        slots = max(slots, 1 << (2 * len(ids) + MIN_SLOTS // 2).bit_length())
        self._new_cache(slots, random_seed())
        self._seed_cache(ids)

    def _seed_cache(self, ids: Ints) -> None:
        """Its slots are empty."""
        empty, table = self._model.cache, self._table
        self._usage[: cache.PIECES] = _capacity(len(empty.slots) // cache.SLOT), 0, 0
        padded = np.pad(ids, (0, cache.INLINE_IDS))
        cache.remember_tokens(empty, as_array(table.token_bytes), table.token_spans(ids), padded)

    def _new_cache(self, slots: int, seed: int, text_bytes: int = 0, ids: int = 0) -> cache.Cache:
        """Beside its share, it has room for so many bytes and ids, and for the likely tokens that a restart brings."""
        lengths = self._table.token_lengths[self._likely]
        long = lengths[lengths > SHORT]
        text_bytes, ids = max(text_bytes, int(long.sum())), max(ids, len(long))
        new = cache.Cache(
            slots=aligned_longs(slots * cache.SLOT),
            texts=table_memory(slots * TEXT_BYTES_PER_SLOT + text_bytes),
            ids=table_memory(4 * (slots * IDS_PER_SLOT + ids)).view(np.int32),
            usage=self._usage,
            seed=seed,
        )
        self._model = encode.Model(self._rules, new, self._work, self._keys, self._news)
        if self._automaton:
            self._held = hold(self._automaton, self._model)
        return new


def _capacity(slots: int) -> int:
    return slots * 5 // 8
