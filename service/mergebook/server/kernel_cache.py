"""Gives the kernels a folder to be saved in, where a read-only root or a missing home has none."""

import os
import shutil
import tempfile
from contextlib import suppress

from mergebook.kernels.machine_code import cache_root
from mergebook.settings import Settings


def ensure_writable(settings: Settings) -> None:
    """Moves the cache into the data folder if need be, with what it holds. Call before any kernel is imported."""
    usual = cache_root()
    try:
        usual.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=usual).close()
    except OSError:
        os.environ["XDG_CACHE_HOME"] = str(settings.data_dir / "cache")
        for module in usual.glob("*/"):
            with suppress(OSError):  # It is there from an earlier start, or will be compiled again.
                shutil.copytree(module, cache_root() / module.name)
