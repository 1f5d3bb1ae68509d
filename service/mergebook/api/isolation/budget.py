"""What one worker has for requests in flight: memory, uploads and the processor."""

import time
from functools import partial

from mergebook.api.http.body import SHORT_BYTES
from mergebook.api.isolation.shares import Shares
from mergebook.errors import Busy, Unavailable
from mergebook.settings import MIB, Settings, team_share

_BUSY_AT_ONCE = 3  # Of one team's requests. Each that runs Python lengthens everybody's wait for the GIL.
_BUSY_SECONDS = 0.5
_LONGEST_REST_SECONDS = 0.25

_NO_MEMORY = partial(
    Unavailable, "The server has no memory free for this request. Retry later, or send less at a time.", "overloaded"
)
_NO_UPLOAD = partial(
    Busy,
    "Too many corpora are being uploaded. Retry when one has ended, or raise MERGEBOOK_MAX_UPLOADS.",
    "too_many_trainings",
)


class Budget:
    def __init__(self, settings: Settings) -> None:
        def memory(capacity: int) -> Shares:
            return Shares(capacity, capacity // 2, team_share(capacity), settings.queue_timeout, _NO_MEMORY)

        # Each size of request has a part of its own, so that it never waits for larger ones.
        total = self._total = settings.request_budget_bytes
        self._small, self._medium, self.large = memory(total // 16), memory(total // 8), memory(13 * total // 16)
        # A request holds the GIL for about as long as it takes to fill its memory, so costlier ones go to a helper.
        self.largest_in_worker = min(192 * MIB, self.large.team_limit // 2)

        uploads = team_share(settings.max_uploads)
        self.uploads = Shares(settings.max_uploads, uploads, uploads, settings.queue_timeout, _NO_UPLOAD)
        self._busy: dict[str, dict[int, float]] = {}

    @property
    def bytes_in_use(self) -> int:
        return self._small.in_use + self._medium.in_use + self.large.in_use

    def part_for(self, nbytes: int, body_bytes: int) -> Shares:
        """A long body may stall on its way, so it never counts as small."""
        if nbytes <= self._total // 256 and body_bytes <= SHORT_BYTES:
            return self._small
        return self._medium if nbytes <= self._total // 32 else self.large

    def price_of_work(self, nbytes: int) -> int:
        """Work that fills megabytes keeps the GIL busy, checkpoints or not. It pays enough that few run at once."""
        part = self.part_for(nbytes, 0)
        return nbytes if part is self._small else max(nbytes, part.team_start // _BUSY_AT_ONCE)

    def rest(self, team: str, thread: int, seconds_worked: float) -> None:
        """Slows a team's long requests down, so that only a few run at any time. Unlike a lock, it cannot deadlock."""
        now = time.monotonic()
        busy = self._busy.setdefault(team, {})
        busy[thread] = now
        crowd = sum(now - seen < _BUSY_SECONDS for seen in list(busy.values()))
        if crowd > _BUSY_AT_ONCE:
            time.sleep(min(seconds_worked * (crowd / _BUSY_AT_ONCE - 1), _LONGEST_REST_SECONDS))
