"""From a key and a model id to a loaded tokenizer, with no query on the way.

Look-ups are cached in a view that any write to the registry throws away. A write on this machine is seen at once,
through shared memory. One on another machine is seen through the database's generation number, which `refresh` reads.
"""

import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from mergebook.answers.models import ModelRecord
from mergebook.errors import Unauthorized, Unavailable
from mergebook.registry.hub_cache import HubCache
from mergebook.registry.loaded import LoadedTokenizers
from mergebook.registry.meter import Meter
from mergebook.settings import Settings
from mergebook.store import Store
from mergebook.store.keys import digest
from mergebook.store.records import ADMIN, Caller
from mergebook.store.times import timestamp
from mergebook.tokenizer.core import TokenizerCore

# A view that the database has not confirmed for this long is not used: a revoked key must stop working in time.
TRUSTED_SECONDS = 0.9
_MAX_CACHED_IDS = 10_000
_GET_A_KEY = "Ask the server's admin for a new one."


class LoadedModel(NamedTuple):
    record: ModelRecord
    tokenizer: TokenizerCore


@dataclass(slots=True)
class _View:
    stamp: bytes = b""
    generation: int = -1
    trusted_until: float = 0
    callers: dict[bytes, Caller | None] = field(default_factory=dict)
    records: dict[tuple[Caller, str], ModelRecord] = field(default_factory=dict)  # By the id as it was spelled.
    versions: dict[str, ModelRecord] = field(default_factory=dict)  # One record for all spellings and callers.


class Registry:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.tokenizers = LoadedTokenizers(self.store.versions.definition, settings.memory_budget_bytes)
        self.meter = Meter(self.store.usage)
        self.hub_cache = HubCache(
            self.store.database.run_folder / "hub", self.store.versions.definition, settings.memory_budget_bytes
        )
        self._stamp = self.store.database.registry_changed.stamp
        self._view = _View()
        self._refreshing = threading.Lock()
        self._fault: Unavailable | None = None

    def is_open(self) -> bool:
        if self.settings.admin_key or self._view.callers:  # A key is never removed, so a server never opens again.
            return False
        return not self._current_view().callers

    def authenticate(self, key: str | None) -> Caller:
        key_digest = digest(key or "")
        try:
            callers = self._current_view().callers
        except Unavailable:
            # Metrics matter most during an outage. The admin key cannot be revoked, and a metrics key reads no model.
            callers = self._view.callers
            known = callers.get(key_digest)
            if not known or known.role not in ("admin", "metrics"):
                raise
        if not callers:
            return ADMIN
        if not key:
            raise Unauthorized("This server needs a key. Send the header 'Authorization: Bearer <key>'.")
        caller = callers.get(key_digest)
        if caller is None:
            raise Unauthorized(f"The key is unknown or revoked. {_GET_A_KEY}")
        if caller.expires and time.time() >= caller.expires:
            raise Unauthorized(f"The key expired at {timestamp(caller.expires)}. {_GET_A_KEY}", "key_expired")
        return caller

    def resolve(self, caller: Caller, model_id: str) -> ModelRecord:
        view = self._current_view()
        record = view.records.get((caller, model_id))
        if record is None:
            if len(view.records) >= _MAX_CACHED_IDS:
                view.records.clear()
                view.versions.clear()
            found = self.store.versions.find(caller, model_id)
            record = view.records[caller, model_id] = view.versions.setdefault(found.model_id, found)
        return record

    def load(self, caller: Caller, model_id: str) -> LoadedModel:
        record = self.resolve(caller, model_id)
        return LoadedModel(record, self.tokenizers.get(record, caller.team))

    def refresh(self) -> _View:
        """A server calls this in the background, more often than TRUSTED_SECONDS, so that no request has to."""
        wanted = time.monotonic() + TRUSTED_SECONDS
        # One thread asks at a time. While the database fails, the others do not queue behind its timeouts.
        while not self._refreshing.acquire(timeout=0.02):
            if fault := self._fault:
                raise Unavailable(fault.detail, fault.code)
        try:
            if self._view.trusted_until <= wanted:  # Otherwise another thread has asked since this call began.
                self._view, self._fault = self._read_view(), None
            return self._view
        except Unavailable as problem:
            self._fault = problem
            raise
        finally:
            self._refreshing.release()

    def _read_view(self) -> _View:
        # Both are read before the query: a write that it misses then still ends this view.
        stamp, trusted_until = self._stamp(), time.monotonic() + TRUSTED_SECONDS
        generation = self.store.database.generation()
        old = self._view
        if generation == old.generation:
            return _View(stamp, generation, trusted_until, old.callers, old.records, old.versions)
        callers = self.store.keys.callers()
        if self.settings.admin_key:
            callers[digest(self.settings.admin_key)] = ADMIN
        return _View(stamp, generation, trusted_until, callers)

    def _current_view(self) -> _View:
        view = self._view
        if view.stamp == self._stamp() and time.monotonic() < view.trusted_until:
            return view
        return self.refresh()
