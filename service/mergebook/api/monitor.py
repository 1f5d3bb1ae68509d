"""Request ids, request logs and metrics. A request only leaves a note; a background thread does the rest in bulk."""

import itertools
import re
import secrets
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, get_args
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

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


class _Note(Struct, gc=False):
    request_id: str
    ended_at: float
    seconds: float
    route: str
    method: str
    status: str
    tokens: int
    caller: Caller | None
    model: str | None
    token_shares: dict[str, int] | None
    target: str | None


class Monitor:
    def __init__(self, registry: Registry, budget: Budget) -> None:
        self._registry, self._budget = registry, budget
        self._metrics = Metrics()
        self._notes: deque[_Note] = deque()
        self._flushing = threading.Lock()
        self._ids = _fresh_ids()

    def wrap(self, app: WSGIApplication) -> WSGIApplication:
        """The app says what it did in the `mergebook.*` entries of the environ."""
        notes, clock = self._notes, time.perf_counter

        def monitored(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            started, status, get = clock(), "500", environ.get
            request_id = get("HTTP_X_REQUEST_ID")
            if request_id is None or not _GIVEN_ID.fullmatch(request_id):
                request_id = f"{next(self._ids):024x}"
            environ["mergebook.request_id"] = request_id

            def respond(status_line: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
                nonlocal status
                status = status_line[:3]
                return start_response(status_line, [*headers, ("X-Request-Id", request_id)], exc_info)

            try:
                return app(environ, respond)
            finally:
                method = environ["REQUEST_METHOD"]
                notes.append(
                    _Note(
                        request_id,
                        time.time(),
                        clock() - started,
                        get("mergebook.route", "unmatched"),
                        method if method in _METHODS else "other",
                        status,
                        get("mergebook.tokens", 0),
                        get("mergebook.caller"),
                        get("mergebook.model"),
                        get("mergebook.token_shares"),
                        get("mergebook.target"),
                    )
                )
                if len(notes) > _MAX_NOTES:
                    self.flush()

        return monitored

    def start(self) -> None:
        """Call in each worker, after the fork."""
        self._ids, registry = _fresh_ids(), self._registry
        # A thread each, so that a database that hangs or is locked does not hold the others up.
        chores = dict.fromkeys(
            [self._measure, registry.refresh, registry.meter.save_if_due, registry.hub_cache.sweep_if_due],
            _ROUND_SECONDS,
        )
        for chore, pause in (chores | {self.flush: _FLUSH_SECONDS}).items():
            threading.Thread(target=_repeat, args=(chore, pause), daemon=True).start()

    def flush(self) -> None:
        with self._flushing:
            if notes := [self._notes.popleft() for _ in range(len(self._notes))]:
                self._registry.meter.count((note.ended_at, note.caller, _used(note)) for note in notes if note.caller)
                self._count(notes)
                logged = (note for note in notes if note.route not in _PROBES or note.status != "200")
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

    def _count(self, notes: list[_Note]) -> None:
        kinds: dict[tuple[str, str, str], list[_Note]] = defaultdict(list)
        for note in notes:
            kinds[note.route, note.method, note.status].append(note)
        for (route, method, status), alike in kinds.items():
            self._metrics.requests.labels(route, method, status).inc(len(alike))
            if tokens := sum(note.tokens for note in alike):
                self._metrics.tokens.labels(route).inc(tokens)
            observe = self._metrics.latency.labels(route).observe
            for note in alike:
                observe(note.seconds)


def tokens_by_model(shares: dict[str, int] | None, model: str, tokens: int) -> dict[str, int]:
    """The model that a request took last has those of its `tokens` that are not in `shares`."""
    if not shares:
        return {model: tokens}
    return shares | {model: shares.get(model, 0) + tokens - sum(shares.values())}


def _used(note: _Note) -> dict[str, int]:
    return tokens_by_model(note.token_shares, note.model, note.tokens) if note.model and note.status < "400" else {}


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


def _log_entry(note: _Note) -> tuple[float, dict[str, object]]:
    return note.ended_at, {
        "request_id": note.request_id,
        "method": note.method,
        "route": note.route,
        "status": int(note.status),
        "microseconds": int(note.seconds * 1e6),
        "caller": note.caller and note.caller.name,
        "model": note.model,
        "target": note.target,
        "tokens": int(note.tokens),
    }
