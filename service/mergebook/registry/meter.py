"""Counts usage in memory, and writes it in batches, so that no request makes a query for it."""

import os
import secrets
import threading
import time
from collections.abc import Iterable, Mapping

from mergebook.store.records import Caller
from mergebook.store.times import DAY_SECONDS, day_of, timestamp
from mergebook.store.usage import Usage, UsageBatch, Use, UseKey

SAVE_SECONDS = 4


class Meter:
    def __init__(self, usage: Usage) -> None:
        self._usage = usage
        self._name = secrets.token_hex(8)
        self._counting = threading.Lock()
        self._saving = threading.Lock()
        self._batch = UsageBatch()
        self._unsaved: UsageBatch | None = None  # Sent again unchanged until the database confirms it.
        self._sequence = 0
        self._due_at = 0.0
        self._day_number = 0
        self._day = ""
        self._seen_today: set[UseKey] = set()

    def count(self, requests: Iterable[tuple[float, Caller, Mapping[str, int]]]) -> None:
        """Takes each request's time, its caller, and its tokens by model id."""
        with self._counting:
            models, keys_used_at = self._batch.models, self._batch.keys_used_at
            for moment, caller, tokens_by_model in requests:
                if caller.key_id:
                    keys_used_at[caller.key_id] = moment
                if moment // DAY_SECONDS != self._day_number:
                    self._start_day(moment)
                for model_id, tokens in tokens_by_model.items():
                    key = (self._day, caller.team, model_id)
                    use = models.get(key) or self._start_use(UseKey(*key))  # type: ignore[call-overload]
                    use.requests += 1
                    use.tokens += tokens
                    use.last_at = moment

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due_at:
            self.save()

    def save(self) -> None:
        with self._saving:
            self._send()
            with self._counting:
                if self._batch.models or self._batch.keys_used_at:
                    self._unsaved, self._batch = self._batch, UsageBatch()
                    self._sequence += 1
                self._due_at = time.monotonic() + SAVE_SECONDS
            self._send()

    def _send(self) -> None:
        if self._unsaved:
            self._usage.add(self._unsaved, f"{self._name}-{os.getpid()}", self._sequence)
            self._unsaved = None

    def _start_day(self, moment: float) -> None:
        self._day_number = int(moment // DAY_SECONDS)
        self._day = day_of(timestamp(moment))
        self._seen_today.clear()

    def _start_use(self, key: UseKey) -> Use:
        if key not in self._seen_today:  # A new user must be known at once to whoever wants to delete the version.
            self._seen_today.add(key)
            self._due_at = 0
        return self._batch.models.setdefault(key, Use())
