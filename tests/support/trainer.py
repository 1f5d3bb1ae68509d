"""Runs jobs inside the test's process, for an app that has no server around it."""

import secrets
import threading
from contextlib import contextmanager

from mergebook.jobs.runner import run_jobs


@contextmanager
def trainer_thread(registry):
    stop = threading.Event()
    thread = threading.Thread(target=run_jobs, args=(registry.store, secrets.token_hex(8), stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        registry.store.database.jobs_changed.send()
        thread.join()
