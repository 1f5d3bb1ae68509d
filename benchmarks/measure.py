"""Timing, and the rows that benchmarks report."""

import gc
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")

ROUNDS = 3
_ENOUGH_SECONDS = 0.15


class Row(NamedTuple):
    work: str
    case: str
    rival: str
    ours: float
    theirs: float
    unit: str  # More is better if it is a rate.
    target: float | None = None

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours

    def markdown(self) -> str:
        target = "" if self.target is None else f"{self.target:.3g}×{'' if self.ratio >= self.target else ', missed'}"
        ours, theirs = (f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (self.ours, self.theirs))
        cells = [self.work, self.case, f"{ours} {self.unit}", f"{theirs} ({self.rival})", f"{self.ratio:.2f}×", target]
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | Case | Mergebook | Rival | Ratio | Target |\n|---|---|--:|--:|--:|---|"


def seconds(work: Callable[[], Any]) -> float:
    gc.collect()
    return elapsed(work)


def elapsed(work: Callable[[], Any]) -> float:
    """Without the collection that `seconds` makes first, which takes far longer than a short call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds_for_each(function: Callable[[Item], Any], items: Iterable[Item]) -> float:
    def work() -> None:
        for item in items:
            function(item)

    return seconds(work)


def best(*trials: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """The least time of each trial. They take turns, so that a noisy spell hits all alike."""
    results = [[trial() for trial in trials] for _ in range(rounds)]
    return [min(times) for times in zip(*results, strict=True)]


def first_and_later(work: str, case: str, call: Callable[[], Any]) -> Row:
    """For what has no rival. The first call may build what later ones reuse. A slow one is repeated only once."""
    first, later = elapsed(call), [elapsed(call)]
    while len(later) < ROUNDS and sum(later) < _ENOUGH_SECONDS:
        later.append(elapsed(call))
    return Row(work, case, "first call", 1000 * min(later), 1000 * first, "ms")


def megabytes(texts: Iterable[str]) -> float:
    return sum(len(text.encode()) for text in texts) / 1e6


def require_equal(ours: object, theirs: object, what: str) -> None:
    if ours != theirs:
        raise SystemExit(f"The outputs differ, so timing them would mean nothing: {what}")
