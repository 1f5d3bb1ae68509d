"""Logs and metrics."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

SHARED_METRICS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


@contextmanager
def metrics_shared_by_workers() -> Iterator[None]:
    """Enter before `metrics` is imported, which is when prometheus_client chooses its mode."""
    owner = os.getpid()
    folder = os.environ[SHARED_METRICS_VARIABLE] = tempfile.mkdtemp(prefix="mergebook-metrics-", dir=memory_disk())
    try:
        yield
    finally:
        if os.getpid() == owner:  # A forked worker can leave by this way too.
            shutil.rmtree(folder, ignore_errors=True)


def memory_disk() -> str | None:
    """For small files that are written all the time: a real disk can stall or fill up."""
    return "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
