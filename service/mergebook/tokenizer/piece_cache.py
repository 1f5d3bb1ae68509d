"""Turns pieces into ids, and remembers them: most pieces of a text have been seen before."""

import math
import os
import threading
from collections.abc import Callable
from weakref import WeakSet

import numpy as np

from mergebook.cancellation import checkpoint
from mergebook.kernels.arrays import Bytes, Ints, aligned_longs, as_array, random_seed, table_memory
from mergebook.kernels.entry import Held, entry_point
from mergebook.kernels.layout import MAX_TOKEN_BYTES
from mergebook.kernels.pieces import cache, encode, look_up
from mergebook.kernels.pieces.keys import SHORT
from mergebook.kernels.pieces.short_text import Stages
from mergebook.tokenizer.footprint import footprint
from mergebook.tokenizer.models.model import PieceModel
from mergebook.tokenizer.split.splitter import Pieces
from mergebook.tokenizer.table import Table

MIN_SLOTS, MAX_SLOTS = 1 << 12, 1 << 20
GROWTH = 4
# The caches of threads that work together have the room of so many full ones, but each at least 1/16 of one.
FULL_CACHES, MAX_SHARES = 4, 16
SPARE_IDS = cache.INLINE_IDS
TEXT_BYTES_PER_SLOT, IDS_PER_SLOT = 6, 2

ShortKernel = Callable[..., Ints | None]


class Seeds:
    """The tokens that are their own encoding. A cache starts with as many as suit its size, the lowest ids first."""

    def __init__(self, table: Table, model: PieceModel) -> None:
        self.table = table
        ordinary = table.token_lengths > 0
        ordinary[[token.id for token in table.pipeline.added_tokens]] = False
        ids = np.flatnonzero(ordinary).astype(np.int32)
        encoded = model.encode(as_array(table.token_bytes), model.text_spans(table, ids))
        reached = encoded.counts() == 1
        reached[reached] = encoded.ids[encoded.ends[reached] - 1] == ids[reached]
        whole = model.whole_tokens(ids[~reached])
        self.required = len(whole)  # Only the cache knows these, so they are in it at all times.
        self.ids = np.concatenate([whole, ids[reached]])

    def fitting(self, slots: int) -> Ints:
        return self.ids[: max(slots // 4, self.required)]


class PieceCache:
    """Serves all its threads in short turns, so memory does not grow with their number."""

    def __init__(self, model: PieceModel, seeds: Seeds, stages: Stages | None, small: bool, threads: int = 1) -> None:
        """`threads` is how many work together, each with a cache of its own."""
        self._model, self._seeds, self._stages = model, seeds, stages
        self._most_slots = MAX_SLOTS // min(1 << ((threads - 1) // FULL_CACHES).bit_length(), MAX_SHARES)
        self._least_slots = max(MIN_SLOTS, 1 << (2 * seeds.required + MIN_SLOTS // 2).bit_length())
        self._usage = np.zeros(cache.MISSES + 1, np.int64)
        self._counted = 0, 0
        self.max_bytes = math.inf  # It does not grow past this.
        self._entry_points: dict[object, ShortKernel] = {}  # None is compiled before it is needed.
        self._lock = threading.Lock()
        news = np.empty(encode.IDS + encode.NEW_BYTES + cache.INLINE_IDS, np.int32)
        self._scratch = model.new_work(MAX_TOKEN_BYTES), _new_findings(), news
        self._start(0 if small else min(1 << (16 * len(seeds.ids)).bit_length(), self._most_slots))
        _ALL.add(self)

    def encode(self, text: Bytes, pieces: Pieces, added_ids: Ints, ids: Ints, id_ends: Ints, count: int) -> int:
        """Appends to the `count` ids that are there, and returns the new count. `id_ends` gets one for each segment.

        `ids` has room for one id a byte, and SPARE_IDS more.
        """
        segment = piece = 0
        while True:
            checkpoint()
            with self._lock:
                if not self._usage[cache.FREE_SLOTS]:
                    self._make_room()
                cursor = segment, piece, count
                segment, piece, count = encode.encode(self._space, text, *pieces, added_ids, ids, id_ends, cursor)
            if segment == len(added_ids):
                return count
            next_piece = text[pieces.ends[piece - 1] if piece else 0 : pieces.ends[piece]]
            if len(next_piece) > MAX_TOKEN_BYTES:
                piece, count = piece + 1, count + self._model.encode_long(next_piece, ids[count:])

    def in_one_call(self, kernel: ShortKernel, *arguments: object) -> Ints | None:
        """Runs a kernel of `short_text.py`. Its arguments always have the same types."""
        with self._lock:
            if kernel not in self._entry_points:
                self._entry_points[kernel] = entry_point(kernel, self._held, *arguments)
            return self._entry_points[kernel](self._held.address, *arguments)

    def take_counts(self) -> tuple[int, int]:
        """Hits and misses since the last call. It waits for no turn, so a turn's pieces may come in the next call."""
        pieces, misses = self._usage[cache.PIECES :].tolist()
        hits = max(pieces - misses, self._counted[0])
        (earlier_hits, earlier_misses), self._counted = self._counted, (hits, misses)
        return hits - earlier_hits, misses - earlier_misses

    def recover_from_fork(self) -> None:
        """A thread that had its turn during the fork is gone, and may have left a slot half written."""
        if self._lock.locked():
            self._lock = threading.Lock()
            self._start(0)

    def _make_room(self) -> None:
        """Grow the cache or, at its bound, start it afresh: the pieces that matter are soon back."""
        old = self._space.cache
        slots = len(old.slots) // cache.SLOT
        if slots >= self._most_slots or self.nbytes * GROWTH > self.max_bytes:
            old.slots.fill(0)
            self._usage[: cache.PIECES] = _capacity(slots), 0, 0
        else:
            text_used, ids_used = int(self._usage[cache.TEXT_USED]), int(self._usage[cache.IDS_USED])
            larger = min(slots * GROWTH, self._most_slots)
            new = self._allocate(larger, old.seed, text_used, ids_used)
            new.texts[:text_used], new.ids[:ids_used] = old.texts[:text_used], old.ids[:ids_used]
            cache.move_slots(old.slots, new.slots, old.seed)
            self._usage[cache.FREE_SLOTS] = _capacity(larger) - _capacity(slots)
            self._use(new)
        self._sow()

    def _start(self, slots: int) -> None:
        slots = max(slots, self._least_slots)
        self._use(self._allocate(slots, random_seed()))
        self._usage[: cache.PIECES] = _capacity(slots), 0, 0
        self._sow()

    def _sow(self) -> None:
        current, table = self._space.cache, self._seeds.table
        ids = self._seeds.fitting(len(current.slots) // cache.SLOT)
        padded = np.pad(ids, (0, cache.INLINE_IDS))
        cache.remember_tokens(current, as_array(table.token_bytes), self._model.text_spans(table, ids), padded)

    def _allocate(self, slots: int, seed: int, text_bytes: int = 0, ids: int = 0) -> cache.Cache:
        """Beside its share, it has room for so many bytes and ids, and for its seeds."""
        lengths = self._seeds.table.token_lengths[self._seeds.fitting(slots)]
        long = lengths[lengths > SHORT]
        return cache.Cache(
            slots=aligned_longs(slots * cache.SLOT),
            texts=table_memory(slots * TEXT_BYTES_PER_SLOT + text_bytes + int(long.sum())),
            ids=table_memory(4 * (slots * IDS_PER_SLOT + ids + len(long))).view(np.int32),
            usage=self._usage,
            seed=seed,
        )

    def _use(self, new: cache.Cache) -> None:
        work, found, news = self._scratch
        self._space = encode.Workspace(self._model.tables, work, new, found, news)
        self.nbytes = footprint(new, self._scratch)
        if self._stages:
            self._held = Held((self._stages, self._space))


def _new_findings() -> look_up.Findings:
    return look_up.Findings(
        keys=np.empty(2 * look_up.ROUND, np.int64),
        homes=np.empty(look_up.ROUND, np.int64),
        ids=np.empty(cache.INLINE_IDS * (look_up.BATCH + 1), np.int32),
        places=np.empty(look_up.BATCH + 1, np.int32),
        doubts=np.empty(look_up.DOUBT * look_up.MAX_DOUBTS, np.int64),
    )


def _capacity(slots: int) -> int:
    return slots * 5 // 8


def _recover_all() -> None:
    for piece_cache in list(_ALL):
        piece_cache.recover_from_fork()


_ALL = WeakSet[PieceCache]()
os.register_at_fork(after_in_child=_recover_all)
