"""Something scarce, such as memory, divided between teams. Whoever cannot have a share yet waits for a turn."""

import itertools
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from mergebook.cancellation import checkpoint
from mergebook.errors import Problem

_CHECK_SECONDS = 0.1


@dataclass(eq=False, slots=True)
class Share:
    """What one request holds."""

    team: str
    held: int = 0
    wanted: int = 0


class Shares:
    """A team starts no further request beyond `team_start`, and its running ones grow no further than `team_limit`."""

    def __init__(
        self, capacity: int, team_start: int, team_limit: int, patience: float, refusal: Callable[[], Problem]
    ) -> None:
        self._capacity = self._free = capacity
        self.team_start, self.team_limit = team_start, team_limit
        self._patience, self._refusal = patience, refusal
        self._lock = threading.Lock()
        self._holders: dict[Share, None] = {}  # Oldest first.
        self._waiting: dict[Share, threading.Event] = {}
        self._held_by_team: Counter[str] = Counter()
        self._last_turn: Counter[str] = Counter()
        self._turns = itertools.count(1)
        self.idle_since = math.inf

    @property
    def in_use(self) -> int:
        return self._capacity - self._free

    def take(self, share: Share, amount: int) -> None:
        """Makes the share at least `amount`, which must be within `team_limit`."""
        if amount <= share.held:
            return
        with self._lock:
            share.wanted = amount
            if not self._waiting and self._team_allows(share) and amount - share.held <= self._free:
                self._set(share, amount)
                return
            decided = self._waiting[share] = threading.Event()
            self._decide()
        deadline = time.monotonic() + self._patience
        try:
            while not decided.wait(_CHECK_SECONDS) and time.monotonic() < deadline:
                checkpoint()
        finally:
            with self._lock:
                if self._waiting.pop(share, None):
                    self._decide()
        if share.held < amount:
            raise self._refusal()

    def give_back(self, share: Share, keep: int = 0) -> None:
        if share.held > keep:
            with self._lock:
                self._set(share, keep)
                if self._waiting:
                    self._decide()

    def kept_waiting_by(self, holder: Share) -> set[str]:
        """The teams that this share keeps waiting. Another team that is at its own limit is not among them."""
        waiting = list(self._waiting) if holder.held else []
        return {share.team for share in waiting if share.team == holder.team or self._team_allows(share)}

    def _decide(self) -> None:
        """Running requests go first, since they will give back. Then teams take turns, each in its own order."""
        passed_over: set[str] = set()
        is_short = False  # Then no team gets a second request in, or small ones could starve a large one.
        for share in sorted(self._waiting, key=lambda share: (not share.held, self._last_turn[share.team])):
            must_queue = share.team in passed_over or (is_short and self._held_by_team[share.team] > 0)
            if (must_queue and not share.held) or not self._team_allows(share):
                passed_over.add(share.team)
            elif share.wanted - share.held > self._free:
                passed_over.add(share.team)
                is_short = True
            else:
                self._set(share, share.wanted)
                self._waiting.pop(share).set()
        self._break_deadlock()

    def _break_deadlock(self) -> None:
        """Refuses the youngest of requests that can grow only when one of them ends."""
        for share in reversed(self._holders):
            if share in self._waiting:
                anyone_helps = self._team_allows(share)
                if all(other in self._waiting for other in self._holders if anyone_helps or other.team == share.team):
                    self._waiting.pop(share).set()
                    return

    def _team_allows(self, share: Share) -> bool:
        others = self._held_by_team[share.team] - share.held
        return not others or others + share.wanted <= (self.team_limit if share.held else self.team_start)

    def _set(self, share: Share, amount: int) -> None:
        if not share.held:
            self._holders[share] = None
            self._last_turn[share.team] = next(self._turns)
        elif not amount:
            del self._holders[share]
        self._free -= amount - share.held
        self._held_by_team[share.team] += amount - share.held
        share.held = amount
        self.idle_since = math.inf if self._holders else time.monotonic()
