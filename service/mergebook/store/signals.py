"""How processes on one machine tell each other that the database has changed, without asking it."""

import mmap
import os
import time
from pathlib import Path

_STAMP_BYTES = 8
_NAP_SECONDS = 0.003


class Signal:
    """A stamp in a memory-mapped file. It is random, not a counter, so that writers need no lock."""

    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            if file.tell() < _STAMP_BYTES:
                file.write(bytes(_STAMP_BYTES))
                file.flush()
            self._memory = mmap.mmap(file.fileno(), _STAMP_BYTES)

    def stamp(self) -> bytes:
        return self._memory[:]

    def send(self) -> None:
        self._memory[:] = os.urandom(_STAMP_BYTES)

    def wait(self, seen: bytes, seconds: float) -> None:
        """Returns once the stamp differs from `seen`, or after `seconds`."""
        deadline = time.monotonic() + seconds
        while self.stamp() == seen and time.monotonic() < deadline:
            time.sleep(_NAP_SECONDS)
