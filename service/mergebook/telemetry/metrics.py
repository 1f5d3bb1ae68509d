"""The metrics, and their Prometheus form. No label takes its value from a request, so the series are bounded."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    generate_latest,
    multiprocess,
    values,
)
from prometheus_client.core import GaugeMetricFamily

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_FOLDER_PREFIX = "mergebook-totals-"
_NEW_SECONDS = 60
_LATENCY_BOUNDS = (1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_EVENTS = {
    "piece_cache_hits": "Pieces found in a tokenizer's cache.",
    "piece_cache_misses": "Pieces that had to be merged.",
    "model_loads": "Tokenizers loaded from the database.",
    "model_unloads": "Tokenizers unloaded to keep to the memory budget.",
}
_LEVELS = {
    "workers": "Worker processes alive.",
    "loaded_models": "Tokenizers in memory, summed over workers.",
    "loaded_bytes": "Bytes that loaded tokenizers and their caches take, summed over workers.",
    "request_bytes": "Bytes set aside for requests in flight, summed over workers.",
}


class Metrics:
    """Under a server, each worker writes to files of its own, and a scrape adds them up. Counts outlive a worker."""

    def __init__(self) -> None:
        own = self._own = CollectorRegistry()
        self.requests = Counter("mergebook_requests", "Requests answered.", ["route", "method", "status"], registry=own)
        self.tokens = Counter("mergebook_tokens", "Tokens encoded or decoded.", ["route"], registry=own)
        self.latency = Histogram(
            "mergebook_request_duration_seconds", "Time to answer.", ["route"], registry=own, buckets=_LATENCY_BOUNDS
        )
        self.events = {name: Counter(f"mergebook_{name}", text, registry=own) for name, text in _EVENTS.items()}
        self.levels = {
            name: Gauge(f"mergebook_{name}", text, registry=own, multiprocess_mode="livesum")
            for name, text in _LEVELS.items()
        }

    def render(self, jobs: Mapping[str, int] | None) -> bytes:
        """`jobs` counts them by state, if the database answered."""
        shared = _FOLDER_VARIABLE in os.environ
        workers = multiprocess.MultiProcessCollector(None) if shared else self._own  # type: ignore[no-untyped-call]
        return generate_latest(workers) + generate_latest(_Database(jobs))


class _Database:
    """What is read at each scrape, and is the same from every worker."""

    def __init__(self, jobs: Mapping[str, int] | None) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("mergebook_database_up", "Whether the database answered.", self._jobs is not None)
        jobs = GaugeMetricFamily("mergebook_jobs", "Training jobs, the same on every replica.", labels=["state"])
        for state, count in (self._jobs or {}).items():
            jobs.add_metric([state], count)
        yield jobs


@contextmanager
def shared_by_workers(parent_folder: str | None) -> Iterator[None]:
    """Surrounds a server's life, from before its `Metrics` are made."""
    owner, folder = os.getpid(), Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX, dir=parent_folder))
    _remove_abandoned(folder.parent)
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)  # Lasts until the server's last process has ended.
    os.environ[_FOLDER_VARIABLE] = str(folder)
    values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]  # It chose its mode on import.
    try:
        yield
    finally:
        if os.getpid() == owner:  # A forked worker can leave by this way too.
            shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    """What servers that were killed have left. A new folder may be about to get its lock."""
    for folder in parent.glob(f"{_FOLDER_PREFIX}*"):
        with suppress(OSError), ExitStack() as stack:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            if time.time() - folder.stat().st_mtime > _NEW_SECONDS:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)


def forget_worker(pid: int) -> None:
    """Takes a dead worker out of the levels."""
    multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
