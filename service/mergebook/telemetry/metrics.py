"""Totals that all of a server's workers add to, and their Prometheus form."""

import fcntl
import mmap
import os
import tempfile
import threading
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate

import msgspec
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

Series = tuple[str, ...]  # A metric's name, then its label values.

LATENCY = "request_duration_seconds"
LATENCY_BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)

# No label takes its value from a request, so the number of series is bounded.
COUNTERS = {
    "requests": ("Requests answered.", ("route", "method", "status")),
    "tokens": ("Tokens encoded or decoded.", ("route",)),
    "piece_cache_hits": ("Pieces found in a tokenizer's cache.", ()),
    "piece_cache_misses": ("Pieces that had to be merged.", ()),
    "model_loads": ("Tokenizers loaded from the database.", ()),
    "model_unloads": ("Tokenizers unloaded to keep to the memory budget.", ()),
}
GAUGES = {
    "workers": ("Worker processes alive.", ()),
    "loaded_models": ("Tokenizers in memory, summed over workers.", ()),
    "loaded_bytes": ("Bytes that loaded tokenizers and their caches take, summed over workers.", ()),
    "database_up": ("Whether the database answered this scrape.", ()),
    "jobs": ("Training jobs in the database. Every replica reports the same numbers.", ("state",)),
}

_HALF_BYTES = 1 << 20


class _State(msgspec.Struct):
    counts: dict[Series, float] = {}
    gauges_by_pid: dict[int, dict[Series, float]] = {}


class SharedTotals:
    """Made before the fork. Counts outlive the worker that added them; gauges do not.

    The memory has two halves, and its last byte says which is current, so a worker killed while writing spoils nothing.
    """

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 2 * _HALF_BYTES + 1)
        self._lock_file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
        self._thread_lock = threading.Lock()
        self._save(_State())

    def add(self, counts: Mapping[Series, float], gauges: dict[Series, float]) -> None:
        with self._locked():
            state = self._load()
            for series, count in counts.items():
                state.counts[series] = state.counts.get(series, 0) + count
            alive = {pid: values for pid, values in state.gauges_by_pid.items() if _is_alive(pid)}
            state.gauges_by_pid = alive | {os.getpid(): gauges}
            self._save(state)

    def read(self) -> dict[Series, float]:
        with self._locked():
            state = self._load()
        totals = defaultdict(float, state.counts)
        for pid, gauges in state.gauges_by_pid.items():
            for series, value in gauges.items():
                totals[series] += value * _is_alive(pid)
        return totals

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._thread_lock:
            fcntl.lockf(self._lock_file, fcntl.LOCK_EX)  # The kernel releases it if the holder is killed.
            try:
                yield
            finally:
                fcntl.lockf(self._lock_file, fcntl.LOCK_UN)

    def _load(self) -> _State:
        start = self._memory[-1] * _HALF_BYTES + 4
        size = int.from_bytes(self._memory[start - 4 : start])
        return msgspec.msgpack.decode(self._memory[start : start + size], type=_State)

    def _save(self, state: _State) -> None:
        data, spare = msgspec.msgpack.encode(state), 1 - self._memory[-1]
        start = spare * _HALF_BYTES
        self._memory[start : start + 4 + len(data)] = len(data).to_bytes(4) + data
        self._memory[-1] = spare


def latency_counts(route: str, durations: list[float]) -> dict[Series, float]:
    buckets = Counter(bisect_left(LATENCY_BOUNDS, seconds) for seconds in durations)
    counts: dict[Series, float] = {(LATENCY, route, str(bucket)): count for bucket, count in buckets.items()}
    return counts | {(LATENCY, route, "sum"): sum(durations)}


class Exposition:
    def __init__(self, values: Mapping[Series, float]) -> None:
        self._values = values

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        for family_type, table in ((CounterMetricFamily, COUNTERS), (GaugeMetricFamily, GAUGES)):
            for name, (description, labels) in table.items():
                family = family_type(f"mergebook_{name}", description, labels=labels)
                for series in self._series_of(name) if labels else [(name,)]:
                    family.add_metric(series[1:], self._values.get(series, 0))
                yield family
        latency = HistogramMetricFamily(f"mergebook_{LATENCY}", "Time to answer a request.", labels=["route"])
        bounds = [*(str(float(bound)) for bound in LATENCY_BOUNDS), "+Inf"]
        for route in dict.fromkeys(series[1] for series in self._series_of(LATENCY)):
            counts = accumulate(self._values.get((LATENCY, route, str(bucket)), 0) for bucket in range(len(bounds)))
            latency.add_metric([route], list(zip(bounds, counts, strict=True)), self._values[LATENCY, route, "sum"])
        yield latency

    def _series_of(self, name: str) -> list[Series]:
        return sorted(series for series in self._values if series[0] == name)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
