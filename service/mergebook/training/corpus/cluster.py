"""Counts files on a Dask cluster, whose workers have Mergebook and see the files at the same paths."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from mergebook.errors import Invalid, Unavailable
from mergebook.training.corpus.files import FileCount
from mergebook.training.tally import Tally

_FAN_IN = 8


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


def count_on_cluster(
    scheduler: str, count: FileCount, paths: Sequence[Path], weights: Sequence[int], on_file: Callable[[], None]
) -> Tally:
    """A task for each file, then a tree of sums. Neighbours are added in order, so first-seen order survives."""
    count = count._replace(limits=count.limits._replace(threads=1))  # The cluster decides what runs side by side.
    with connected(scheduler) as client:
        # Not pure: a file may have changed since an earlier run.
        files = [[path.absolute()] for path in paths]
        level = client.map(count.of_files, files, [[weight] for weight in weights], pure=False)
        for future in level:
            future.add_done_callback(lambda _: on_file())
        while len(level) > 1:
            groups = (level[first : first + _FAN_IN] for first in range(0, len(level), _FAN_IN))
            level = [client.submit(count.of_tallies, *group, pure=False) for group in groups]
        tally: Tally = level[0].result()
    return tally
