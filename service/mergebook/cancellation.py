"""Lets whoever starts long work stop it, and bound its memory. Outside a server, these calls do nothing."""

from collections.abc import Callable
from contextvars import ContextVar

# Set by whoever starts the work. Each may wait, and raises to stop it.
watcher: ContextVar[Callable[[], None] | None] = ContextVar("watcher", default=None)
reserver: ContextVar[Callable[[int], None] | None] = ContextVar("reserver", default=None)


def checkpoint() -> None:
    """Call between the slices of long work, with no lock held."""
    if watch := watcher.get():
        watch()


def reserve(nbytes: int) -> None:
    """Call before taking memory that the input's size does not foretell, and before storing anything.

    The largest call counts, not the sum. A server may answer it by starting the request again in another process.
    """
    if ask := reserver.get():
        ask(nbytes)
