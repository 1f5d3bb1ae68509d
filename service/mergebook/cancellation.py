"""Lets long work stop once nobody waits for its result. It runs in slices, and calls `checkpoint` between them."""

from collections.abc import Callable
from contextvars import ContextVar

# Set by whoever starts the work. It raises to stop it.
watcher: ContextVar[Callable[[], None] | None] = ContextVar("watcher", default=None)


def checkpoint() -> None:
    if watch := watcher.get():
        watch()
