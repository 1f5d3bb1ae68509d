"""Request ids, request logs and metrics. A request only leaves a note; a background thread does the rest in bulk."""

import itertools
import re
import secrets
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import get_args
from wsgiref.types import WSGIEnvironment

from msgspec import Struct

from mergebook.answers.jobs import JobState
from mergebook.api.isolation.budget import Budget
from mergebook.errors import Unavailable
from mergebook.registry import TRUSTED_SECONDS, Registry
from mergebook.store.records import Caller
from mergebook.telemetry import logs
from mergebook.telemetry.metrics import Metrics

_ROUND_SECONDS = TRUSTED_SECONDS / 3
_FLUSH_SECONDS = 0.03  # Short, since requests wait for the GIL while a batch is recorded.
_MAX_NOTES = 20_000  # Beyond this the thread is behind or absent, and a request does its work.
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH"}
_PROBES = {"/healthz", "/readyz", "/metrics"}
_GIVEN_ID = re.compile(r"(?!mb_)[\w-]{8,64}", re.ASCII)


class Note(Struct, gc=False):
    """What is known of a request. Each step of its way adds to it."""

    request_id: str
    method: str
    started: float
    tokens_by_model: dict[str, int]
    route: str = "unmatched"
    caller: Caller | None = None
    model: str | None = None  # The one that it took last.
    target: str | None = None  # What it changed.
    status: int = 500
    seconds: float = 0
    ended_at: float = 0

    @property
    def tokens(self) -> int:
        return sum(self.tokens_by_model.values())


class Monitor:
    def __init__(self, registry: Registry, budget: Budget) -> None:
        self._registry, self._budget = registry, budget
        self._metrics = Metrics()
        self._notes: deque[Note] = deque()
        self._flushing = threading.Lock()
        self._ids = _fresh_ids()

    def open(self, environ: WSGIEnvironment) -> Note:
        request_id, method = environ.get("HTTP_X_REQUEST_ID"), environ["REQUEST_METHOD"]
        if request_id is None or not _GIVEN_ID.fullmatch(request_id):
            request_id = f"{next(self._ids):024x}"
        return Note(request_id, method if method in _METHODS else "other", time.perf_counter(), {})

    def close(self, note: Note) -> None:
        note.seconds, note.ended_at = time.perf_counter() - note.started, time.time()
        if note.status >= 400:
            note.tokens_by_model = {}
        self._notes.append(note)
        if len(self._notes) > _MAX_NOTES:
            self.flush()

    def start(self) -> None:
        """Call in each worker, after the fork."""
        self._ids, registry = _fresh_ids(), self._registry
        # A thread each, so that a database that hangs or is locked does not hold the others up.
        for chore in (self._measure, registry.refresh, registry.meter.save_if_due, registry.hub_cache.sweep_if_due):
            threading.Thread(target=_repeat, args=(chore, _ROUND_SECONDS), daemon=True).start()
        threading.Thread(target=_repeat, args=(self.flush, _FLUSH_SECONDS), daemon=True).start()

    def flush(self) -> None:
        with self._flushing:
            if notes := [self._notes.popleft() for _ in range(len(self._notes))]:
                uses = ((note.ended_at, note.caller, note.tokens_by_model) for note in notes if note.caller)
                self._registry.meter.count(uses)
                self._count(notes)
                logged = (note for note in notes if note.route not in _PROBES or note.status != 200)
                logs.info_in_bulk("request", map(_log_entry, logged))

    def save_usage(self) -> None:
        """Writes the usage of all this worker's requests so far, if the database takes it."""
        self.flush()
        with suppress(Unavailable):
            self._registry.meter.save()

    def render(self) -> bytes:
        self.flush()
        self._measure()
        try:
            jobs = dict.fromkeys(get_args(JobState), 0) | self._registry.store.jobs.count_by_state()
        except Unavailable:
            jobs = None
        return self._metrics.render(jobs)

    def _measure(self) -> None:
        tokenizers, levels = self._registry.tokenizers, self._metrics.levels
        tokenizers.keep_to_budget()
        for name, count in tokenizers.take_counts().items():
            self._metrics.events[name].inc(count)
        levels["workers"].set(1)
        levels["loaded_models"].set(len(tokenizers))
        levels["loaded_bytes"].set(tokenizers.nbytes)
        levels["request_bytes"].set(self._budget.bytes_in_use)

    def _count(self, notes: list[Note]) -> None:
        kinds: dict[tuple[str, str, int], list[Note]] = defaultdict(list)
        for note in notes:
            kinds[note.route, note.method, note.status].append(note)
        for (route, method, status), alike in kinds.items():
            self._metrics.requests.labels(route, method, status).inc(len(alike))
            if tokens := sum(note.tokens for note in alike):
                self._metrics.tokens.labels(route).inc(tokens)
            observe = self._metrics.latency.labels(route).observe
            for note in alike:
                observe(note.seconds)


def _fresh_ids() -> "itertools.count[int]":
    return itertools.count(secrets.randbits(95))


def _repeat(chore: Callable[[], object], pause: float) -> None:
    while True:
        try:
            chore()
        except Unavailable:
            time.sleep(1)  # The store has logged it.
        except Exception as error:
            logs.failure("upkeep_failed", error)
        time.sleep(pause)


def _log_entry(note: Note) -> tuple[float, dict[str, object]]:
    return note.ended_at, {
        "request_id": note.request_id,
        "method": note.method,
        "route": note.route,
        "status": note.status,
        "microseconds": int(note.seconds * 1e6),
        "caller": note.caller and note.caller.name,
        "model": note.model,
        "target": note.target,
        "tokens": note.tokens,
    }
