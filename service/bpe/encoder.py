"""Turns pieces into ids, and keeps the cache of pieces that makes this fast."""

import threading

import numpy as np

from service.bpe.arrays import Ints, aligned_longs, as_array
from service.bpe.batch import Batch
from service.bpe.kernels import cache, encode
from service.bpe.kernels.keys import SHORT
from service.bpe.kernels.vocabulary import reached_by_merging
from service.bpe.rules import joinable_bytes, random_seed, rules_of
from service.bpe.splitter import Pieces
from service.bpe.table import Table

MIN_SLOTS, MAX_SLOTS = 1 << 12, 1 << 20
SPILL_BYTES_PER_SLOT = 20
GROWTH = 4


class Encoder:
    """One cache serves all threads, in turns, so memory does not grow with their number."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._lock = threading.Lock()
        self._rules, self._joinable = rules_of(table), joinable_bytes(table)
        self._pieces = self._misses = 0

        added = [token.id for token in table.pipeline.added_tokens]
        ordinary = table.token_lengths > 1
        ordinary[added] = False
        ids = np.flatnonzero(ordinary).astype(np.int32)
        reached = reached_by_merging(self._rules, as_array(table.token_bytes), table.token_ends, ids)
        # Only the cache knows these, so they are in it at all times.
        self._unmergeable = ids[~reached] if table.pipeline.whole_pieces else ids[:0]
        self._likely = np.concatenate([self._unmergeable, ids[reached][: MAX_SLOTS // 4]])
        self._start_cache(self._likely)

    @property
    def nbytes(self) -> int:
        rules, joinable, (slots, spill, *_) = self._model
        arrays = (rules.pairs, rules.outcomes, rules.character_ids, joinable, slots, spill, self._likely)
        return sum(array.nbytes for array in arrays)

    def encode(self, text: bytes, pieces: Pieces, added_ids: Ints) -> Batch:
        """A row for each segment."""
        ids, id_ends = np.empty(len(text) + cache.INLINE_IDS, np.int32), np.empty(len(added_ids), np.int32)
        array, cursor = as_array(text), (0, 0, 0)
        while cursor[0] < len(added_ids):
            with self._lock:
                if not self._model.cache.usage[cache.FREE_SLOTS]:
                    self._make_room()
                done = cursor[1]
                cursor = encode.encode(self._model, array, *pieces, added_ids, ids, id_ends, cursor)
                self._pieces += cursor[1] - done
        return Batch(ids[: cursor[2]], id_ends)

    def trim(self) -> None:
        with self._lock:
            self._collect_misses()
            self._start_cache(self._unmergeable)

    def take_cache_counts(self) -> tuple[int, int]:
        with self._lock:
            self._collect_misses()
            counts = self._pieces - self._misses, self._misses
            self._pieces = self._misses = 0
        return counts

    def _collect_misses(self) -> None:
        usage = self._model.cache.usage
        self._misses += int(usage[cache.MISSES])
        usage[cache.MISSES] = 0

    def _make_room(self) -> None:
        """Grow the cache or, at its bound, start it afresh: the pieces that matter are soon back."""
        self._collect_misses()
        old = self._model.cache
        slots = len(old.slots) // cache.SLOT
        if slots >= MAX_SLOTS:
            self._start_cache(self._likely, slots)
            return
        slots = min(slots * GROWTH, MAX_SLOTS)
        used = old.usage[cache.SPILL_USED]
        new = self._new_cache(slots, len(old.spill), old.seed)
        new.spill[:used], new.usage[cache.SPILL_USED] = old.spill[:used], used
        cache.move_slots(old.slots, new)

    def _start_cache(self, ids: Ints, slots: int = MIN_SLOTS) -> None:
        table = self._table
        lengths = table.token_lengths[ids]
        spilled = int((lengths[lengths > SHORT] + 4).sum())
        new = self._new_cache(max(slots, 1 << (2 * len(ids) + MIN_SLOTS // 2).bit_length()), spilled, random_seed())
        cache.remember_tokens(new, as_array(table.token_bytes), table.token_ends, np.pad(ids, (0, cache.INLINE_IDS)))

    def _new_cache(self, slots: int, spilled: int, seed: int) -> cache.Cache:
        spill = np.empty(max(slots * SPILL_BYTES_PER_SLOT, spilled + MIN_SLOTS * SPILL_BYTES_PER_SLOT), np.uint8)
        new = cache.Cache(aligned_longs(slots * cache.SLOT, 0), spill, np.array([slots * 5 // 8, 0, 0]), seed)
        self._model = encode.Model(self._rules, self._joinable, new)
        return new
