"""numba needs its cache writable even to read it, which a read-only root or a missing home folder is not."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from mergebook.settings import Settings


def ensure_writable(settings: Settings) -> None:
    """Moves the cache into the data folder if need be, with whatever is already compiled. Call before numba loads."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mergebook")
    try:
        usual.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=usual).close()
    except OSError:
        root = settings.data_dir / "cache"
        (root / "mergebook").mkdir(parents=True, exist_ok=True)
        os.environ["XDG_CACHE_HOME"] = str(root)
        for compiled in usual.glob("*"):
            with suppress(FileExistsError):  # From an earlier start.
                shutil.copytree(compiled, root / "mergebook" / compiled.name)
