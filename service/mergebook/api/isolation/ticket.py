"""One request's claim on the budget, and the watch on its client."""

import threading
from collections.abc import Callable
from time import monotonic, thread_time
from typing import NamedTuple, Protocol

from mergebook.api.isolation.budget import Budget
from mergebook.api.isolation.shares import Share, Shares
from mergebook.cancellation import reserver, watcher
from mergebook.errors import Problem, TooLarge
from mergebook.settings import MIB

# Bytes of memory for each byte of a body. The first covers the ordinary work of any route. The second is the body
# and its texts alone, and is added to what the work reserves.
_BODY_COST, _TEXT_COST = 16, 6
_FREE_BYTES = 16 << 10  # As much as a connection costs anyway.
# Where a helper starts from. Its real use is measured.
_HELPER_BYTES, _HELPER_BODY_COST = 64 * MIB, 4
# While other teams wait for memory, a client must move a thousandth of what it holds each second.
_PACE_SECONDS = 1000
_WATCH_SECONDS = 0.01


class Client(Protocol):
    """What a server says about the connection, as `mergebook.client` in the environ."""

    def has_left(self) -> bool: ...

    def keep_pace(self, pace: Callable[[], int | None]) -> None: ...


class ClientLeft(Problem):
    status, code = 499, "client_left"


class NeedsHelper(BaseException):
    """Ends a request's run in the worker. Not an `Exception`, so that no handler on the way takes it for a fault."""


class _Claim(NamedTuple):
    part: Shares
    share: Share


class Ticket:
    # Most requests change none of these, and so need not set them.
    team = ""
    _body_bytes = _reserved = 0
    _memory: _Claim | None = None
    _upload: _Claim | None = None
    _watched_at = _worked = 0.0
    end_helper: Callable[[], None] | None = None

    def __init__(self, budget: Budget, client: Client | None, has_helpers: bool) -> None:
        self._budget, self._client, self._has_helpers = budget, client, has_helpers

    def start(self, team: str) -> None:
        """Until `stop`, the work on this thread is watched, and pays for what it reserves."""
        self.team = team
        watcher.set(self.watch)
        reserver.set(self.reserve)
        if self._client:
            self._client.keep_pace(self._pace)

    def stop(self) -> None:
        watcher.set(None)
        reserver.set(None)

    def charge_body(self, size: int) -> None:
        """Call before the body grows to `size` in memory."""
        if size * _BODY_COST > _FREE_BYTES and size > self._body_bytes:
            self._body_bytes = size
            self._hold_estimate()

    def reserve(self, nbytes: int) -> None:
        if nbytes > _FREE_BYTES and nbytes > self._reserved:
            self._reserved = nbytes
            self._hold_estimate()

    def require_helper(self) -> None:
        """For work whose cost cannot be foretold."""
        if self._has_helpers:
            raise NeedsHelper

    def take_upload_slot(self) -> None:
        self._upload = self._claim(self._budget.uploads, 1)

    def hold_for_helper(self) -> None:
        least = _HELPER_BYTES + _HELPER_BODY_COST * self._body_bytes
        # Requests that must all grow can only be refused, so few start together.
        self.hold(max(least, min(self._estimate(), self._budget.large.team_limit // 3)))

    def hold(self, nbytes: int, spare: int = 0) -> None:
        """Waits until the request has this much memory in all, and as much of `spare` as a request may have."""
        limit = self._budget.large.team_limit
        if nbytes > limit:
            raise TooLarge(
                f"This request needs more than the {limit} bytes of memory that one may take. Send less at a time, "
                "or raise MERGEBOOK_REQUEST_BUDGET_BYTES. A chat's message with an emoji takes four times its size.",
                "over_memory_budget",
            )
        if nbytes <= self.held:
            return
        part = self._budget.part_for(nbytes, self._body_bytes)
        if self._memory and self._memory.part is part:
            part.take(self._memory.share, min(nbytes + spare, limit))
        else:
            smaller, self._memory = self._memory, self._claim(part, nbytes)
            if smaller:
                smaller.part.give_back(smaller.share)

    @property
    def held(self) -> int:
        return self._memory.share.held if self._memory else 0

    def watch(self) -> None:
        """Runs at each checkpoint of long work."""
        now, before = monotonic(), self._watched_at
        if now < before + _WATCH_SECONDS:
            return
        worked = thread_time()
        if before and self._client and self._client.has_left():
            raise ClientLeft("The client left before the answer was ready.")
        if before and worked - self._worked > _WATCH_SECONDS / 10:
            self._budget.rest(self.team, threading.get_ident(), now - before)
        self._watched_at, self._worked = monotonic(), worked

    def keep_only(self, nbytes: int) -> None:
        """For an answer that is still to be sent."""
        if self._memory:
            self._memory.part.give_back(self._memory.share, nbytes)

    def stop_helper(self) -> None:
        if self.end_helper:
            self.end_helper()
            self.end_helper = None

    def release(self) -> None:
        self.stop_helper()
        self.keep_only(0)
        if self._upload:
            self._upload.part.give_back(self._upload.share)

    def _claim(self, part: Shares, amount: int) -> _Claim:
        share = Share(self.team)
        try:
            part.take(share, amount)
        except BaseException:
            part.give_back(share)  # It may have been granted just as the client left.
            raise
        return _Claim(part, share)

    def _estimate(self) -> int:
        return max(_BODY_COST * self._body_bytes, _TEXT_COST * self._body_bytes + self._reserved)

    def _hold_estimate(self) -> None:
        estimate = self._estimate()
        if estimate > self._budget.largest_in_worker:
            self.require_helper()
        if self._reserved:  # A body alone may be slow to come, and must not pay as work does.
            estimate = self._budget.price_of_work(estimate)
        self.hold(min(estimate, self._budget.large.team_limit))

    def _pace(self) -> int | None:
        """The bytes a second that the client must move, or None while nobody waits for what this request holds."""
        claims = filter(None, (self._memory, self._upload))
        teams = {team for part, share in claims for team in part.kept_waiting_by(share)}
        if not teams:
            return None
        return 0 if teams == {self.team} else self.held // _PACE_SECONDS
