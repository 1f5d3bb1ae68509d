"""The tokenizers that one process keeps in memory, within a budget of bytes."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from mergebook.answers.models import ModelRecord
from mergebook.cancellation import reserve
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition

# What a load takes beyond the model. Capped, since a costlier request would run in a helper, and its load be lost.
_LOADING_BYTES_PER_ID, _MOST_LOADING_BYTES = 256, 30 << 20
_IDLE_SECONDS = 10
_SHORT_SECONDS = 60  # How long memory counts as short after the budget was passed.


@dataclass(slots=True)
class _Entry:
    tokenizer: TokenizerCore
    last_used: float = 0


class LoadedTokenizers:
    """Equal models share their tables, whoever owns them.

    Each team has a piece cache of its own: from the speed of a shared one, it could tell which words others had sent.
    """

    def __init__(self, read_definition: Callable[[ModelRecord], Definition], budget_bytes: int) -> None:
        self._read_definition = read_definition
        self._budget_bytes = budget_bytes
        self._models: dict[str, _Entry] = {}  # By fingerprint. These encode nothing themselves.
        self._caches: dict[tuple[str, str], _Entry] = {}  # By fingerprint and team.
        self._cache_share, self._short_until = math.inf, 0.0
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()  # Held only for bookkeeping.
        # A burst of requests for one model loads it once, and requests for other models do not wait for that.
        self._loading = WeakValueDictionary[str, threading.Lock]()

    def get(self, record: ModelRecord, team: str) -> TokenizerCore:
        """`team` is the caller's."""
        entry = self._caches.get((record.fingerprint, team)) or self._add(record, team)
        entry.last_used = time.monotonic()
        return entry.tokenizer

    def __len__(self) -> int:
        return len(self._models)

    @property
    def nbytes(self) -> int:
        shared = sum(entry.tokenizer.nbytes for entry in list(self._models.values()))
        return shared + sum(entry.tokenizer.cache_nbytes for entry in list(self._caches.values()))

    def keep_to_budget(self) -> None:
        """Piece caches go first, since they refill as text comes, while a load reads the database.

        The tokenizer used last stays whole, even if it alone is over the budget.
        """
        with self._lock:
            excess = self.nbytes - self._budget_bytes
            self._limit_caches(excess > 0)
            if excess <= 0:
                return
            caches = sorted(self._caches.items(), key=lambda item: item[1].last_used)
            for (fingerprint, _), entry in caches:
                self._models[fingerprint].last_used = entry.last_used
            for key, entry in caches[:-1]:
                if excess > 0:
                    excess -= entry.tokenizer.cache_nbytes
                    self._collect(self._caches.pop(key))
            for fingerprint, entry in sorted(self._models.items(), key=lambda item: item[1].last_used):
                if excess > 0 and fingerprint != caches[-1][0][0]:
                    excess -= entry.tokenizer.nbytes
                    self._counts["model_unloads"] += 1
                    del self._models[fingerprint]

    def take_counts(self) -> Counter[str]:
        """Loads, unloads, and piece cache hits and misses, since the last call."""
        with self._lock:
            for entry in self._caches.values():
                self._collect(entry)
            counts, self._counts = self._counts, Counter()
        return counts

    def _limit_caches(self, is_over_budget: bool) -> None:
        """While memory is short, the caches in use get equal shares. Else each would grow only to push out another."""
        now = time.monotonic()
        if is_over_budget:
            in_use = sum(entry.last_used > now - _IDLE_SECONDS for entry in self._caches.values())
            tables = sum(entry.tokenizer.nbytes for entry in self._models.values())
            self._cache_share = (self._budget_bytes - tables) / max(in_use, 1)
            self._short_until = now + _SHORT_SECONDS
        for entry in self._caches.values():
            entry.tokenizer.limit_cache(self._cache_share if now < self._short_until else math.inf)

    def _collect(self, entry: _Entry) -> None:
        hits, misses = entry.tokenizer.take_cache_counts()
        self._counts.update(piece_cache_hits=hits, piece_cache_misses=misses)

    def _add(self, record: ModelRecord, team: str) -> _Entry:
        if record.fingerprint not in self._models:
            reserve(min(_LOADING_BYTES_PER_ID * record.vocab_size, _MOST_LOADING_BYTES))
        with self._lock:
            loading = self._loading.setdefault(record.fingerprint, threading.Lock())
        with loading:
            model = self._models.get(record.fingerprint) or self._load(record)
            entry = _Entry(model.tokenizer.with_own_cache(), time.monotonic())
            with self._lock:
                self._models[record.fingerprint] = model
                entry = self._caches.setdefault((record.fingerprint, team), entry)
        self.keep_to_budget()
        return entry

    def _load(self, record: ModelRecord) -> _Entry:
        model = _Entry(TokenizerCore(self._read_definition(record), small_cache=True))
        with self._lock:
            self._counts["model_loads"] += 1
        return model
