"""The tokenizers that one process keeps in memory, within a budget of bytes."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from mergebook.answers.models import ModelRecord
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition


@dataclass(slots=True)
class _Entry:
    tokenizer: TokenizerCore
    last_used: float


class LoadedTokenizers:
    """Keyed by fingerprint, so that equal models share a tokenizer whoever owns them."""

    def __init__(self, read_definition: Callable[[ModelRecord], Definition], budget_bytes: int) -> None:
        self._read_definition = read_definition
        self._budget_bytes = budget_bytes
        self._entries: dict[str, _Entry] = {}
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._loading = threading.Lock()  # A burst of requests for one model loads it once.

    def get(self, record: ModelRecord) -> TokenizerCore:
        entry = self._entries.get(record.fingerprint) or self._load(record)
        entry.last_used = time.monotonic()
        return entry.tokenizer

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def nbytes(self) -> int:
        return sum(entry.tokenizer.nbytes for entry in list(self._entries.values()))

    def keep_to_budget(self) -> None:
        """Piece caches go first, since they refill as text comes, while a load reads the database.

        The tokenizer used last stays whole, even if it alone is over the budget.
        """
        with self._lock:
            excess = self.nbytes - self._budget_bytes
            if excess <= 0:
                return
            by_age = sorted(self._entries.items(), key=lambda item: item[1].last_used)[:-1]
            for _, entry in by_age:
                if excess > 0:
                    before = entry.tokenizer.nbytes
                    entry.tokenizer.trim()
                    excess -= before - entry.tokenizer.nbytes
            for fingerprint, entry in by_age:
                if excess > 0:
                    excess -= entry.tokenizer.nbytes
                    self._collect(entry.tokenizer)
                    self._counts["model_unloads"] += 1
                    del self._entries[fingerprint]

    def take_counts(self) -> Counter[str]:
        """Loads, unloads, and piece cache hits and misses, since the last call."""
        with self._lock:
            for entry in self._entries.values():
                self._collect(entry.tokenizer)
            counts, self._counts = self._counts, Counter()
        return counts

    def _collect(self, tokenizer: TokenizerCore) -> None:
        hits, misses = tokenizer.take_cache_counts()
        self._counts.update(piece_cache_hits=int(hits), piece_cache_misses=int(misses))

    def _load(self, record: ModelRecord) -> _Entry:
        with self._loading:
            entry = self._entries.get(record.fingerprint)
            if entry is None:
                entry = _Entry(TokenizerCore(self._read_definition(record)), time.monotonic())
                with self._lock:
                    self._entries[record.fingerprint] = entry
                    self._counts["model_loads"] += 1
                self.keep_to_budget()
        return entry
