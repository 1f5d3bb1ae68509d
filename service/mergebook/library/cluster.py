"""Work on a Dask cluster."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from mergebook.errors import Invalid, Unavailable
from mergebook.files import Progress


def connected(scheduler: str) -> Any:
    """A Dask client, to use in a `with`."""
    try:
        import distributed
    except ImportError:
        raise Invalid("--scheduler needs Dask. Install Mergebook with its `dask` extra.") from None
    connect: Any = distributed.Client
    try:
        return connect(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Unavailable(f"Cannot reach the Dask scheduler at {scheduler}: {error}") from None


def report_as_done(futures: Sequence[Any], stage: str, progress: Progress | None) -> None:
    if progress:
        done, total = count(1), len(futures)
        for future in futures:
            future.add_done_callback(lambda _: progress(stage, next(done), total))
