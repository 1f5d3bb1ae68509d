"""The files that /hub serves, kept on disk: one download is a dozen requests, and a fleet makes many at once.

Every process on a machine shares them, so each model's are built once and take no worker's memory.
"""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from mergebook import formats
from mergebook.answers.models import ModelRecord
from mergebook.cancellation import reserve
from mergebook.errors import Invalid
from mergebook.files import write_atomically
from mergebook.formats.exporting import memory_to_write, refusals
from mergebook.telemetry import logs
from mergebook.tokenizer.definition import Definition

# Also how long the files of a purged version outlast it on another machine.
KEPT_SECONDS = 3600
_SWEEP_SECONDS = 60
_LISTING = "listing.json"
_REFUSALS = "refusals.json"


class Blob(msgspec.Struct):
    size: int
    digest: str  # Git's, as on the Hub.


class HubCache:
    def __init__(self, folder: Path, read_definition: Callable[[ModelRecord], Definition], budget_bytes: int) -> None:
        self._folder, self._read_definition, self._budget_bytes = folder, read_definition, budget_bytes
        self._next_sweep = 0.0

    def listing(self, record: ModelRecord) -> dict[str, Blob]:
        """By file name."""
        return msgspec.json.decode(self.read(record, _LISTING), type=dict[str, Blob])

    def export_refusals(self, record: ModelRecord) -> dict[str, str | None]:
        """Kept here too, since finding them takes the writing of every format."""
        return msgspec.json.decode(self.read(record, _REFUSALS), type=dict[str, str | None])

    def read(self, record: ModelRecord, name: str) -> bytes:
        """`name` is one from the listing."""
        if (data := self._kept(record, name)) is not None:
            return data
        reserve(memory_to_write(record.vocab_size, record.merge_count))
        # A few locks serve all models, so none has to be removed while a process waits for it.
        with self._folder.with_name(f"hub-lock-{record.fingerprint[0]}").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (data := self._kept(record, name)) is not None:
                return data
            files = self._build(record, name)
            with suppress(OSError, Invalid):  # With a full disk, the files are still served.
                self._keep(self._folder_of(record), files)
        self._sweep()
        return files[name]

    def forget(self, record: ModelRecord) -> None:
        for folder in self._folder.glob(f"{record.fingerprint}-*"):
            shutil.rmtree(folder, ignore_errors=True)

    def sweep_if_due(self) -> None:
        if time.monotonic() > self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            self._sweep()

    def _sweep(self) -> None:
        """Removes what has long gone unused or is over the budget, but never the files used last."""
        with suppress(FileNotFoundError):  # Another process is at it.
            total = 0
            for folder in sorted(self._folder.iterdir(), key=lambda folder: -folder.stat().st_mtime):
                size = sum(file.stat().st_size for file in folder.iterdir())
                if (total and total + size > self._budget_bytes) or time.time() - folder.stat().st_mtime > KEPT_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)
                total += size

    def _folder_of(self, record: ModelRecord) -> Path:
        return self._folder / f"{record.fingerprint}-{code_digest()}"

    def _kept(self, record: ModelRecord, name: str) -> bytes | None:
        folder = self._folder_of(record)
        with suppress(FileNotFoundError):
            os.utime(folder)
            reserve(2 * (folder / name).stat().st_size)
            return (folder / name).read_bytes()
        return None

    def _keep(self, folder: Path, files: dict[str, bytes]) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(exist_ok=True)
        for name, data in files.items():
            with write_atomically(folder / name) as stream:
                stream.write(data)

    def _build(self, record: ModelRecord, name: str) -> dict[str, bytes]:
        """That file, and those that are made along with it."""
        if name == _REFUSALS:
            return {name: msgspec.json.encode(refusals(self._read_definition(record)))}
        logs.info("hub_files_built", model=record.model_id)
        files = formats.hub_files(self._read_definition(record))
        listing = {name: Blob(len(data), _git_digest(data)) for name, data in files.items()}
        return files | {_LISTING: msgspec.json.encode(listing)}


def _git_digest(data: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


@cache
def code_digest() -> str:
    """After an upgrade, the same model may give other files."""
    package = Path(__file__).parents[1]
    sources = sorted([*package.glob("formats/**/*.py"), *package.glob("tokenizer/**/*.py")])
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
